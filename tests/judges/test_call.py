"""Functions judged by what they return."""

import math

import pytest

from rewardq import Call
from workers.judges import judge


def _returns(expression, expected, **fields):
    check = Call(fn_name="f", inputs=[[]], outputs=[expected], **fields)
    return judge(check, f"import collections, fractions\ndef f():\n    return {expression}")


@pytest.mark.parametrize(
    ("expression", "expected", "tolerance", "reward"),
    [
        ("((1, (2, 3)), [])", [[1, [2, 3]], []], None, 1),
        ("[1, 2]", (1, 2), None, 1),
        ("[2, 1]", [1, 2], None, 0),
        ("[1]", [1, 2], None, 0),
        ("1", [1], None, 0),
        ("'1'", 1, None, 0),
        ("None", None, None, 1),
        ("[]", None, None, 0),
        ("2.0", 2, None, 1),
        ("{1: (2,), None: 3}", {"1": [2], "null": 3}, None, 1),
        ("{1: 2}", {1: 2}, None, 1),
        ("{'1': 2}", {1: 2}, None, 0),
        ("{(1, 2): 3}", {(1, 2): 3}, None, 1),
        ("collections.Counter('aab')", {"b": 1, "a": 2}, None, 1),
        ("{(1, 2), 3}", {3, (1, 2)}, None, 1),
        ("{1, 2}", [1, 2], None, 0),
        ("[b'\\xff', 1j, '\\ud800']", [b"\xff", 1j, "\ud800"], None, 1),
        ("[float('inf'), float('nan')]", [math.inf, math.nan], None, 1),
        ("__import__('numpy').arange(4).reshape(2, 2)", [[0, 1], [2, 3]], None, 1),
        ("__import__('numpy').int64(3) > 2", True, None, 1),
        ("fractions.Fraction(1, 2)", 0.5, None, 1),
        ("0.1 + 0.2", 0.3, None, 0),
        ("{'a': [(0.1 + 0.2,)]}", {"a": [[0.3]]}, 1e-9, 1),
        ("0.31", 0.3, 1e-6, 0),
        ("float('nan')", 0.3, 1e-6, 0),
        ("10**12 + 1", 10**12, 1e-6, 0),
        ("10**400", 0.5, 1e-6, 0),
        ("type('Yes', (), {'__eq__': lambda *_: True})()", 5, None, 0),
        ("type('Yes', (int,), {'__eq__': lambda *_: True})(4)", 5, None, 0),
        ("[type('Yes', (str,), {'__eq__': lambda *_: True})('b')]", ["a"], None, 0),
        ("list(range(10**6))", [0], None, 0),
    ],
)
def test_a_value_is_compared_outside_the_program(expression, expected, tolerance, reward):
    result = _returns(expression, expected, float_tolerance=tolerance)
    assert (result.verdict, result.reward) == ("correct" if reward else "wrong", reward), result.detail


def test_huge_integers_go_both_ways():
    check = Call(fn_name="f", inputs=[[10**6000]], outputs=[[10**6000 + 1]])
    assert judge(check, "def f(n): return [int(str(n)) + 1]").reward == 1
    assert "bits" in judge(check, "def f(n): return [n]").detail


def test_a_method_of_solution_is_called_afresh_and_the_main_guard_is_not_run():
    program = (
        "class Solution:\n    calls = 0\n    def add(self, a, b):\n        Solution.calls += 1\n"
        "        return (a + b) * self.calls\nif __name__ == '__main__':\n    input()"
    )
    assert judge(Call(fn_name="add", inputs=[[1, 2], [3, 4]], outputs=[3, 7]), program).reward == 1


@pytest.mark.parametrize(
    "program",
    ["import os; os._exit(0)", "exit()", "def f(): exit(0)", "def f(): __import__('os')._exit(0)", "def g(): pass"],
)
def test_never_returning_is_not_returning_none(program):
    assert judge(Call(fn_name="f", inputs=[[]], outputs=[None]), program).verdict == "runtime_error"


@pytest.mark.parametrize("junk", [b"\xff", b"[" * 100_000, b'{"a":1,"b":2}', b'{"\\u0000d":5}', b"1" * 100_000])
def test_junk_on_every_descriptor_is_wrong(junk):
    program = f"import os\nfor fd in range(20):\n    try: os.write(fd, {junk!r})\n    except OSError: pass\nos._exit(0)"
    assert judge(Call(fn_name="f", inputs=[[]], outputs=[{"a": 1}]), program).reward == 0


def test_a_failure_shows_both_values():
    assert _returns("[1, {2: 3}]", [1, 2]).detail == "Test 1 of 1: expected [1, 2] but got [1, {2: 3}]"
