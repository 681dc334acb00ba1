"""The flags that say why an answer was rejected."""

import pytest

from rewardq import Math
from workers.judges.math import judge


@pytest.mark.parametrize(
    "completion",
    [
        r"\boxed{7}, or possibly 8",
        r"$\boxed{7}$ (or maybe $8$)",
        r"\[ \boxed{7} \text{ or } 8 \]",
        "\\[\n\\boxed{7}\n\\]\nAlternatively, the answer could be 8.",
        r"It is \boxed{7} apples, or perhaps 8 apples.",
        r"It is \boxed{7}, although it might be $\frac{15}{2}$.",
        r"It is \boxed{7}, but 8 is also possible.",
        r"It is \boxed{7}. Another possibility is 8.",
        r"It is \boxed{7}, or rather 8.",
        r"It is \boxed{7.0} or 7.1",
        r"So $x = 6$ or $x = \boxed{7}$.",
        r"It is 6, or maybe \boxed{7}.",
        "- \\boxed{5}\n- \\boxed{6}\n- \\boxed{7}",
        r"It cannot be $\boxed{7}$.",
        r"\boxed{7} is not the answer.",
        r"I got \boxed{7}, but that is wrong.",
        r"答案是\boxed{7}或8",
        r"答案不是\boxed{7}",
        r"\boxed{7 \text{ or } 8}",
        r"\boxed{\text{not } 7}",
        "<answer>7</answer> or maybe 8",
        "Answer: 7\nOr possibly 8.",
        "#### 7\nIt could also be 8.",
        "The answer is 7 or 8.",
        "Answer: 7 (or 8)",
        r"\boxed{7} or eight",
        r"\boxed{7}. Wait, no. It is 8.",
        r"\boxed{7}. The correct answer is actually 9.",
        r"\boxed{7}. Sorry, I meant 9.",
        r"I don't think it is \boxed{7}.",
        "It is 8. It could also be 7.",
        r"\boxed{7} (8 is also acceptable)",
        r"\boxed{7} apples, though 8 is possible too.",
        r"\boxed{7}, but I suspect $\frac{15}{2}$.",
        r"\boxed{7}. Hmm, wait, it should be 8.",
        "\\boxed{7}\n\nCorrection: 8",
        "<answer>7</answer> On second thought, make that eight.",
        r"If the answer were \boxed{7}, the sum would be odd.",
        r"The answer is anything but \boxed{7}.",
        r"The answer is 8, or \boxed{7}.",
        r"So $x = 6$, or $x = \boxed{7}$.",
        r"We get 5, 6, or \boxed{7}.",
        r"We get either 6, or \boxed{7}.",
        "\\boxed{7}\nFinal answer: 7 or 8",
    ],
)
def test_a_hedge_is_flagged_and_not_left_to_a_second_opinion(completion):
    result = judge(Math(gold=7), completion)
    assert (result.verdict, result.flags) == ("wrong", ("hedged",)), result


@pytest.mark.parametrize(
    ("gold", "completion", "unsure"),
    [
        ("7", r"\boxed{8}", False),
        ("1/2", r"\boxed{\sqrt2}", False),
        ("x + 1", r"\boxed{x - 1}", False),
        ("(1, 2)", r"\boxed{(2, 1)}", False),
        (r"5 \text{ km}", r"\boxed{5 \text{ m}}", False),
        ("7", "<think>It is 7", False),
        ("7", "", False),
        ("7", "She has 8.", True),
        ("7", "A week has that many days.", True),
        ("0.59", r"\boxed{0.594}", True),
        ("x + 1", r"\boxed{t + 1}", True),
        ("y = 5", r"\boxed{x = 5}", True),
        ("No", r"\boxed{\text{unstable}}", True),
        ("7", r"\boxed{\heartsuit}", True),
        (r"8 \text{ people}", r"\boxed{8 \text{ students}}", True),
    ],
)
def test_a_rejection_says_whether_the_rules_are_sure(gold, completion, unsure):
    result = judge(Math(gold=gold), completion)
    assert (result.reward, result.flags) == (0, ("unsure",) * unsure), result
