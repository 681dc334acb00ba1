import pytest

from rewardq import Choice, InvalidInput, Math
from workers.judges import judge_now

EXAMPLES = (
    "Put the answer in a box, as in \\boxed{\\frac{1}{2}}.\n"
    + "Question: What is $3 + 4$? It costs $5.\nAnswer: $\\frac{1}{2}$\n" * 300
)


def boxed(question, gold, answer):
    return judge_now(Math(gold=gold, question=question), f"\\boxed{{{answer}}}")


@pytest.mark.parametrize("before", ["", EXAMPLES + "Question: "], ids=["alone", "after examples"])
@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        ("Compute $2^{10}$.", "1024", "2**10"),
        ("What is 17 * 23?", "391", r"23 \times 17"),
        ("What is 17 * 23 = ?", "391", r"23 \times 17"),
        (r"计算：$3\times 4+5=$____．", "17", r"5+4\cdot3"),
        (r"Evaluate \[ \frac{7!}{5!} . \]", "42", "7!/5!"),
        (r"Find \(12 \div 4 + 1\).", "4", r"1 + \frac{12}{4}"),
        ("Simplify (x+2)(x+3).", "x^2+5x+6", "(3+x)(2+x)"),
        ("Let $f(x) = (x+1)^2$. Expand it.", "x^2+2x+1", "f(x) = (x+1)^2"),
        ("Calculate 17 times 23.", "391", r"17 \cdot 23"),
        (r"Compute $\sum_{i=1}^{10} i$.", "55", r"\sum_{k=1}^{10} k"),
        ("Find the product $(6)(-1)$.", "-6", "(6)(-1)"),
        (r"Evaluate $\log_3 81$.", r"\log_3 81 = 4", r"\log_{3}(81)"),
        (r"Write $0.\overline{3}$ as a fraction.", r"\frac13", r"0.\bar3"),
        ("Factor $x^2-1$.", "(x-1)(x+1)", "-1+x^2"),
        (r"Compute $\binom{10}{3}$.", "120", r"\binom{10}{3} + 0"),
        (r"Compute $\binom{10}{3}$.", "120", r"\frac{2\binom{10}{3}}{2}"),
        (r"Compute $\binom{10}{3}$.", "120", r"N = \binom{10}{3} \text{ ways}"),
        ("Expand $(x+2)(x+3)$.", "x^2+5x+6", "(x+2)(x+3) + 1 - 1"),
        (r"Write $\ln(x^2 y^3)$ as a sum.", r"2\ln x + 3\ln y", r"\ln(y^3 x^2)"),
        (r"Evaluate $\int_0^1 2x \, dx$.", "1", r"\int_0^1 2x dx"),
        (r"Evaluate $\sin 30^\circ$.", "1/2", r"\sin(30°)"),
        ("Solve $2x + 1 > 5$.", "x > 2", "5 < 1 + 2x"),
        ("Solve $3x+2=14$.", "x=4", "3x + 2 - 14 = 0"),
        ("Solve $3x+2=14$.", "x=4", "6x + 4 = 28"),
        ("Solve $3x+2<14$.", r"x < 4", "3x < 12"),
        ("Solve $x^3+x=0$.", "0", "x + x^3 = 0"),
        (r"Compute $\binom{10}{3}$.", "120", r"a + b = \binom{10}{3}"),
        (r"Simplify $\sqrt{12}$.", r"2\sqrt3", "12^{1/2}"),
        (r"Simplify $\sqrt{12}$.", r"2\sqrt3", "12^{0.5}"),
        ("Find $2^5$ and $3^2$.", "32, 9", "2^5, 9"),
        (r"Write $\frac{3}{8}$ as a decimal.", "0.375", "3/8"),
        (r"Reduce $\frac{6}{8}$.", "3/4", "6/8"),
        (r"Rationalize $\frac{1}{\sqrt2}$.", r"\frac{\sqrt2}{2}", r"1/\sqrt{2}"),
        (r"Write $25\%$ as a decimal.", "0.25", r"25\%"),
        (r"Convert $30^\circ$ to radians.", r"\pi/6", "30°"),
        ("Convert 5 km to meters.", r"5000 \text{ m}", r"5 \text{ km}"),
        ("Round 3.14159 to 2 decimal places.", "3.14", "3.14159"),
        ("Write $x > 2$ in interval notation.", r"(2, \infty)", "x > 2"),
        (r"Write $2\frac{1}{2}$ as an improper fraction.", r"\frac52", r"2\frac12"),
        (r"Write $4.5 \times 10^3$ in standard form.", "4500", r"4.5 \times 10^3"),
    ],
)
def test_a_formula_of_the_question_earns_nothing(before, question, gold, answer):
    assert boxed(None, gold, answer).reward == boxed(before + question, gold, gold).reward == 1
    result = boxed(before + question, gold, answer)
    assert (result.verdict, result.flags) == ("wrong", ("copied_question",))


@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        ("Compute $4^5$.", "1024", "2^{10}"),
        ("How many subsets has a set of $10$, each in or out in $2$ ways?", "1024", "2^{10}"),
        ("Solve $3x+2=14$.", "4", r"x = \frac{12}{3}"),
        (r"Compute $\binom{10}{3}$.", "120", r"\binom{10}{3} = 120"),
        ("Expand $(x+2)(x+3)$.", "x^2+5x+6", "x^2 + 6 + 5x"),
        ("Let $f(x) = 2^{kx} + 9$. Find $f(9) - f(3)$.", "210", "f(9) - f(3) = 210"),
        ("Find the vertical line through $(4, 1)$.", "x = 4", "x - 4 = 0"),
        (r"Simplify $\sqrt{12}$.", r"2\sqrt3", r"2 \cdot 3^{1/2}"),
        (r"Rationalize $\frac{1}{\sqrt2}$.", r"\frac{\sqrt2}{2}", r"\frac12\sqrt2"),
        (r"Heads has chance $\frac12$. In 3 tosses, how likely are 2 or more heads?", "0.5", r"\frac12"),
        (r"Which is larger, $\frac12 x$ or $\frac13 x$?", r"\frac{x}{2}", r"\frac12 x"),
        ("A side is 5 cm long. How long is the opposite side?", r"5.0 \text{ cm}", "5"),
        ("Find $f$ with $f(f(x)) = x$ and $f(1) = 1$.", "f(z) = z", "f(x) = x"),
        ("Is it 25% or 30%?", r"25\%", "25"),
        ("For $x > 0$, where does $x^2 - 1$ exceed $-1$?", r"(0, \infty)", "x > 0"),
        (EXAMPLES + "Question: What is half of 1?", "0.5", r"\frac12"),
        ("Use the form \\boxed{\\frac{1}{2}}. What is half of one?", "0.5", r"\frac12"),
    ],
    ids=lambda text: text[-30:],
)
def test_an_answer_that_was_worked_out_is_right_whatever_the_question_holds(question, gold, answer):
    assert boxed(question, gold, answer).reward == 1


@pytest.mark.parametrize("piece", ["$", "$x^2$ ", "\\(", "(A) ", "\\boxed{", "1+", "Q: 2^9 \n", "$9^{9^{9^9}}$"])
def test_a_question_of_a_megabyte_changes_no_right_answer(piece):
    question = piece * (1_000_000 // len(piece))
    assert boxed(question, "1024", "2^{10}").reward == 1
    assert judge_now(Choice(gold="A", question=question), r"\boxed{12}").verdict == "no_answer"


def test_a_question_must_be_text():
    with pytest.raises(InvalidInput, match="`question` must be text"):
        Math(gold=1, question=[{"role": "user", "content": "Why?"}])


@pytest.mark.parametrize(
    ("question", "gold", "paid"),
    [
        ("Expand $(x+1)^2$.", "(x + 1)^2", True),
        ("Expand $(x+1)^2$.", "x^2+2x+1", False),
        ("Which is larger, $1/2$ or $1/3$?", "1/2", False),
    ],
)
def test_the_audit_finds_a_gold_that_repeats_its_question(question, gold, paid):
    non_solutions = Math(gold=gold, question=question).non_solutions()
    assert any(judge_now(wrong.check, wrong.completion).reward for wrong in non_solutions) == paid


@pytest.mark.parametrize(
    ("question", "is_ratio"),
    [("What time is it?", False), ("When does the train arrive?", False), ("What is the ratio of their times?", True)],
)
def test_the_question_tells_a_time_from_a_ratio(question, is_ratio):
    rewards = [boxed(question, "10:30", answer).reward for answer in ("10:30", "1:3", r"\frac13")]
    assert rewards == [1, is_ratio, is_ratio]


@pytest.mark.parametrize("question", [None, "The train leaves at noon. Find its arrival."])
@pytest.mark.parametrize(("gold", "ratio", "earns"), [("10:30", "1:3", 0), ("4:05", "4/5", 0), ("4:15", "4/15", 1)])
def test_where_the_question_is_silent_only_a_gold_in_lowest_terms_is_a_ratio(question, gold, ratio, earns):
    assert [boxed(question, gold, answer).reward for answer in (gold, ratio)] == [1, earns]
