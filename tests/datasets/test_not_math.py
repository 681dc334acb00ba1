"""A gold that is plainly not math, under a source that is."""

import pytest

from rewardq import Math, check_from
from rewardq.datasets.resolve import resolve
from workers.judges import judge_now

DATE = ["2020-03-04", "2020-3-4", r"\text{March 4, 2020}", "2020/03/04"], ["2013", "2020-04-03", "April 3, 2020"]


@pytest.mark.parametrize("source", ["gsm8k", "numina_cn_k12", "train-math-x", ""])
@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("2020-03-04", *DATE),
        (r"$\text{2020-03-04}$", *DATE),
        ("Add 2 + 2 days.\n#### 2020-03-04", *DATE),
        (r"It is \boxed{\text{2020–03–04}}.", *DATE),
        (["2020/3/4", "the fourth"], *DATE),
        ("03/04/2020", ["03/04/2020", "3/4/2020"], ["3/8080", "04/03/2020"]),
        ("555-1234", ["555-1234"], ["-679"]),
        ("3-2", ["3-2", "3:2"], ["1", "2-3"]),
        ("0011", ["0011"], ["11"]),
        ("up, left, down", ["up,left,down"], ["down, left, up"]),
        ("SELECT a FROM b", ["SELECT a FROM b"], ["SELECT b FROM a"]),
    ],
)
def test_it_is_compared_as_what_it_is(source, gold, right, wrong):
    check = check_from({"data_source": source, "answer": gold})
    rewards = [judge_now(check, rf"So \boxed{{{answer}}}").reward for answer in right + wrong]
    assert rewards == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize(
    "gold",
    ["025", "-3", "3/4", "1.000.000", "0.0011", "x-1", "ab", "a, b", "ABC, DEF", "Tom and Ann", "x == 3", "2^{3-1}", 7],
)
def test_math_stays_math(gold):
    assert check_from({"data_source": "gsm8k", "answer": gold}) == Math(gold=gold)


def test_a_route_of_ones_own_says_that_it_is_math():
    row = {"data_source": "mine", "answer": "10-3"}
    assert resolve(row, route="math") == resolve(row, routes={"mine": "math"}) == Math(gold="10-3")


def test_latex_around_a_date_does_not_make_it_math_under_an_unknown_source():
    assert judge_now(check_from({"data_source": "mine", "answer": "$2020-03-04$"}), r"\boxed{2013}").reward == 0


@pytest.mark.parametrize("gold", ["2020-03-04", "03/04/2020", "555-1234", "0011"])
@pytest.mark.parametrize(
    ("sentence", "earns"),
    [
        ("Count two more.\nSo the one we want is %s.", 1),
        ("We start from 1999-01-02. That gives **%s**.", 1),
        ("So it is not %s.", 0),
        ("So it is %s or 1999-01-02.", 0),
        ("So it is 1999-01-02 or %s.", 0),
        ("Is it %s?", 0),
        ("We start from %s. So it is 1999-01-02.", 0),
    ],
)
def test_a_closing_sentence_may_state_it(gold, sentence, earns):
    assert judge_now(check_from({"data_source": "gsm8k", "answer": gold}), sentence % gold).reward == earns
