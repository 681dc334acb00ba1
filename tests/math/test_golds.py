from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from rewardq import Choice, InvalidInput, Math
from rewardq.checks import from_fields
from workers.judges.math import judge


@pytest.mark.parametrize(
    ("gold", "answer"),
    [
        (" $\\frac12$.\n", "0.5"),
        (r"\(\frac12\)", "0.5"),
        ("\\[\n\\frac12\n\\]", "0.5"),
        (r"\boxed{\frac12}", "0.5"),
        ("We halve 1.\n\nSo it is $\\boxed{\\frac12}$, as 2 checks show.", "0.5"),
        (r"The roots are $\boxed{1}$ and $\boxed{2}$.", "2, 1"),
        (r"First $\boxed{3}$ is the side. Squaring it gives the area, $\boxed{9}$.", "9"),
        ("She has 6 * 12 = <<6*12=72>>72 clips.\n#### 72", "72"),
        ("The answer is 72.", "72"),
        ("<answer>72</answer>", "72"),
        ("\frac{1}{2}", "0.5"),
        ("\text{odd}", "odd"),
        (r"\\frac{1}{2}", "0.5"),
        (r"\frac{3}{10} \# \# 0.3", "0.3"),
        ("2 (答案不唯一)", "2"),
        (r"\sin\omegat", r"\sin(\omega t)"),
        (72, "72"),
        (72.0, "72"),
        (1e-7, "10^{-7}"),
        (1e22, "10^{22}"),
        pytest.param(10**5000, "10^{5000}", id="huge"),
        (float("inf"), r"\infty"),
        (np.int64(72), "72"),
        (np.float32(0.1), "1/10"),
        (np.array(72), "72"),
        (np.str_("1/2"), "0.5"),
        (Fraction(1, 3), r"\frac13"),
        (Decimal("1E+3"), "1000"),
        (3 - 4j, "3 - 4i"),
        (True, "true"),
        (["1/2", "2/3"], r"\frac23"),
        (("", 5), "5"),
        (np.array([1, 2]), "2"),
    ],
)
def test_golds_as_datasets_store_them(gold, answer):
    check = Math(gold=gold)
    assert not judge(check, "").flags
    assert judge(check, f"\\boxed{{{answer}}}").verdict == "correct"
    assert judge(check, r"\boxed{987}").verdict == "wrong"


@pytest.mark.parametrize(
    "gold", ["", " \n", "$$", r"\boxed{}", r"\boxed{1", r"\text{}", "####", [], [""], float("nan")]
)
def test_an_empty_gold_is_a_bad_check(gold):
    check = Math(gold=gold)
    for completion in (r"\boxed{}", r"\boxed{1}", ""):
        result = judge(check, completion)
        assert (result.verdict, result.reward) == ("bad_check", None)


def test_a_gold_that_does_not_parse_matches_its_own_text_and_every_result_says_so():
    check = Math(gold=r"\mathbb{Z}_2 \rtimes G")
    results = [judge(check, text) for text in (r"\boxed{\mathbb{Z}_2\rtimes  G}", r"\boxed{2}", "")]
    assert [result.verdict for result in results] == ["correct", "wrong", "no_answer"]
    assert all("the gold does not parse" in each.detail for each in results)
    assert all("gold_unparsed" in each.flags for each in results)


@pytest.mark.parametrize(
    "fields",
    [
        {"gold": None},
        {"gold": {"a": 1}},
        {"gold": [[1]]},
        {"answer": "box"},
        {"tolerance": -1},
        {"tolerance": float("nan")},
        {"tolerance": "0.1"},
        {"simplified": "yes"},
        {"thinking": 1},
    ],
)
def test_a_malformed_field_is_named(fields):
    (name,) = fields
    with pytest.raises(InvalidInput, match=name):
        Math(**{"gold": 1, **fields})
    with pytest.raises(InvalidInput, match=name):
        from_fields({"kind": "math", "gold": 1, **fields})


def test_a_choice_is_letters_and_not_an_index():
    with pytest.raises(InvalidInput, match="letters"):
        Choice(gold=2)
