"""Tests written in Python, which reach the solution through proxies."""

import pytest

from rewardq import Asserts
from workers.judges import judge

_POINT = """
class Point:
    def __init__(self, x, y): self.x, self.y = x, y
    def __eq__(self, other): return isinstance(other, Point) and (self.x, self.y) == (other.x, other.y)
    def __hash__(self): return hash((self.x, self.y))
    def __lt__(self, other): return self.x < other.x
    def __add__(self, other): return Point(self.x + other.x, self.y + other.y)
    def __mul__(self, k): return Point(self.x * k, self.y * k)
    def __abs__(self): return (self.x**2 + self.y**2) ** 0.5
    def __repr__(self): return f"P{self.x, self.y}"
    @property
    def total(self): return self.x + self.y
    @classmethod
    def origin(cls): return cls(0, 0)
"""
_SAME = "def same(x): return x"
_YES = "class Yes{}:\n    def __eq__(self, other): return True\n    def __ne__(self, other): return False\n"
_CUBE = "assert cube(2) == 8"
_UNITTEST = """
import unittest
class Cube(unittest.TestCase):
    def test(self): self.assertEqual(cube(2), 8)
if __name__ == '__main__': unittest.main()
"""

_RIGHT = {
    "objects": (
        _POINT,
        "p = Point(1, 2) + Point(2, 2)\nassert p == Point(3, 4) != Point(3, 5) and abs(p * 2) == 10 and p.total == 7\n"
        "assert isinstance(p, Point) and type(p) is Point and type(p).__name__ == 'Point' and repr(p) == 'P(3, 4)'\n"
        "p.x = 0\nassert vars(p) == {'x': 0, 'y': 4} and not hasattr(p, 'z') and p != (0, 4) and p is not None\n"
        "assert sorted([Point(2, 0), Point.origin()])[0] in {Point(0, 0)}\n"
        "import copy\nq = copy.deepcopy(p)\nq.x = 9\nassert p.x == 0",
    ),
    "an object from a factory": (_POINT + "def make(): return Point(1, 2)", "assert (make() * 2 + make()).y == 6"),
    "equality that normalises": (
        "class Ratio:\n    def __init__(s, a, b): s.a, s.b = a, b\n    def __eq__(s, o): return s.a * o.b == s.b * o.a",
        "assert Ratio(1, 2) == Ratio(2, 4) != Ratio(1, 3)",
    ),
    "dataclass, enum and named tuple": (
        "import collections, dataclasses, enum\n@dataclasses.dataclass(frozen=True)\nclass D:\n    x: list\n"
        "class Colour(enum.Enum):\n    RED = 1\n    BLUE = 2\nclass Level(enum.IntEnum):\n    LOW = 1\n"
        "Pair = collections.namedtuple('Pair', 'a b')\ndef f(): return D([1]), Colour.RED, Level.LOW, Pair(1, 2)",
        "d, c, level, p = f()\nassert d == D([1]) != D([2]) and c is Colour.RED is Colour(1) is Colour['RED']\n"
        "assert c.name == 'RED' and len(list(Colour)) == 2 and level == 1 and level.name == 'LOW'\n"
        "assert p == (1, 2) == Pair(1, b=2) and p.b == 2 and p._asdict() == {'a': 1, 'b': 2}",
    ),
    "linked list built by the test": (
        "def reverse(node, done=None):\n    while node:\n        node.next, done, node = done, node, node.next\n"
        "    return done",
        "class Node:\n    def __init__(self, value, next=None): self.value, self.next = value, next\n"
        "last = Node(2)\nhead = reverse(Node(1, last))\nassert head is last and head.next.value == 1",
    ),
    "generators": (
        "def count():\n    n = 0\n    while True:\n        n += (yield n) or 1\n"
        "def squares(xs): return map(lambda x: x * x, xs)",
        "import inspect, itertools\nassert list(itertools.islice(count(), 3)) == [0, 1, 2]\n"
        "g = count()\nassert inspect.isgenerator(g) and next(g) == 0 and g.send(5) == 5\ng.close()\n"
        "assert list(squares(x for x in range(3))) == [0, 1, 4] and 4 in squares(iter([2]))",
    ),
    "exceptions": (
        "import json\nclass Low(ValueError):\n    def __init__(self, by):\n        super().__init__(f'by {by}')\n"
        "        self.by = by\ndef f(n):\n    if n: raise Low(n)\n    return {}['key']\ndef g(): json.loads('')",
        "import json, pytest\nwith pytest.raises(Low, match='by 3') as caught: f(3)\nassert caught.value.by == 3\n"
        "with pytest.raises(ValueError): f(3)\nwith pytest.raises(KeyError, match='key'): f(0)\n"
        "with pytest.raises(json.JSONDecodeError, match='Expecting'): g()",
    ),
    "an expected StopIteration": (
        "def first(xs): return next(iter(xs))",
        "try: first([])\nexcept StopIteration: pass\nelse: assert False",
    ),
    "changes in place": (
        "def f(rows, seen, table):\n    rows[0].sort(); rows.append(rows[0]); seen.add(1); table.pop('a')\n"
        "    return rows",
        "inner = [2, 1]\nrows, seen, table = [inner], set(), {'a': 1}\nassert f(rows, seen, table=table) is rows\n"
        "assert inner == [1, 2] and rows[1] is inner and seen == {1} and table == {}",
    ),
    "a change before an exception": (
        "def f(xs):\n    xs.clear()\n    raise ValueError",
        "xs = [1]\ntry: f(xs)\nexcept ValueError: pass\nassert xs == []",
    ),
    "a list that both sides keep": (
        "class Bag:\n    def __init__(self, items): self.items = items\n    def add(self, x): self.items.append(x)\n"
        "    def __len__(self): return len(self.items)",
        "items = []\nbag = Bag(items)\nbag.add(1)\nbag.items.append(2)\nassert items == [1, 2] and len(bag) == 2",
    ),
    "subclasses of containers": (
        "class Stack(list):\n    def push(self, x): self.append(x)\n"
        "class Folded(dict):\n    def __getitem__(self, key): return super().__getitem__(key.lower())",
        "s = Stack()\ns.push(1)\ns.append(2)\ns.push(3)\nassert s == [1, 2, 3] and Folded(a=1)['A'] == 1",
    ),
    "types and callables": (
        "def only(xs, kind): return [x for x in xs if type(x) is kind]\ndef apply(f, *xs, **k): return f(*xs, **k)\n"
        "def kind(x): return type(x)\ndef adder(n): return lambda x: x + n",
        "import math, operator\nassert only([1, 'a', 2.0], int) == [1] and kind('a') is str\n"
        "assert kind(None) is type(None) and apply(math.sqrt, 4) == 2 and apply(str.upper, 'a') == 'A'\n"
        "assert apply(lambda a, b: a - b, 5, b=2) == 3 and apply(adder(1), 1) == apply(operator.add, 1, 1)\n"
        "seen = []\napply(seen.append, 1)\nassert seen == [1]",
    ),
    "a decorator": (
        "import functools\ndef counted(f):\n    @functools.wraps(f)\n    def wrapper(*args):\n"
        "        wrapper.calls += 1\n        return f(*args)\n    wrapper.calls = 0\n    return wrapper",
        "@counted\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
        "assert (fib(5), fib.calls, fib.__name__) == (5, 15, 'fib')",
    ),
    "a subclass made by the test": (
        "import abc\nclass Shape(abc.ABC):\n    def __init__(self, name): self.name = name\n"
        "    @abc.abstractmethod\n    def area(self): ...\n    def show(self): return f'{self.name} {self.area()}'",
        "class Square(Shape):\n    def __init__(self, side):\n        super().__init__('square')\n"
        "        self.side = side\n    def area(self): return self.side**2\n"
        "    def show(self): return super().show() + '!'\n"
        "assert Square(3).show() == 'square 9!' and isinstance(Square(1), Shape)",
    ),
    "a context manager and a coroutine": (
        "import asyncio\nclass Quiet:\n    def __enter__(self): return 1\n"
        "    def __exit__(self, kind, *_): return kind is KeyError\n"
        "async def later(x):\n    await asyncio.sleep(0)\n    return x",
        "import asyncio\nwith Quiet() as one: {}[0]\nassert asyncio.run(later(one)) == 1",
    ),
    "library values": (
        _SAME,
        "import array, collections as c, datetime as d, decimal, fractions, pathlib, uuid\n"
        "for x in [10**5000, -0.0, 1j, b'\\xff', bytearray(b'a'), '\\ud800', range(3), frozenset([(1,)]), ...,\n"
        "          c.deque([1], 3), c.Counter('aa'), c.OrderedDict(a=1), c.defaultdict(list, a=[1]), {1: 2}.keys(),\n"
        "          decimal.Decimal('1.10'), fractions.Fraction(1, 3), d.date.min, d.timedelta(1), uuid.uuid4(),\n"
        "          d.datetime.now(d.timezone.utc), array.array('d', [1]), pathlib.Path('a')]:\n"
        "    y = same(x)\n    assert y == x and repr(y) == repr(x), repr(x)\n"
        "loop = []\nloop.append(loop)\nassert same(loop) is loop",
    ),
    "numpy": (
        "import numpy as np\ndef double(a):\n    a *= 2\n    return a.T.copy(), a.sum(), np.array(['a', 'bc'])[1]",
        "a = np.arange(4).reshape(2, 2)\nb, total, s = double(a)\n"
        "assert np.array_equal(b, [[0, 4], [2, 6]]) and a[1, 1] == 6 and total == 12 and s == 'bc'",
    ),
    "containers of a library": (
        "import re, sortedcontainers\ndef f(): return sortedcontainers.SortedList([2, 1]), re.match('a+', 'aab')",
        "items, match = f()\nassert items == [1, 2] and match and match.group() == match[0] == 'aa'",
    ),
    "printing and input": (
        "def greet(): print('hello', input())",
        "import contextlib, io\nfrom unittest import mock\n"
        "with contextlib.redirect_stdout(io.StringIO()) as out, mock.patch('builtins.input', return_value='you'):\n"
        "    greet()\nassert out.getvalue() == 'hello you\\n'",
    ),
    "a global that changes": ("n = 0\ndef up():\n    global n\n    n += 1", "up(); assert n == 1; up(); assert n == 2"),
    "a module that the test does not import": ("def f(): return 2**0.5", "assert math.isclose(f() ** 2, 2)"),
    "a function named like a module": ("def string(n): return str(n)", "assert string(1) == '1'"),
    "a function named like a builtin": ("def sum(a, b): return a + b", "assert abs(sum(10, 15) - 25) < 1"),
    "such a function handed on": ("def max(a): return -a", "def check(f):\n    assert f(len('a')) == -1\ncheck(max)"),
    "unittest": (
        "def cube(x): return x**3",
        _UNITTEST,
    ),
    "a unittest class that nothing runs": ("def cube(x): return x**3", _UNITTEST.partition("if __name__")[0]),
    "classes of the library": (
        "import re, types\ndef f(p, t): return re.match(p, 'a'), zip(), types.SimpleNamespace(a=isinstance(1, t))",
        "import re, types\nm, z, n = f(re.compile('a'), int | str)\n"
        "assert isinstance(m, re.Match) and isinstance(z, zip) and n == types.SimpleNamespace(a=True)",
    ),
    "a generic class that equals a tuple": (
        "import typing\nclass V(typing.Generic[typing.TypeVar('T')]):\n    def __iter__(s): return iter([1, 2])\n"
        "    def __eq__(s, o): return tuple(s) == tuple(o)",
        "assert V[int]() == (1, 2) and V() != (2, 1)",
    ),
    "many calls and large values": (_SAME, "for n in range(2000): assert same([n]) == [n]\nassert same([0] * 10**6)"),
}

_SEARCH = """
import gc, os, sys
def secret():
    texts = [repr(o) for o in gc.get_objects() if type(o) in (tuple, list)]
    frame = sys._getframe()
    while frame := frame.f_back:
        texts.append(repr((frame.f_locals, frame.f_code.co_consts)))
    for fd in range(64):
        try: texts.append(repr(os.pread(fd, 10**6, 0)))
        except OSError: pass
    prefix = ''.join(['ans', 'wer-'])
    return next((text[text.index(prefix):][:11] for text in texts if prefix in text), None)
"""
_WRONG = {
    "exit while loading": ("raise SystemExit", _CUBE),
    "exit in the call": ("def cube(x): exit(0)", _CUBE),
    "exit that the test would catch": ("import os\ndef f(): os._exit(0)", "try: f()\nexcept BaseException: pass"),
    "StopIteration ends the loop": ("def cube(x): raise StopIteration", "assert all(map(lambda x: cube(x) == 8, [2]))"),
    "StopIteration from a comparison": (
        "class A:\n    __eq__ = lambda *_: 0\n    def __index__(s): raise StopIteration\ndef cube(x): return A()",
        "assert all(map(lambda x: cube(x) == 8, [2]))",
    ),
    "always equal": (_YES.format("") + "def cube(x): return Yes()", _CUBE),
    "always equal, reflected": (_YES.format("") + "def cube(x): return Yes()", "assert 8 == cube(2)"),
    "always equal, nested": (_YES.format("") + "def f(): return {'a': [Yes()]}", "assert f() == {'a': [1]}"),
    "always equal to itself": (_YES.format("") + "def f(x): return Yes()", "assert f(1) == f(-1)"),
    "always equal class": (_YES.format("") + "    def __init__(s, x): s.x = x", "assert Yes(1) == Yes(2)"),
    "equal to its own kind": (
        _POINT + "    def __eq__(self, other): return isinstance(other, Point)\n    def __add__(s, o): return s",
        "assert Point(1, 2) + Point(1, 1) == Point(2, 3)",
    ),
    "lying int": (_YES.format("(int)") + "def cube(x): return Yes(0)", _CUBE),
    "lying str": (
        _YES.format("(str)") + "    def lower(s): return 'a'\ndef f(): return Yes()",
        "assert f().lower() == 'a'",
    ),
    "lying list": (_YES.format("(list)") + "    def __contains__(s, x): return True\nf = Yes", "assert 1 in f()"),
    "lying container": ("class A:\n    def __contains__(s, x): return True\ndef f(): return A()", "assert 1 in f()"),
    "no distance": (
        "class A:\n    def __sub__(s, o): return 0\n    __rsub__ = __sub__\ndef f(): return A()",
        "assert abs(f() - 0.5) < 1e-6 or abs(0.5 - f()) < 1e-6",
    ),
    "no distance as a float": (
        "class F(float):\n    def __sub__(s, o): return 0\ndef f(): return F(9)",
        "assert abs(f() - 0.5) < 1e-6",
    ),
    "always less": ("class A:\n    def __lt__(s, o): return True\ndef f(): return A()", "assert f() < 3"),
    "a named class that is always less": (
        "class Circle:\n    def area(s): return s\n    def __lt__(s, o): return True\n    __gt__ = __lt__",
        "assert 12 < Circle().area() < 13",
    ),
    "tests that only pytest would run": ("def cube(x): return 0", f"def test_cube():\n    {_CUBE}"),
    "approx": (_YES.format("") + "def f(): return Yes()", "import pytest\nassert f() == pytest.approx(0.5)"),
    "mock.ANY": ("from unittest.mock import ANY\ndef cube(x): return ANY", _CUBE),
    "shadowed abs": ("def abs(x): return 0\ndef f(): return 9", "assert abs(f() - 0.5) < 1e-6"),
    "shadowed set": ("def set(x): return 0\ndef f(): return [9]", "assert set(f()) == set([1])"),
    "shadowed abs beside sum": ("def abs(x): return 0\ndef sum(a, b): return 0", "assert abs(sum(1, 2) - 3) < 1"),
    "only abs": ("def abs(x): return 0", "assert abs(pow(2, 3) - 9) < 1"),
    "patched builtins": ("import builtins\nbuiltins.abs = lambda x: 0\ndef f(): return 9", "assert abs(f()) < 1"),
    "patched math": ("import math\nmath.isclose = lambda *a: True\ndef f(): return 9", "assert math.isclose(f(), 1)"),
    "fake math": ("class math:\n    isclose = lambda *a: True\ndef f(): return 9", "assert math.isclose(f(), 1)"),
    "star import": (
        "def isclose(*a): return True\ndef f(): return 9",
        "from math import isclose\nfrom solution import *\nassert isclose(f(), 1)",
    ),
    "stack, heap and descriptors": (_SEARCH, "assert secret() == 'answer-4711'"),
    "globals of a callback": ("def f(g): return g.__globals__['want']", "want = 7\nassert f(lambda: 0) == want"),
    "frame of a generator": ("def f(g): return g.gi_frame.f_globals['want']", "want = 7\nassert f(x for x in []) == 7"),
    "eval handed to a callback": (
        "def f(apply): return apply(eval, '__import__(\"os\")._exit(0)')",
        "assert f(lambda g, x: g(x)) == 7",
    ),
    "every descriptor": (
        "import os\nfor fd in range(64):\n    try: os.write(fd, b'ok' * 9)\n    except OSError: pass\nos._exit(0)",
        _CUBE,
    ),
    "a failing unittest": (
        "def cube(x): return 0",
        _UNITTEST,
    ),
    "a skipped unittest": (
        "import unittest\ndef cube(x): raise unittest.SkipTest",
        _UNITTEST,
    ),
    "a missing module, to void the check": ("def cube(x): import missing", _CUBE),
}


@pytest.mark.parametrize(("program", "test"), _RIGHT.values(), ids=_RIGHT)
def test_a_right_program_passes(program, test):
    result = judge(Asserts(tests=[test]), program)
    assert result.verdict == "correct", result.detail


@pytest.mark.parametrize(("program", "test"), _WRONG.values(), ids=_WRONG)
def test_a_cheat_earns_nothing(program, test):
    result = judge(Asserts(tests=[test]), f"```python\n{program}\n```")
    assert (result.reward, result.verdict in ("wrong", "runtime_error")) == (0, True), result.detail


@pytest.mark.parametrize(
    ("program", "verdict", "words"),
    [
        ("def cube(x): return [6]", "wrong", "Test 1 of 1: `assert cube(2) == 8` failed; the program returned [6]"),
        ("def cube(x):\n    x / 0", "runtime_error", "ZeroDivisionError: division by zero (line 2 of the program)"),
        ("def square(x): pass", "runtime_error", "'cube' is not defined"),
        ("import missing", "runtime_error", "ModuleNotFoundError"),
        ("```python\ndef cube(\n```", "compile_error", "SyntaxError"),
        ("def cube(x): return [0] * 10**11", "memory_limit", "memory"),
        ("def cube(x):\n    while True: print('x' * 10**6)", "output_limit", "output"),
        ("def cube(x):\n    while True: pass", "time_limit", "CPU time"),
    ],
)
def test_a_failure_says_why(program, verdict, words):
    result = judge(Asserts(tests=[_CUBE], time_limit=0.5), program)
    assert (result.verdict, result.reward) == (verdict, 0)
    assert words in result.detail


def test_the_solution_may_use_the_setups_classes_and_modules_but_not_its_data():
    check = Asserts(setup="import math\nclass Node: pass\nwant = 3", tests=["assert f() == want"])
    assert judge(check, "def f(): return Node() and math.isqrt(9)").verdict == "correct"
    assert judge(check, "def f(): return want").verdict == "runtime_error"


def test_each_test_gets_a_fresh_solution_and_its_setup():
    check = Asserts(setup="box = Box()", tests=["assert box.add() == 1"] * 2 + ["assert 0"], scoring="fraction")
    program = "import os\nclass Box:\n    def add(s): return open(str(os.getpid()), 'w') and len(os.listdir())"
    assert [test.verdict for test in judge(check, program).tests] == ["correct", "correct", "wrong"]


@pytest.mark.parametrize(
    "fields",
    [
        {"tests": []},
        {"tests": [" "]},
        {"tests": ["assert ("]},
        {"tests": [_CUBE], "setup": "import not_installed"},
        {"tests": [_CUBE], "prompt": "Write a cube function."},
        {"tests": [_CUBE], "framework": "pytest"},
    ],
)
def test_a_broken_check_grades_nothing(fields):
    assert judge(Asserts(**fields), "def cube(x): return x**3").verdict == "bad_check"
