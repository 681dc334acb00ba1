from fractions import Fraction

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rewardq import Choice, Math
from workers.grading import Deferred
from workers.judges import judge

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
FRAMES = [
    r"So \boxed{%s}.",
    r"<think>\boxed{-1}</think><answer>%s</answer>",
    "Work.\nAnswer: $%s$",
    "Work.\n#### %s",
    r"Hence the result is \(%s\).",
]


def reward(gold, answer, frame=FRAMES[0]):
    return judge(Math(gold=gold), frame % answer).reward


@st.composite
def rational(draw, value):
    top, bottom = value.numerator, value.denominator
    sign, scale = "-" * (top < 0), draw(st.integers(1, 9))
    forms = [
        rf"\frac{{{top}}}{{{bottom}}}",
        f"{top * scale}/{bottom * scale}",
        rf"{sign}\dfrac{{{abs(top)}}}{{{bottom}}}",
    ]
    if bottom == 1:
        forms += [str(top), f"{top:,}", f"{top}.00", f"{top:,}".replace(",", "{,}"), f"{top * 10}e-1"]
    elif abs(value) > 1:
        forms.append(rf"{sign}{abs(top) // bottom}\frac{{{abs(top) % bottom}}}{{{bottom}}}")
    if 999 * 10 % bottom == 0:
        whole, rest = divmod(abs(value) * 10, 1)
        forms.append(rf"{sign}{whole // 10}.{whole % 10}\overline{{{int(rest * 999):03}}}")
    return draw(st.sampled_from(forms)).replace("-", draw(st.sampled_from("-−")), top < 0)


VALUES = st.builds(
    Fraction, st.integers(-(10**30), 10**30) | st.integers(-99, 99), st.sampled_from([1, 1, 2, 3, 7, 30, 111])
)


@seeded
@given(VALUES, st.integers(0, 80), st.sampled_from(FRAMES), st.data())
def test_a_rational_equals_itself_however_written_and_no_neighbour(value, closeness, frame, data):
    gold = data.draw(rational(value))
    assert reward(gold, data.draw(rational(value)), frame) == 1
    neighbour = value + Fraction(1, 10**closeness)
    # A decimal gold may be rounded, and so has neighbours that match.
    assert "e" in gold or reward(gold, data.draw(rational(neighbour)), frame) == 0


# Every expression is positive for positive variables, so that each operation is defined.
EXPRESSIONS = st.recursive(
    st.integers(1, 30).map(str) | st.sampled_from(["x", "y", "pi"]),
    lambda inner: (
        st.tuples(st.sampled_from(["add", "mul", "div"]), inner, inner)
        | st.tuples(st.just("pow"), inner, st.sampled_from([-2, -1, 2, 3]))
        | st.tuples(st.sampled_from(["sqrt", "atan"]), inner)
    ),
    max_leaves=6,
)
STYLES = [
    {"pi": r"\pi ", "add": r"\left({0} + {1}\right)", "mul": r"({0} \cdot {1})", "div": r"{{\frac{{{0}}}{{{1}}}}}",
     "pow": "({0})^{{{1}}}", "sqrt": r"\sqrt{{{0}}}", "atan": r"\arctan({0})"},
    {"pi": "pi", "add": "({1} + {0})", "mul": "({1}*{0})", "div": "(({0})/({1}))",
     "pow": "({0})**({1})", "sqrt": "sqrt({0})", "atan": "atan({0})"},
    {"pi": "π", "add": "({0} − (−{1}))", "mul": "({0}×{1})", "div": "(({0})÷({1}))",
     "pow": "({0}){2}", "sqrt": "(√({0}))", "atan": "tan⁻¹({0})"},
]  # fmt: skip


def written(tree, style):
    if isinstance(tree, str):
        return style.get(tree, tree)
    op, *args = tree
    if op == "pow":
        return style[op].format(written(args[0], style), args[1], str(args[1]).translate(SUPERSCRIPTS))
    return style[op].format(*(written(arg, style) for arg in args))


@seeded
@given(EXPRESSIONS, st.permutations(STYLES), st.integers(0, 60))
def test_an_expression_equals_itself_in_any_notation_and_not_once_perturbed(tree, styles, closeness):
    gold, answer = written(tree, styles[0]), written(tree, styles[1])
    assert reward(gold, answer) == 1
    assert reward(gold, f"{answer} + 10^{{-{closeness}}}") == 0
    assert reward(gold, f"-({answer})") == 0


@seeded
@given(st.lists(st.integers(-99, 99), min_size=3, max_size=6, unique=True), st.data())
def test_order_counts_in_a_tuple_but_not_in_a_list(values, data):
    shuffled = data.draw(st.permutations(values))
    gold, answer = (", ".join(map(str, each)) for each in (values, shuffled))
    assert reward(gold, answer) == 1
    assert reward(f"({gold})", f"({answer})") == (values == shuffled)
    assert reward(gold, f"{answer}, 100") == reward(gold, answer.partition(", ")[2]) == 0


@seeded
@given(st.integers(-99, 99), st.integers(1, 99), st.tuples(*[st.booleans()] * 4))
def test_an_inequality_equals_its_interval_only(low, width, closed):
    gold = f"{'(['[closed[0]]}{low}, {low + width}{')]'[closed[1]]}"
    answer = f"{low} {'<≤'[closed[2]]} x {'<≤'[closed[3]]} {low + width}"
    assert reward(gold, answer) == reward(answer, gold) == (closed[:2] == closed[2:])


PIECES = r"""
0 1 2 12 0.5 1,000 1e5 99999999999 . , ; : x y n e i C f( \pi \infty + - * / ^ _ ! % | ( ) [ ] { } \{ \} = < >
\le \ne \in \approx \pm \mp \cup \setminus \frac \sqrt \binom \log \log_ \sin \tan^{-1} \max \gcd \lfloor
\rfloor \overline \dot \ldots \sum_{k=1}^ \prod_{k=1}^ \int \int_0^ dx \lim_{x\to \begin{pmatrix} \end{pmatrix}
\begin{cases} \end{cases} & \\ ^\circ \bmod \pmod \text{ \text{cm} \mathbb{R} \emptyset or and not is per 4:30
pm (A) ² ½ √ ① 或 万 ' $ ** \boxed{ <answer> </answer> </think> #### Answer: "answer":
\text{km} \text{C} \mu \Omega \$ \text{for} C_ cents maybe Ответ: <|begin_of_box|>
""".split()  # noqa: SIM905
NOISE = st.lists(st.sampled_from([*PIECES, " ", "\n"]) | st.characters(), max_size=12).map("".join)


@settings(seeded, max_examples=600)
@given(NOISE, NOISE, st.sampled_from([*FRAMES, "%s"]), st.booleans())
def test_no_text_breaks_the_checker(gold, answer, frame, strict):
    options = {"simplified": strict, "tolerance": 0.01 if strict else None}
    for check in (Math(gold=gold, question=answer, **options), Choice(gold="A", question=gold)):
        result = judge(check, frame % answer)
        assert isinstance(result, Deferred) or (
            result.verdict in ("correct", "wrong", "no_answer", "bad_check") and result.detail
        )
