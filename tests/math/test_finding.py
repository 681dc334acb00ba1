import pytest

from rewardq import Math
from workers.math.judge import judge

FOUND = [
    ("42", r"So \boxed{42}."),
    ("42", r"\fbox{42}"),
    ("42", r"$\boxed 42$"),
    ("42", "\\boxed {\n 42 \n}"),
    ("1/2", r"\boxed{\frac{1}{{2}}} as required, after 3 steps."),
    ("42", r"I get \boxed{41}. No, it is \boxed{42}."),
    ("42", r"\boxed{41} \boxed{42}"),
    ("42", r"\boxed{42} \boxed{42} \boxed{42}"),
    ("1/2", r"$\boxed{\frac12}$ or $\boxed{0.5}$"),
    ("42", r"\boxed{\boxed{42}}"),
    ("-42", r"\boxed{-\boxed{42}}"),
    ("42", r"\boxed{42}. The answer is 3 more than before."),
    ("42", "\\boxed{41}\nThat was a slip. Final answer: 42"),
    ("42", "\\boxed{42}\nFinal Answer: The final answer is $42$. I hope it is correct."),
    ("42", "\\boxed{42}\nThe final answer is consistent with the 3 conditions."),
    ("42", "\\boxed{42}\nThis final answer is correct."),
    ("1, 2", r"The roots are \boxed{2} and \boxed{1}."),
    ("1, 2", r"So \boxed{1} and \boxed{2}. Final answer: \boxed{1} and \boxed{2}"),
    ("(3, 4)", r"$x = \boxed{3}$ and $y = \boxed{4}$"),
    (r"\pm 2", r"\boxed{x = 2} or \boxed{x = -2}"),
    ("42", "<think>41?</think><answer>42</answer>"),
    ("42", "<answer>\n$42$\n</answer>"),
    ("42", r"<answer>It is \boxed{42}, from 6 and 7.</answer>"),
    ("42", "<answer>She has 42 apples in 3 bags.</answer>"),
    ("42", "<answer>The answer is 42.</answer>"),
    ("42", r"\boxed{41} <answer>42</answer>"),
    ("42", r"<answer>41</answer> Correction: \boxed{42}"),
    ("42", "6 * 7 = 42\n#### 42"),
    ("1234", "#### $1,234\n"),
    ("42", "The answer is 42.\n\n#### Step 3: check\nIt holds."),
    ("42", "Answer: 42"),
    ("42", "ANSWER: 42"),
    ("42", "**Answer:** 42"),
    ("42", "**Answer**: **42**"),
    ("42", "**Answer: 42**"),
    ("42", "### Final Answer\n42"),
    ("42", "#### Final Answer:\n\n**42 apples**"),
    ("42", "The answer is:\n\\[\n42\n\\]\nDone in 3 steps."),
    ("42", "The answer is 42. I checked it 3 times."),
    ("42", "The answer is 42, because 6 times 7 is not 41."),
    ("42", "The answer is 42, not 41."),
    ("42", "The answer is 42 (since 6 * 7 = 42)."),
    ("42", "The answer is 42. I am sure that this answer is correct."),
    ("42", "The answer is 41.\nWait, that was a mistake. It comes to 42."),
    ("42", "Answer: 41\nAnswer: 42"),
    ("42", "Answer: She has 42 eggs after 3 days."),
    ("42", "The answer is 42<|im_end|>"),
    ("42", "Work.\r\nAnswer: 42\r\n"),
    ("5", "The answer is five."),
    ("120", "The answer is 5! in all."),
    ("2.5", "The answer is 2.5."),
    ("x^2+1", "The answer is x**2 + 1"),
    ("2x+2y", "The answer is 2*(x + y)."),
    ("xy+1", "Answer: xy + 1"),
    ("ab", "The answer is $ab$."),
    ("2:3", "The ratio is 2 : 3."),
    ("1, 2", "The answers are 1 and 2."),
    ("x<1 or x>3", "So the answer is $x < 1$ or $x > 3$."),
    ("[1, 2)", "Answer: [1, 2)"),
    (r"\emptyset", "Answer: no solution"),
    (r"\infty", "The answer is infinity."),
    ("42", '{"reasoning": "41 + 1", "answer": 42}'),
    ("1/2", '```json\n{"final_answer": "\\\\frac{1}{2}"}\n```'),
    ("1/2", '{"answer": "\\frac{1}{2}"}'),
    (r"\sqrt2", '{"answer": "\\sqrt{2}", "confidence": 0.9}'),
    ("1, 2", '{"answer": [2, 1]}'),
    ("42", "{'answer': '42'}"),
    ("42", "所以答案是４２。"),
    ("42", "【答案】42"),
    ("42", "答：一共有42个苹果。"),
    (r"\frac12", r"故答案为：$\frac{1}{2}$．"),
    ("42", "因此最小值为42。"),
    ("42", "42"),
    ("-42", "It falls to -42."),
    ("42", "So she has 42 apples left after 3 days."),
    ("42", "In 3 days she earns **$42** from 2 jobs."),
    ("42", "She spent $10 and earned a total of $42."),
    ("42", "Hence 6 * 7 = <<6*7=42>>42 apples."),
    ("42", "Therefore\n$$\nx = 42\n$$"),
    ("42", "So he is 42 years old."),
    ("42", "It increased by 42%."),
    ("42", "So he has to go 42 times."),
    ("42", "Tom has 42 more marbles than Ann."),
    ("42", "Therefore, it takes 42 minutes to get over the hill."),
    ("42", "So the least value is 42."),
    ("42", "Thus the remainder when 100 is divided by 58 is 42."),
    ("42", "So the number of integers between 1 and 100 is 42."),
    ("42", "So the probability that it is not red or blue is $42$."),
    ("3000000", "The town has 3 million people."),
    (r"\frac{\pi}{2}", r"The angle is \(\frac{\pi}{2}\) radians."),
    ("4:30 p.m.", "They arrive at 4:30 p.m."),
    (r"\text{even}", "So the function is even."),
    (r"\text{Evelyn}", "The answer is **Evelyn**."),
    ("yes", "Yes, because 7 is prime."),
    ("no", "Answer: No"),
    ("B", "The answer is (B)."),
    ("42", r"<think>\boxed{41}</think> \boxed{42}"),
    ("42", r"no opening tag, \boxed{41} </think> It is 42."),
    ("42", r"<thinking>41</thinking> \boxed{42} <think> or \boxed{43}"),
]

NOT_FOUND = [
    ("42", ""),
    ("42", "I cannot solve this."),
    ("42", r"<think>\boxed{42}</think>"),
    ("42", r"<think>\boxed{42}</think> I do not know."),
    ("42", r"<think>The answer is 42"),
    ("42", r"<think>1</think> <think> \boxed{42}"),
    ("42", r"<think><answer>42</answer></think>"),
    ("42", r"\boxed{42} </think>"),
    ("42", r"\boxed{42} </think> </thinker"),
    ("42", r"\boxed{42} or rather \boxed{\frac{1}{2}"),
    ("42", r"The answer is 42, so \boxed"),
    ("42", r"\boxed{42} \boxed{}"),
    ("42", r"\boxed{42"),
    ("42", "<answer>42</answer> <answer>4"),
    ("42", "Is it 42?"),
    ("42", "We have 42 apples.\nNow consider the pears."),
]

NOT_REWARDED = [
    ("42", r"\boxed{42} and then \boxed{43}"),
    ("42", r"\boxed{41} or \boxed{42}"),
    ("42", r"$\boxed{41}$ or maybe $\boxed{42}$"),
    ("42", r"\boxed{40}, \boxed{41}, \boxed{42}"),
    ("99", " ".join(f"\\boxed{{{guess}}}" for guess in range(100))),
    ("42", r"\boxed{41 \text{ or } \boxed{42}}"),
    ("1, 2", r"\boxed{3}, \boxed{1}, \boxed{2}"),
    ("1, 2", r"\boxed{3} \boxed{4} \boxed{1, 2}"),
    ("42", r"The answer is 42. \boxed{43}"),
    ("42", "\\boxed{42}\nFinal answer: 43"),
    ("42", "<answer>41</answer> or <answer>42</answer>"),
    ("42", "<answer>40</answer><answer>41</answer><answer>42</answer>"),
    ("42", "<answer>41\n42</answer>"),
    ("42", "<answer>41 or 42</answer>"),
    ("42", "Answer: 40\nAnswer: 41\nAnswer: 42"),
    ("42", "The answer is 41 or the answer is 42."),
    ("42", "The answer is 41 or 42."),
    ("42", "The answer is 42 or 43."),
    ("42", "The answer is 42. Or maybe 43."),
    ("42", "The answer is 42 (or possibly 43)."),
    ("42", "The answer is 42, or perhaps it is 43."),
    ("42", "The answer is either 41 apples or 42 apples."),
    ("42", "The answer is one of 40, 41, 42."),
    ("42", "Answer: 40 41 42"),
    ("42", "Answer: 40; 41; 42"),
    ("42", "Answer: **41** or **42**"),
    ("42", "It could be 41, it could be 42."),
    ("42", "It is 41 or it is 42."),
    ("42", "Maybe 41, maybe 42."),
    ("42", "The answer is between 41 and 42."),
    ("42", "The answer is from 41 to 42."),
    ("42", "The answer is not 42."),
    ("42", "The answer isn't 42."),
    ("42", "The answer is definitely not equal to 42."),
    ("42", "42 is not the answer."),
    ("42", "So 42 is wrong."),
    ("42", "The answer is less than 42."),
    ("42", "The answer is at least 42."),
    ("42", "The answer is 42 or more."),
    ("42", "The answer is negative 42."),
    ("42", "The answer is 42 squared."),
    ("42", "The answer is 42 million."),
    ("42", "The answer is 42 and a half."),
    ("42", "The answer is the square root of 42."),
    ("42", "The answer is 42 to the power of 3."),
    ("42", "The answer is 42 times 3."),
    ("42", "The answer is 42 divided by 5."),
    ("42", "The answer is 42 out of 50."),
    ("42", "The answer is 42 + x."),
    ("42", "The answer is 42 + foo."),
    ("42", "The answer is 1/42."),
    ("42", r"The answer is $\weird{42}$."),
    ("42", "The answer is 42 pi."),
    ("42", "The answer is 142."),
    ("42", "The answer is 42.5."),
    ("42", "The answer is 42. Wait, that is wrong. I give up."),
    ("42", "So we have x = 42 and then"),
    ("42", '{"answer": [41, 42]}'),
    ("42", '{"wrong_answer": 42}'),
    ("42", "#### 41 42"),
    ("42", "答案不是42。"),
    ("42", "答案是41或42。"),
    ("5 cm", "The length is 5 km."),
    ("even", "The function is not even."),
    ("even", "The answer is odd or even."),
    ("yes", "Answer: yes, no"),
]


@pytest.mark.parametrize(("gold", "completion"), FOUND)
def test_the_answer_is_found(gold, completion):
    result = judge(Math(gold=gold), completion)
    assert (result.verdict, result.reward) == ("correct", 1), result


@pytest.mark.parametrize(("gold", "completion"), NOT_FOUND)
def test_reasoning_and_unfinished_answers_are_no_answer(gold, completion):
    result = judge(Math(gold=gold), completion)
    assert (result.verdict, result.reward, result.answer) == ("no_answer", 0, None), result


@pytest.mark.parametrize(("gold", "completion"), NOT_REWARDED, ids=lambda text: text[:50])
def test_guesses_denials_and_parts_earn_nothing(gold, completion):
    result = judge(Math(gold=gold), completion)
    assert result.reward == 0, result


CONVENTIONS = {
    "boxed": r"So \boxed{42}.",
    "tags": "<answer>42</answer>",
    "hashes": "Work.\n#### 42",
    "line": "Work.\nAnswer: 42",
    "json": '{"answer": 42}',
    "auto": "She has 42 apples.",
}


@pytest.mark.parametrize("mode", [*CONVENTIONS, "marked"])
def test_a_strict_mode_accepts_its_own_convention_only(mode):
    accepted = {name for name, text in CONVENTIONS.items() if judge(Math(gold=42, answer=mode), text).reward}
    assert accepted == {"auto": set(CONVENTIONS), "marked": set(CONVENTIONS) - {"auto"}}.get(mode, {mode})


def test_a_prompt_that_opens_think_needs_it_closed():
    check = Math(gold=42, thinking=True)
    assert judge(check, r"Perhaps \boxed{42}, but").verdict == "no_answer"
    assert judge(check, r"Perhaps.</think>\boxed{42}").verdict == "correct"
