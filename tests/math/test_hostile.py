import json
import os
import subprocess
import sys
import tracemalloc

import pytest

from rewardq import Choice, Math
from tests.math.hostile import ANSWERS, REPEATED
from workers.judges import judge

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ANSWERS)
def test_a_pathological_answer_is_wrong_without_sympy_and_in_little_memory(name):
    tracemalloc.start()
    try:
        results = [judge(Math(gold=gold), f"\\boxed{{{ANSWERS[name]}}}") for gold in ("12", r"\sqrt2 x + 1")]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [result.verdict for result in results] == ["wrong", "wrong"]
    assert all(len(result.answer) + len(result.detail) < 1000 for result in results)
    assert peak < 8 << 20


@pytest.mark.parametrize("piece", REPEATED, ids=ascii)
def test_a_megabyte_of_repetition_earns_nothing(piece):
    """At this length anything quadratic would outlast the suite's time-out."""
    text = piece * (1_000_000 // len(piece))
    for completion in (text, f"\\boxed{{{text}}}", f"Answer: {text}"):
        assert judge(Math(gold=12), completion).reward == judge(Choice(gold="J"), completion).reward == 0


@pytest.mark.parametrize("piece", ["+ ", "or ", "1 + ", "it is ", "\\a ", "1,000", "( ", "is also "])
def test_repetition_around_a_box_is_read_quickly(piece):
    """A pattern that backtracks exponentially would outlast the suite's time-out."""
    completion = f"or 1 {piece * 25}~ \\boxed{{13}} or 1 {piece * 80}"
    assert judge(Math(gold=12), completion).reward == judge(Choice(gold="J"), completion).reward == 0


def test_large_but_honest_answers_are_still_right():
    for gold, answer in [
        ("12", " " * 60_000 + "12"),
        ("(x+y+1)^{400}", "((1+y+x)^{200})^2"),
        ("9^{9^{9^{9}}}", "9**9**9**9"),
        ("7" * 100_000, "7" * 100_000),
        ("2024!", r"2024 \cdot 2023!"),
        ("12", "(" * 300 + "12" + ")" * 300),
    ]:
        assert judge(Math(gold=gold), f"\\boxed{{{answer}}}").verdict == "correct"


def test_results_do_not_depend_on_the_hash_seed():
    program = r"""
import json, sys
from rewardq import Math
from workers.judges import judge
for gold, answer in json.load(sys.stdin):
    print(judge(Math(gold=gold, simplified=True), "\\boxed{%s}" % answer))
"""
    pairs = [
        ("a+b+c", "a+b+d"),
        ("1, 2, x", "x, 2, 3"),
        ("x^2-1", "(x-1)(x+2-1)"),
        ("x<a", "(-oo, a)"),
        ("|x-y|", "y-x"),
    ]
    outputs = {
        subprocess.run(
            [sys.executable, "-c", program],
            input=json.dumps(pairs),
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for seed in "123"
    }
    assert len(outputs) == 1
