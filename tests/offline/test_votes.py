"""Which answers count as the same: with the judge's values, and from their text alone, as in older logs."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from rewardq import Math, Result, Verdict
from rewardq.offline.votes import vote_of
from workers.judges.math import judge_slowly

NUMBERS = [
    ["0.5", r"\frac12", r"\dfrac{1}{2}", "1/2", "2/4", ".50"],
    ["-0.5", r"-\frac{1}{2}", r"\frac{-1}{2}"],
    ["12000", "12,000", r"12{,}000", r"12,\!000", r"12\,000", "12000.0", r"\$12,000"],
    ["12"],
    ["0", "0.0", "-0"],
    [str(2**100)],
    [str(2**100 + 1)],
]
FORMULAS = [
    ["0.5", r"2^{-1}", r"\sqrt{\frac14}", r"\sin \frac{\pi}{6}", "x = 1/2"],
    ["12000", r"1.2 \times 10^4", r"12000 \text{ dollars}", r"12 \text{ thousand}"],
    ["1.5", r"1\frac12"],
    ["30", r"30^\circ", r"30\%"],
    [str(2**100), "2^{100}", "4^{50}"],
    ["2^{100} + 1"],
    [r"\frac{\sqrt2}{2}", r"\frac{1}{\sqrt{2}}"],
    [r"-\frac{\sqrt2}{2}"],
    ["1 + 2i", "2i + 1", "i(2 - i)"],
    ["(x+1)^2", "x^2 + 2x + 1", "y = 1 + x(x + 2)"],
    ["(y+1)^2"],
    ["|x|", r"\sqrt{x^2}"],
    ["x"],
    ["(1, 0.5)", r"\left(1, \frac12\right)", r"\begin{pmatrix} 1 \\ 1/2 \end{pmatrix}"],
    ["(0.5, 1)"],
    ["[0.5, 1)"],
    [r"(-\infty, 2)", r"(-\infty, 4/2)"],
    [r"(2, \infty)"],
    ["1, -1", r"\pm 1", r"\{-1, 1\}"],
    ["1, 234"],
    ["1,234", "1234"],
    ["x = 1, y = 2", "y = 2.0, x = 1"],
    ["x = 2, y = 1"],
    ["x < 0.5", "x < 1/2"],
    ["x > 0.5"],
    ["ABC"],
    ["ACB"],
    ["3:30 pm", "3:30 p.m."],
    ["4:30 pm"],
    ["9^{9^{9^9}}", "9^{9^{9^{9}}}"],
    ["(10^9)!"],
]


def judged(answer, gold="77", **fields):
    return judge_slowly(Math(gold=gold, **fields), rf"\boxed{{{answer}}}")


@pytest.mark.parametrize(("kinds", "has_value"), [(NUMBERS, True), (NUMBERS, False), (FORMULAS, True)])
def test_answers_are_one_vote_exactly_if_they_have_one_value(kinds, has_value):
    def vote(answer):
        return vote_of(judged(answer) if has_value else replace(judged(answer), value=None))

    votes = [(kind, answer, vote(answer)) for kind, answers in enumerate(kinds) for answer in answers]
    assert None not in [its for *_, its in votes]
    assert [(one, other) for one, other in combinations(votes, 2) if (one[0] == other[0]) != (one[2] == other[2])] == []


def test_right_answers_are_one_vote_only_if_they_match_one_gold():
    assert vote_of(judged("0.3333", "1/3")) == vote_of(judged("1/3", "1/3")) != vote_of(judged("0.3", "1/3"))
    half, again, five = (vote_of(judged(answer, ["1/2", "0.5", "5"])) for answer in ("0.5", r"\frac12", "5"))
    assert half == again != five


def test_the_check_says_how_to_read_a_percentage_and_a_list():
    assert vote_of(judged(r"50\%", "1/4")) == vote_of(judged("0.5", "1/4"))
    assert vote_of(judged("1, 2", "3, 4", ordered=True)) != vote_of(judged("2, 1", "3, 4", ordered=True))


def test_a_short_answer_goes_by_its_text_in_any_case():
    one, same, other = (
        vote_of(Result(verdict=Verdict.WRONG, reward=0, answer=text, found_in="tags"))
        for text in ("Rome", "rome.", "Oslo")
    )
    assert one == same != other


def test_a_hedge_a_program_and_an_ungraded_answer_have_no_vote():
    assert vote_of(judge_slowly(Math(gold="4"), r"\boxed{4} or \boxed{5}")) is None
    assert vote_of(Result(verdict=Verdict.CORRECT, reward=1, answer="print(4)")) is None
    assert vote_of(replace(judged("5"), verdict=Verdict.UNSCORED, reward=None)) is None


_COMMANDS = r"\frac \sqrt \sin \ln \pi \infty \pm \% \cup \{ \} 999999 10^{400}"
PIECES = [*"901,./-^!{}()xi=<", *_COMMANDS.split()]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
def test_any_answer_gets_a_short_vote_or_none(answer):
    result = judged(answer)
    assert len(result.value or "") <= 80
    assert (vote_of(result) is None) == (vote_of(replace(result, value=None)) is None)
