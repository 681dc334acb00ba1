import pytest

from rewardq import Choice
from workers.judges import judge

CHOOSES_B = [
    "B",
    "b",
    "(B)",
    "B.",
    "**B**",
    "Answer: B",
    "Answer: $B$",
    "ANSWER: (b)",
    "**Answer:** B",
    "Answer: **B) Paris**",
    "Answer: B. A catalyst lowers the barrier.",
    "Answer: B, because (A) and (C) fail.",
    "Answer: (B) Both A and C",
    "Answer: Option B",
    "Answer: B\n\nOption A is incorrect, and C is wrong too.",
    "Answer: [B]",
    "Answer:\nB",
    "The answer is (B).",
    "The correct answer is B, not C.",
    "The answer is (A). Wait, that ignores friction. The answer is (B).",
    "The answer is (B). I hope this answer is correct.",
    "The correct answer is:\n\nB. You can never prove it.",
    "I think the answer is most likely B.",
    r"\boxed{B}",
    r"\boxed{\text{(B)}}",
    r"\boxed{\textbf{(B)}\ 12}",
    r"\boxed{B: 12}",
    r"We get \boxed{12}, so the answer is (B).",
    "<answer>B</answer>",
    "<think>A?</think>\n<answer>(B) 12</answer>",
    '{"answer": "B"}',
    "#### B",
    "A fails. So option B is correct.",
    "Therefore the best choice is B.",
    "The correct option is **(B)**.",
    "B. Paris",
    "(B) Paris\n\nIt has been the capital for centuries.",
    "【答案】B <eoa>",
    "【答案】B. $\\frac45$",
    "故选：Ｂ．",
    "所以答案是B选项。",
]

EARNS_NOTHING = [
    "",
    "Answer: C",
    "Answer: B or C",
    "Answer: A or B",
    "Answer: B/C",
    "Answer: B, C",
    "Answer: ABCD",
    "Answer: (B) or maybe (C)",
    "Answer: B. Or C.",
    "Answer: (B) 5 (C) 6",
    "答案是B或C",
    "Answer: not B",
    "The answer is not (B).",
    "Answer: B is wrong",
    "Answer: Because it is",
    "Answer: Boron",
    "Answer: B12",
    "Answer: A\nAnswer: C\nAnswer: D\nAnswer: B",
    r"\boxed{A} or \boxed{B}",
    r"\boxed{B = 2}",
    "A. one\nC. two\nB. three",
    "B. one\nC. two\nD. three",
    "Option B is incorrect.",
    "Is it (B)?",
    "It is option A or option B.",
    "It is caused by vitamin B",
    "<think>Answer: B",
    "<think>Answer: B</think>No idea.",
]


@pytest.mark.parametrize("completion", CHOOSES_B)
def test_the_letter_is_found(completion):
    result = judge(Choice(gold="B"), completion)
    assert (result.verdict, result.answer) == ("correct", "B"), result


@pytest.mark.parametrize("completion", EARNS_NOTHING)
def test_other_letters_guesses_and_mentions_earn_nothing(completion):
    assert judge(Choice(gold="B"), completion).reward == 0


@pytest.mark.parametrize(
    ("gold", "completion"), [("A", "The answer is a prime."), ("A", "Answer: A car"), ("I", "Answer: I give up")]
)
def test_english_words_are_not_letters(gold, completion):
    assert judge(Choice(gold=gold), completion).verdict == "no_answer"


@pytest.mark.parametrize("gold", ["AC", "CA", "A,C", "a, c", ["A", "C"], ("(C)", "(A)")])
def test_several_letters_must_all_be_chosen(gold):
    right = [
        "Answer: AC",
        "Answer: C, A",
        "Answer: (A) and (C)",
        r"\boxed{A} and \boxed{C}",
        "答案：A、C",
        '{"answer": ["A", "C"]}',
    ]
    wrong = ["Answer: A", "Answer: ABC", "Answer: A or C", r"\boxed{A} or \boxed{C}"]
    assert [judge(Choice(gold=gold), text).reward for text in right + wrong] == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize("gold", ["", " ", [], "42", "Paris", "A or B"])
def test_a_gold_without_letters_is_a_bad_check(gold):
    result = judge(Choice(gold=gold), "Answer: A")
    assert (result.verdict, result.reward) == ("bad_check", None)


def test_a_strict_mode_ignores_other_conventions():
    check = Choice(gold="B", answer="boxed")
    assert [judge(check, text).verdict for text in ("Answer: B", r"\boxed{B}")] == ["no_answer", "correct"]
