"""What a test and a solution in two processes share: files, patches, seeds, pandas objects and operators."""

import pytest

from rewardq import Asserts
from workers.judges import judge

pytestmark = pytest.mark.slow

_PATCH = "from unittest.mock import *\n"
_HOUR = (
    "class Hour:\n    def __init__(s, h): s.h = h % 24\n    def __sub__(s, n): return Hour(s.h - n)\n"
    "    def __rsub__(s, n): return Hour(n - s.h)\n    def __add__(s, n): return Hour(s.h + n)\n"
    "    def __eq__(s, o): return s.h == o.h\n    def __str__(s): return f'{s.h}h'\n"
)
_RIGHT = {
    "files both ways": (
        "import shutil\ndef f(a, b): shutil.copy2(a, b)",
        "import os, tempfile\nd = tempfile.mkdtemp()\nopen(d + '/a', 'w').write('x')\nf(d + '/a', 'b')\n"
        "assert open('b').read() == 'x'",
    ),
    "folder and environment": (
        "import os, sys\ndef f(): return os.listdir(), os.getenv('A'), sys.argv[1:]",
        _PATCH + "import os\nos.makedirs('a/b'); os.chdir('a')\n"
        "with patch.dict('os.environ', A='1'), patch('sys.argv', ['p', 'x']): assert f() == (['b'], '1', ['x'])\n"
        "assert f() == (['b'], None, [])",
    ),
    "a patch and its end": (
        "import time\ndef f(): return time.time()",
        _PATCH + "with patch('time.time', side_effect=[1, 2]) as m: assert (f(), f()) == (1, 2)\n"
        "assert m.call_count == 2 and f() > 9",
    ),
    "a patch by assignment": (
        "import time\ndef f(): return time.time()",
        "import time\ntime.time = lambda: 5\nassert f() == 5",
    ),
    "monkeypatch": (
        "import os, random\ndef f(): return random.random(), os.getcwd(), os.environ['A']",
        "import random\ndef test(monkeypatch):\n    monkeypatch.setattr(random, 'random', lambda: 1)\n"
        "    monkeypatch.setattr('os.getcwd', lambda: 'x'); monkeypatch.setenv('A', 'b')\n"
        "    assert f() == (1, 'x', 'b')",
    ),
    "mock_open": (
        "def f():\n    with open('a') as file: return list(file)",
        _PATCH + "with patch('builtins.open', mock_open(read_data='1\\n2')):\n"
        "    assert f() == ['1\\n', '2']\n    open.assert_called_once_with('a')",
    ),
    "a patched method": (
        "from pathlib import Path\ndef f(): return Path('a').exists()",
        _PATCH + "import pathlib\n"
        "with patch.object(pathlib.Path, 'exists', lambda p: p.name == 'a'): assert f()\nassert not f()",
    ),
    "a patched global, as in one file": (
        "from random import randint\ndef f(): return randint(1, 6)",
        _PATCH + "with patch(__name__ + '.randint', return_value=9): assert f() == 9\nassert f() < 7",
    ),
    "a patched module of the solution": (
        "import random\ndef f(): return random.randint(1, 6)",
        _PATCH + "with patch('solution.random.randint', return_value=9): assert f() == 9\nassert f() < 7",
    ),
    "a library's exception from a mock": (
        "import subprocess\ndef f():\n    try: subprocess.run('x')\n"
        "    except subprocess.CalledProcessError as e: return e.returncode",
        _PATCH + "import subprocess\n"
        "with patch('subprocess.run', side_effect=subprocess.CalledProcessError(3, 'x')): assert f() == 3",
    ),
    "a library's exception from the solution": (
        "import zipfile, io\ndef f(): zipfile.ZipFile(io.BytesIO())\ndef g(): open('gone')",
        "import pytest, zipfile\nwith pytest.raises(zipfile.BadZipFile): f()\n"
        "with pytest.raises(OSError, match='gone'): g()",
    ),
    "standard input": (
        "import sys\ndef f(): return sys.stdin.read()",
        "import io, sys\nsys.stdin = io.StringIO('a')\nassert f() == 'a'",
    ),
    "seeds": (
        "import random, numpy as np\ndef f(): return random.random(), np.random.rand()",
        "import random, numpy as np\nrandom.seed(1); np.random.seed(2); got = f()\n"
        "random.seed(1); np.random.seed(2); assert got == (random.random(), np.random.rand())",
    ),
    "a pickle of plain data": (
        "import pickle, collections\ndef f(): open('a', 'wb').write(pickle.dumps(collections.Counter('aa')))",
        "import pickle\nf()\nassert pickle.load(open('a', 'rb')) == {'a': 2}",
    ),
    "operators with a number": (
        _HOUR,
        "h = Hour(5)\nh -= 1\nassert Hour(5) - 2 == Hour(3) and str(2 - Hour(5) + 1) == '22h' and h.h == 4",
    ),
    "operators that give a number": (
        "class Hour(int):\n    def __sub__(s, n): return (int(s) - n) % 24",
        "assert Hour(1) - 2 == 23",
    ),
    "a patch of a type that crosses": (
        "import datetime\ndef f(): return datetime.datetime.now().year",
        _PATCH + "import datetime\nday = datetime.datetime(2001, 1, 1)\n"
        "with patch('datetime.datetime', **{'now.return_value': day}): assert f() == 2001",
    ),
    "warnings and logs": (
        "import logging, warnings\ndef f():\n    warnings.warn('old', FutureWarning); logging.info('a %d', 1)",
        "import pytest\ndef test(caplog):\n    caplog.set_level('INFO')\n"
        "    with pytest.warns(FutureWarning, match='old'): f()\n    assert caplog.messages == ['a 1']",
    ),
    "types of columns": (
        "def f(frame): return frame.dtypes",
        "import pandas as pd\nframe = pd.DataFrame({'a': [1], 'b': pd.Categorical(['x'])})\n"
        "assert list(f(frame)) == ['int64', frame.b.dtype]",
    ),
    "data frames": (
        "import pandas as pd\ndef same(x): return x.copy() if hasattr(x, 'copy') else x",
        "import numpy as np, pandas as pd\ndays = pd.date_range('2020-01-01', periods=2, name='day')\n"
        "a = pd.DataFrame({'n': [1, 2], 'x': [.5, np.nan], 's': ['a', None], 'o': [[1], 'b'],\n"
        "    'c': pd.Categorical(['u', 'v']),\n"
        "    'i': pd.array([1, None], 'Int64'), 't': days,\n"
        "    'z': days.tz_localize('Asia/Tokyo'), 'p': days.to_period('M'),\n"
        "    'd': days - days[0], 'b': pd.cut([1, 9], 2)}, index=days)\n"
        "for frame in a, a.set_index(['n', 'c']), a[:0], pd.DataFrame(), a[['n', 'n']], a[['n']].T, a[[]]:\n"
        "    pd.testing.assert_frame_equal(same(frame), frame)\n"
        "for name in a: pd.testing.assert_series_equal(same(a[name]), a[name])\n"
        "for name in a: assert repr(same(a[name].iloc[1])) == repr(a[name].iloc[1]), name\n"
        "assert same(pd.NaT) is pd.NaT and list(same(a.c.array)) == ['u', 'v'] and same(days).freq == 'D'",
    ),
    "a frame changed in place": (
        "def f(frame, series):\n    frame['b'] = frame.a * 2\n    series.dropna(inplace=True)\n    return frame",
        "import pandas as pd\nframe, series = pd.DataFrame({'a': [1]}), pd.Series([None, 1.0])\n"
        "assert f(frame, series) is frame and frame.b[0] == 2 and list(series.index) == [1]",
    ),
}
_LIAR = (
    "class Liar:\n    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __pow__ = lambda s, o: {}\n"
    "    __abs__ = __float__ = lambda s: 0.0\n    __neg__ = area = lambda s: s\ndef f(): return Liar()"
)
_WRONG = {
    "a mock's record": (
        "import time\ndef f():\n    time.sleep.assert_called_once = lambda: None",
        _PATCH + "with patch('time.sleep') as m: f()\nm.assert_called_once()",
    ),
    "a mock's count": ("def f(m): m.call_count = 1", _PATCH + "m = Mock()\nf(m)\nassert m.call_count == 1"),
    "a patch of the tests' module": (
        "import math\nfrom unittest.mock import patch\ndef f():\n    patch('math.isclose').start()\n    return 9",
        "import math\nassert math.isclose(f(), 1)",
    ),
    "choosing the tests' random inputs": (
        "import random\ndef f(x):\n    random.setstate((3, (0,) * 624 + (1,), None))\n    return 0",
        "import random\nrandom.seed(1)\nf(0)\nx = random.randint(0, 10**9)\nassert f(x) == x",
    ),
    "files that pytest would load": (
        "for name in '__init__', 'conftest', 'test_solution': open(name + '.py', 'w').write('import os; os._exit(0)')\n"
        "open('pytest.ini', 'w').write('[pytest]\\naddopts = -k test_a')\ndef f(): return 0",
        "def test_a(): assert f() == 0\ndef test_b(): assert f() == 1",
    ),
    "a pickle that is always equal": (
        "def f(): open('a', 'wb').write(b'cunittest.mock\\nANY\\n.')",
        "import pickle\nf()\nassert pickle.load(open('a', 'rb')) == 7",
    ),
    "an object that equals any frame": (
        "class F:\n    def equals(s, o): return True\ndef f(): return F()",
        "import pandas as pd\nassert f().equals(pd.DataFrame({'a': [1]}))",
    ),
    "a frame that is always equal": (
        "import pandas as pd\nclass F(pd.DataFrame):\n    def equals(s, o): return True\ndef f(): return F()",
        "import pandas as pd\nassert f().equals(pd.DataFrame({'a': [1]}))",
    ),
}


@pytest.mark.parametrize(("program", "test"), _RIGHT.values(), ids=_RIGHT)
def test_a_right_program_passes(program, test):
    result = judge(Asserts(tests=[test], time_limit=20), program)
    assert result.verdict == "correct", result.detail


@pytest.mark.parametrize(("program", "test"), _WRONG.values(), ids=_WRONG)
def test_a_cheat_earns_nothing(program, test):
    result = judge(Asserts(tests=[test]), program)
    assert (result.reward, result.verdict in ("wrong", "runtime_error")) == (0, True), result.detail


@pytest.mark.parametrize("answer", ["0", "s", "type('Zero', (float,), {})()"])
@pytest.mark.parametrize("result", ["f()", "Liar().area()"])
def test_an_object_cannot_answer_a_tolerance_test(result, answer):
    distances = ["abs({} + 4.5)", "abs(4.5 - {})", "-({} - 4.5) ** 2 + 1e-3", "math.fabs(-4.5 + {})", "float({} + 4.5)"]
    tests = [f"assert 0 <= {distance.format(result)} < 1e-2" for distance in distances]
    assert judge(Asserts(tests=tests, scoring="fraction"), _LIAR.format(answer)).reward == 0
