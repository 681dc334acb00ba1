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
    "Answer: B) A and C only",
    "Answer: (B) C and D",
    "Answer: B. Hepatitis A or C",
    "Answer: B. Infection with E. coli",
    "Answer: B) I and II",
    "Answer: B, while A is also wrong",
    "Answer: B, so C is not possible",
    "**B**. A and C",
    "Answer: B. I think so.",
    "Answer - B",
    "The answer is, of course, B.",
    "Thus, B is the answer.",
    "I choose option B because A is wrong.",
    "So option B is correct, since the others are not prime.",
    r"\boxed{\color{red}{B}}",
    "Answer: B\nPerhaps I should add that A fails.",
    "Answer: B\n\nThe energy is \\boxed{E_0 / 2}.",
    "Answer: B\n\nThe force is \\boxed{F \\propto r}.",
    "\\boxed{A}\nThat ignores friction.\nAnswer: B",
    "\\boxed{B}\nAnswer: 12",
    "<|begin_of_box|>B<|end_of_box|>",
    "Réponse : B",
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
    "Answer: B\nC is also possible.",
    "Answer: B. It could also be C.",
    "Answer: B) Paris or C) Rome",
    "Answer: B) Paris, or maybe C",
    "Answer: B as well as C",
    "Answer: (B) (C)",
    "Answer: B) C)",
    "Answer: B vs. C",
    "Answer: B. C is also fine.",
    "The answer is B, though C could also work.",
    r"\boxed{B} Wait, no: C.",
    "Answer: B, although C is plausible",
    r"\boxed{B} or C",
    r"It is not \boxed{B}.",
    r"A or \boxed{B}",
    "\\boxed{B}\nAnswer: C",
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
    "Anything but B is the answer.",
    "I do not choose option B because it is wrong.",
    "Option B is left out because it is not prime.",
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


@pytest.mark.parametrize(
    "question",
    ["Which?\n(A) 7.5\n(B) Paris\n(C) 8.5\n(D) 8.5\nThink.", "A. x B. y\nA) 7.5 B) Paris C) 8.5 D) 8.5"],
)
def test_the_text_of_one_option_chooses_it(question):
    texts = [r"\boxed{7.5}", "Answer: paris", "Paris.", r"\boxed{8.5}", r"\boxed{7.5} or 8", "Answer: not Paris"]
    assert [judge(Choice(gold="B", question=question), text).answer for text in texts] == [*"ABB", None, None, None]


def test_a_strict_mode_ignores_other_conventions():
    check = Choice(gold="B", answer="boxed")
    assert [judge(check, text).verdict for text in ("Answer: B", r"\boxed{B}")] == ["no_answer", "correct"]
