import json
import re
from pathlib import Path

import pytest

from rewardq import Math, Verdict
from rewardq.checks import from_fields
from workers.judges import judge

HERE = Path(__file__).parent
CASES = [
    json.loads(line)
    for name in ("math.jsonl", "math_training.jsonl")
    for line in (HERE.parent / "cases" / name).read_text(encoding="utf-8").splitlines()
]


def table():
    for line in (HERE / "answers.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            gold, sign, answers = re.split(" (==|!=) ", line, maxsplit=1)
            yield pytest.param(gold, sign == "==", answers.split(" ;; "), id=f"{gold} {sign}")


def boxed(gold, answer, **options):
    return judge(Math(gold=gold, **options), f"So the result is $\\boxed{{{answer}}}$.")


@pytest.mark.parametrize(("gold", "equal", "answers"), list(table()))
def test_boxed_answers(gold, equal, answers):
    assert not judge(Math(gold=gold), "").flags
    results = {answer: boxed(gold, answer) for answer in answers}
    misjudged = {answer: result for answer, result in results.items() if (result.reward == 1) != equal}
    assert not misjudged


@pytest.mark.parametrize("row", CASES, ids=lambda row: row["id"])
def test_cases_that_other_graders_get_wrong(row):
    rewards = [judge(from_fields(row["check"]), completion).reward for completion in row["completions"]]
    assert rewards == [float(label) for label in row["labels"]]


@pytest.mark.parametrize(
    ("gold", "answer", "tolerance", "reward"),
    [
        ("4.5e33", r"4.53 \times 10^{33}", 0.01, 1),
        ("4.5e33", r"4.6 \times 10^{33}", 0.01, 0),
        ("1e-20", "2e-20", 0.01, 0),
        (r"\frac13", "0.33", 0.02, 1),
        (r"\frac13", "0.3333", 0, 0),
        ("100", "100.5", 0.01, 1),
        ("100", "101", 0.05, 0),
        (r"\frac{1}{3^{70}}", r"\frac{1}{3^{70} + 1}", 0.01, 0),
        ("0", "0.001", 0.5, 0),
        (r"2.2\tau", r"\tau \ln 9", 0.01, 1),
        ("1.41 + 2i", r"\sqrt2 + 2i", 0.01, 1),
        ("(0.33, 1)", "(1/3, 1)", 0.02, 1),
    ],
)
def test_tolerance_is_relative_and_needs_a_decimal(gold, answer, tolerance, reward):
    assert boxed(gold, answer, tolerance=tolerance).reward == reward


@pytest.mark.parametrize(
    ("gold", "answer"),
    [
        ("1024", "2^{10}"),
        ("42", r"6 \cdot 7"),
        ("42", "40 + 2"),
        ("120", "5!"),
        ("120", r"\binom{10}{3}"),
        ("3", r"\sqrt{9}"),
        ("3", r"27^{1/3}"),
        ("3", r"\sqrt{\frac{18}{2}}"),
        ("10", r"\sum_{k=1}^{4} k"),
        (r"\frac12", r"\frac{2}{4}"),
        (r"\frac12", r"\sin 30^\circ"),
        (r"\frac56", r"\frac12 + \frac13"),
        (r"2\sqrt3", r"\sqrt{12}"),
        (r"\sqrt2 + 1", r"\frac{1}{\sqrt2 - 1}"),
        ("3 + 4i", "(2+i)^2"),
        ("x^2 - 1", "(x-1)(x+1)"),
        ("(x-1)(x+1)", "x^2 - 1"),
        ("5x", "2x + 3x"),
        ("x^5", "x^2 x^3"),
        ("x + 1", r"\frac{x^2-1}{x-1}"),
        ("1", r"\sin^2 x + \cos^2 x"),
        ("x = 2", "2x = 4"),
        ("7 + i", "(9 - 2i) - (2 - 3i)"),
        ("-i", r"\frac{1}{i}"),
        ("x + 2", "(x + 5) + (0 - 3)"),
        ("x - y - 1", "x - (y + 1)"),
        (r"x\sqrt{x}", r"\sqrt{x^3}"),
        (r"2y\sqrt[3]{3}", r"\sqrt[3]{24y^3}"),
        (r"\frac{x+1}{x-2}", r"\frac{x^2+2x+1}{x^2-x-2}"),
        (r"\frac{x+2}{3}", r"\frac{2x+4}{6}"),
        (r"\frac{x+3}{x-1}", r"\frac{x}{x-1} + \frac{3}{x-1}"),
        (r"\frac{2}{y}", r"\frac{2x}{xy}"),
        ("4x^2", r"\frac{8x^2}{9} \cdot \frac{9}{2}"),
        (r"\frac{x^2}{4}", r"(\frac{x}{2})^2"),
        ("8x^3", "(2x)^3"),
        ("x^6", "(x^2)^3"),
        ("6x^2y", "(2x)(3xy)"),
        (r"\frac{a}{2b}", r"\frac{a/2}{b}"),
        ("x + 1", "x + 1 + 0"),
        ("x > 2", "2x + 1 > 5"),
    ],
)
def test_simplified_rejects_the_question_restated(gold, answer):
    assert boxed(gold, answer).verdict == Verdict.CORRECT
    result = boxed(gold, answer, simplified=True)
    assert result.verdict == Verdict.WRONG
    assert "same value, but leaves" in result.detail


@pytest.mark.parametrize(
    ("gold", "answer"),
    [
        ("2^{10}", "1024"),
        ("2^{2023}-1", "-1+2^{2023}"),
        (r"\frac12", "0.5"),
        (r"\frac52", r"2\frac12"),
        (r"\frac{\sqrt2}{2}", r"\frac{1}{\sqrt2}"),
        (r"\frac{1+\sqrt5}{2}", r"\frac12 + \frac{\sqrt5}{2}"),
        ("4500", r"4.5 \times 10^3"),
        ("x^2 - 1", "-1 + x**2"),
        ("(x-1)(x+1)", "(x+1)(x-1)"),
        (r"\ln 2 + 1", r"1 + \ln 2"),
        ("5", "x = 2 + 3 = 5"),
        ("x^{-2}", r"\frac{1}{x^2}"),
        (r"\frac{1}{x^2}", "x^{-2}"),
        (r"\frac1x + \frac1y", r"\frac{x+y}{xy}"),
        (r"\frac{x+1}{x^2}", r"\frac1x + \frac1{x^2}"),
        (r"\frac{4}{t-3}", r"-\frac{4}{3-t}"),
        (r"\frac{x}{2}", r"\frac12 x"),
        (r"6a^2\sqrt{2b}", r"6\sqrt{2b}\,a^2"),
        (r"\frac{\sqrt{x}}{x}", r"\frac{1}{\sqrt{x}}"),
        (r"\frac{1}{\sqrt{x}}", r"\frac{\sqrt{x}}{x}"),
        (r"\sqrt{x^2+1}", r"\sqrt{1+x^2}"),
        (r"\frac35 - \frac45 i", r"\frac{3-4i}{5}"),
        (r"(\frac1x, \frac1y)", r"(x^{-1}, 1/y)"),
        ("y = 2x + 1", "2x - y + 1 = 0"),
    ],
)
def test_simplified_accepts_other_finished_forms(gold, answer):
    assert boxed(gold, answer, simplified=True).verdict == Verdict.CORRECT


@pytest.mark.parametrize(
    ("gold", "answer", "reason"),
    [
        ("28", r"\sqrt{34}", "it is 5.83095189485, not 28"),
        (r"5\text{ cm}", r"5\text{ m}", "the units differ"),
        ("1, 2", "1", "it has 1 part, and the gold has 2"),
        ("x + 1", "x - 1", "they differ for some values of x"),
        ("[1, 2]", "(1, 2)", "the brackets differ"),
        ("3", r"3 \foo", 'it cannot be read at "\\foo"'),
        ("3", "9^{9^{9^9}}", "too large"),
        (r"\frac23", "0.6667", "as a rounded decimal"),
    ],
)
def test_detail_says_why(gold, answer, reason):
    result = boxed(gold, answer)
    assert result.answer == answer
    assert "the last box" in result.detail
    assert reason in result.detail
