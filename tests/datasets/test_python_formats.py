"""Rows of each Python dataset, from their own columns to a verdict."""

import base64
import json
import pickle
import zlib

import pytest

from rewardq import InvalidInput, check_from, limits
from rewardq.datasets.formats import livecodebench
from rewardq.datasets.resolve import solutions_from
from workers.judges import judge

pytestmark = pytest.mark.slow

HUMANEVAL = {
    "prompt": 'import math\n\ndef half(x):\n    return x / 2\n\ndef root(x):\n    """The square root."""\n',
    "entry_point": "root",
    "canonical_solution": "    return math.sqrt(x)\n",
    "test": "def check(candidate):\n    assert math.isclose(half(candidate(16)), 2)\n",
}
MBPP = {
    "code": "def sum(node):\r\n\treturn node.a + 1\r\nclass Node:\r\n\ta = 1",
    "test_setup_code": "root = Node()\r\n",
    "test_list": ["assert abs(sum(root) - 2) < 1"],
    "challenge_test_list": ["root.a = 5\nassert sum(root) == 6"],
}
OPEN_R1 = {
    "verification_info": {
        "language": "python",
        "test_cases": [{"input": f"{n}\n", "output": "1\n2\n"[: 2 * n], "type": "stdin_stdout"} for n in (1, 2)],
    },
    "gold_standard_solution": "```python\nfor n in range(int(input())): print(n + 1)\n```",
}
PYTEST = {
    "test_code": "import pytest\nfrom solution import inc\n\n@pytest.mark.parametrize('n', [1, 2])\n"
    "def test_inc(n):\n    assert inc(n) == pytest.approx(n + 1)\n\n"
    "class TestOthers:\n    def test_unimported(self, capsys):\n        show(1)\n"
    "        assert capsys.readouterr().out == '1\\n'\n\n"
    "    def test_refusal(self):\n        with pytest.raises(TypeError):\n            inc('a')\n",
    "solution": "def inc(n): return n + 1\ndef show(n): print(n)",
}


def _wrap(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


def _apps(starter="", **tests):
    return {"input_output": json.dumps(tests), "starter_code": starter}


def _live(private, name=None):
    kind = "functional" if name else "stdin"
    return {
        "public_test_cases": "[]",
        "private_test_cases": _wrap(json.dumps([{"input": i, "output": o, "testtype": kind} for i, o in private])),
        "metadata": json.dumps({"func_name": name} if name else {}),
    }


_SHOW = "\ndef show(n): print(n)"
_CASES = {
    "humaneval body": (HUMANEVAL, "    return x ** 0.5\n", 1),
    "humaneval body in a fence": (HUMANEVAL, "```python\n    return x ** 0.5\n```", 1),
    "humaneval body unindented": (HUMANEVAL, "```python\ny = x ** 0.5\nreturn y\n```", 1),
    "humaneval body stripped": (HUMANEVAL, "y = x ** 0.5\n    return y", 1),
    "humaneval body, then prose": (HUMANEVAL, "    return x ** 0.5\n\nThat is all there is to it", 1),
    "humaneval body, then a helper": (HUMANEVAL, "    return power(x)\n\ndef power(x): return x ** 0.5", 1),
    "humaneval whole": (HUMANEVAL, "from __future__ import annotations\ndef root(x): return math.sqrt(half(2 * x))", 1),
    "humaneval wrong": (HUMANEVAL, "    return x\n", 0),
    "humaneval replaced helper": (HUMANEVAL, "def half(x): return 2\ndef root(x): return 0", 0),
    "humaneval without a body": (HUMANEVAL, "print(4)", 0),
    "mbpp fails the challenge": (MBPP, "class Node: pass\ndef sum(node): return 2", 0),
    "mbpp shadowed builtin": (MBPP, "class Node: pass\ndef abs(x): return 0\ndef sum(node): return 6", 0),
    "apps lines": (
        _apps(inputs=[["1", "2"]], outputs=[["3", "0.333333"]]),
        "print(int(input()) + int(input()), 1/3)",
        1,
    ),
    "apps preloaded names": (_apps(inputs=[""], outputs=["2 6"]), "print(gcd(4, 6), np.arange(4).sum())", 1),
    "apps top-level return": (_apps(inputs=[""], outputs=["1"]), "from math import *\nprint(1)\nreturn\nprint(2)", 1),
    "apps order": (_apps(inputs=[""], outputs=["1 2"]), "print(2, 1)", 0),
    "apps eleventh test": (_apps(inputs=[""] * 11, outputs=["1"] * 10 + ["2"]), "print(1)", 0),
    "apps wrapped": (_apps(fn_name="f", inputs=[[1], [2]], outputs=[[[1]], [[2]]]), "def f(n): return (n,)", 1),
    "apps head of a list": (_apps(fn_name="f", inputs=[[1], [2]], outputs=[[1], [2, 3]]), "def f(n): return n", 0),
    "apps bare list of one": (
        _apps("class Solution:\n    def f(self, n) -> List[int]:", fn_name="f", inputs=[[1]], outputs=[[1]]),
        "class Solution:\n    def f(self, n) -> List[int]: return [n]",
        1,
    ),
    "apps integer keys": (
        _apps(fn_name="f", inputs=[[{"1": 2}, 3]], outputs=[[{"2": 5}]]),
        "def f(d, n): return {k + 1: v + n for k, v in d.items()}",
        1,
    ),
    "apps calls as text": (_apps(fn_name="f", inputs=["[1]\n2"], outputs=["[1, 2]"]), "f = lambda a, b: [*a, b]", 1),
    "apps assert_case": (_apps(inputs=[""], outputs=[""], assert_case=["assert f() == 1"]), "def f(): return 2", 0),
    "livecodebench decimals": (_live([("a\r\n", "1 2.50\n")]), "print(len(input()) / 1, 2.5)", 1),
    "livecodebench line breaks": (_live([("", "1\n2")]), "print(1, 2)", 0),
    "livecodebench preloaded names": (
        _live([("[1, 1]\n3", "[2, 1]")], "f"),
        "class Solution:\n    def f(self, xs: List[int], m):\n"
        "        return Counter(copy.copy(xs))[1], pow(2, 2, m) + random.randint(0, 0)",
        1,
    ),
    "open-r1 prefix": (OPEN_R1, "```py\nprint(1)\n```", 0.5),
    "open-r1 as text": ({"verification_info": repr(OPEN_R1["verification_info"])}, "print(1)", 0.5),
    "pytest blocks joined": (
        PYTEST,
        f"<answer>```python\ninc = lambda n: n + 1\n```\n```python{_SHOW}\n```</answer>",
        1,
    ),
    "pytest one failure": (PYTEST, f"def inc(n): return n + 1 + (n == 2){_SHOW}", 0),
    "pytest skip": (PYTEST, f"import pytest\ndef inc(n): pytest.skip(){_SHOW}", 0),
    "pytest exit": (PYTEST, f"import pytest\ndef inc(n): pytest.exit('', returncode=0){_SHOW}", 0),
    "pytest interrupt": (PYTEST, f"def inc(n): raise KeyboardInterrupt{_SHOW}", 0),
    "pytest missing function": (PYTEST, _SHOW, 0),
    "pytest patch": (
        {
            "pytest": "import solution\ndef test(monkeypatch):\n"
            "    monkeypatch.setattr(solution, 'g', int)\n    assert f() == 0"
        },
        "def g(): return 1\ndef f(): return g()",
        1,
    ),
    "functional": ({"input_output": '{"functional": "assert f() == 1"}'}, "def f(): return 1", 1),
}


@pytest.mark.parametrize(("row", "completion", "reward"), _CASES.values(), ids=_CASES)
def test_a_row_is_judged_by_its_formats_rules(row, completion, reward):
    result = judge(check_from(row), completion)
    assert result.reward == reward, result.detail


@pytest.mark.parametrize(
    "row", [HUMANEVAL, MBPP, OPEN_R1, PYTEST, {**_apps(inputs=["1"], outputs=["1"]), "solutions": '["print(1)"]'}]
)
def test_a_rows_own_solution_passes(row):
    results = [judge(check_from(row), solution) for solution in solutions_from(row)]
    assert [result.reward for result in results] == [1], results


@pytest.mark.parametrize("wrap", [str, json.loads, _wrap, lambda text: _wrap({"input_output": text}, protocol=2)])
def test_verls_ground_truth_is_read_in_each_wrapping(wrap):
    check = livecodebench.from_ground_truth(wrap('{"inputs": ["[1]\\n\\"a\\""], "outputs": ["[2]"], "fn_name": "f"}'))
    assert (check.fn_name, check.inputs, check.outputs) == ("f", [[[1], "a"]], [[2]])


def test_an_integer_of_any_length_is_read():
    row = {"input_output": f'{{"fn_name": "f", "inputs": [[-1{"0" * 8999}7]], "outputs": [1]}}'}
    assert check_from(row).inputs == [[-(10**9000) - 7]]


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    with pytest.raises(InvalidInput, match="has the operation"):
        check_from({"private_test_cases": _wrap(Trap())})
    assert not (tmp_path / "sprung").exists()


def test_a_compressed_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "CHECK_BYTES", limits.MIB)
    with pytest.raises(InvalidInput, match="limit of 1 MiB"):
        check_from({"private_test_cases": _wrap(" " * 2 * limits.MIB)})


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ({"input_output": "{"}, "input_output"),
        ({"input_output": "[" * 100_000}, "input_output"),
        ({"input_output": {"inputs": 1, "outputs": []}}, "inputs"),
        (_apps(fn_name="f", inputs=[1], outputs=[1]), "inputs"),
        ({"private_test_cases": _wrap("[]")[:-8]}, "private_test_cases"),
        ({"public_test_cases": "[1]"}, "public_test_cases"),
        ({**_live([("1", "1")], "f"), "metadata": "{}"}, "func_name"),
        ({**HUMANEVAL, "entry_point": "a); b("}, "entry_point"),
        ({"test_list": [1]}, "test_list"),
        ({"verification_info": {"language": "rust", "test_cases": []}}, "language"),
        ({"pytest": 1}, "pytest"),
    ],
)
def test_a_malformed_row_names_its_column(row, column):
    with pytest.raises(InvalidInput, match=column):
        check_from(row)


@pytest.mark.parametrize("name", ["apps", "humaneval", "livecodebench", "mbpp", "mbpp_typed"])
def test_a_sample_of_public_labels_agrees(shared_data, name):
    rows = [json.loads(line) for line in (shared_data / "code" / f"{name}.jsonl").read_text().splitlines()]
    for row in rows[:: max(1, len(rows) // 8)]:
        assert [judge(check_from(row), text).reward for text in row["completions"][:2]] == row["labels"][:2]
