"""The tasks whose grading differs from the library's: what is right besides the gold, and what only looks right."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq import Puzzle, Verdict
from workers.judges import judge

_SUDOKU = {
    "puzzle": [[2, 0, 0, 3], [0, 0, 1, 0], [1, 0, 3, 0], [3, 0, 2, 1]],
    "solution": [[2, 1, 4, 3], [4, 3, 1, 2], [1, 2, 3, 4], [3, 4, 2, 1]],
}
_BOXES = {"initial_state": {"0.5_0.5": ["box_red", "target_red", "box_blue"], "0.5_1.5": ["target_blue"]}}
_RED = {"Agent[0.5, 0.5]": "move(box_red, target_red)"}
_BLUE = [{"Agent[0.5, 0.5]": "move(box_blue, square[0.5, 1.5])"}, {"Agent[0.5, 1.5]": "move(box_blue, target_blue)"}]
_HANOI = {"num_disks": 1, "num_pegs": 3, "start_peg": 1, "target_peg": 3, "solution_length": 1}
_MOVE = "Move disk 1 from Peg {} to Peg {}".format

# The task, its gold and metadata, and the reward of each answer.
CASES = [
    ("leg_counting", "1200", {}, {"1,200": 1, "1200.0": 1, "12,00": 0, "12000": 0, "1200 or 8": 0, "-1200": 0}),
    ("simple_equations", "92", {}, {"r = 92": 1, "r = 920": 0}),
    ("base_conversion", "1000", {}, {"1e3": 0, "1000": 1}),
    ("game_of_life_halting", "False", {}, {"false": 1, "True": 0, "zzz": 0}),
    ("game_of_life", "[[0,1]]", {}, {"[[0, 1]]": 1, "[[0,1],[1,0]]": 0, "[[0,0]]": 0, "[[false,true]]": 0}),
    ("rearc", "1 2\n3 4", {"output": [[1, 2], [3, 4]]}, {"1 2  \n3 4": 1, "1 2 3 4": 0, "1 2\n3 5": 0}),
    ("ab", "", {}, {"": 1, "A#": 0}),
    ("figlet_font", "DECLINATIONS", {}, {"D e c l i n a t i o n s": 1, "DECLINATION": 0}),
    ("spell_backward", "ainomma", {}, {"ainommaa": 0, "ainommb": 0}),
    ("word_sorting", "a, b", {}, {"a,b": 1, "a, b, c": 0, "a, c": 0}),
    ("gsm_symbolic", "5000", {}, {"$5,000": 1, "-5000": 0, "5000 or 6": 0}),
    ("bitwise_arithmetic", "-0x1f", {}, {"-0x1F": 1, "0x1f": 0}),
    ("complex_arithmetic", "-3.0 - 3.0i", {"result": [-3, -3]}, {"-3-3i": 1, "nan": 0, "-3-2.9i": 0}),
    ("coin_flip", "3.051757812e-05", {}, {"1/32768": 1, "0.0000305": 1, "0": 0, "3": 0}),
    ("coin_flip", "0.3125", {}, {"5/16": 1, "0.3": 0, "0.3126": 0}),
    ("decimal_arithmetic", "8.909", {"decimal_places": 3}, {"8.90900": 1, "8.910": 0}),
    ("decimal_arithmetic", "8.90912", {"decimal_places": 5}, {"8.909": 0}),
    ("number_format", "5.553000003", {}, {"5.553e+00": 1, "5.556": 0}),
    ("number_sorting", "['-1.5', '2.0']", {}, {"[-1.5, 2]": 1, "['-1', '2.5']": 0, "['nan', 'nan']": 0}),
    ("fraction_simplification", r"$\frac{1}{2}$", {}, {"1 / 2": 1, "2/4": 0, r"\frac{1}{2} or \frac{1}{3}": 0}),
    ("polynomial_equations", "-0.933, 0.0", {}, {"0, -0.9330": 1, "0": 0, "x, 0, -0.933": 0, "0, -0.9331": 0}),
    ("pool_matrix", "3.12 9.0", {"solution": [[3.125, 9]]}, {"3.13 9": 1, "3.12 9.05": 0, "3.12\n9": 0}),
    ("advanced_geometry", "46.25°", {"angle_ABC_degrees": 46.24536}, {"46.245°": 1, "46.24": 0}),
    ("advanced_geometry", "(1.000, 0.980)", {}, {"(1, 0.98)": 1, "(1, 0.98), (2, 2)": 0}),
    ("time_intervals", "2 days, 01:04:00", {}, {"2 days, 1:04": 1, "2 days, 01:04:01": 0, "2 days": 0}),
    ("time_intervals", "46 days", {}, {"46": 1, "46 or 47": 0, "47 days": 0}),
    ("codeio", "[1, true]", {}, {"[1.0,true]": 1, "[1, 1]": 0}),
    ("prime_factorization", "2 × 2 × 3", {}, {"3×2×2": 1, "12": 0, "4 × 3": 0, "zzz": 0}),
    (
        "knights_knaves",
        "Al is a hero, and Bo is a villain.",
        {},
        {"Bo is a villain and Al is a hero": 1, "Al is a hero villain, Bo is a villain": 0, "Al hero, Bo hero": 0},
    ),
    (
        "letter_jumble",
        "a cat sat down",
        {"scrambled_words": ["a", "tca", "ast", "down"]},
        {"A cat sat down": 1, "a cat ast down": 0.5, "a tca ast down": 0, "a cat sat down here": 0},
    ),
    (
        "puzzle24",
        "5 + 5 + 10 + 4",
        {"numbers": [5, 5, 10, 4]},
        {"(10 + 4) + (5+5)": 1, "4*6*1*1": 0, "5 + 5 + 10 + 4 + 0": 0, "10/(5-5)*4": 0},
    ),
    ("puzzle24", None, {"numbers": [3, 3, 8, 8]}, {"8/(3-8/3)": 1, "8*3+3/8": 0, "8*3+3//8": 0}),
    ("puzzle24", None, {"numbers": [12, 13, 13, 12]}, {"12+12+13-13": 1}),
    ("countdown", None, {"numbers": [2, 3, 1], "target": 9}, {"3*(2+1)": 1, "3**2*1": 0, "(2+1)(3)": 0}),
    (
        "polynomial_multiplication",
        "x**2 - 1",
        {},
        {"-1 + x*x": 1, "(x - 1)*(x + 1)": 0, "expand((x - 1)*(x + 1))": 0, "((9**999)**999)**999": 0},
    ),
    (
        "intermediate_integration",
        "sin(x)**2 + C",
        {"integrand": "2*sin(x)*cos(x)", "variable": "x"},
        {
            "-0.5*cos(2*x) + 3": 1,
            "sin(x)**2 + x/10**12": 0,
            "Integral(2*sin(x)*cos(x), x)": 0,
            "integrate(2*sin(x)*cos(x), x)": 0,
            "sin(x)**2 + cos(y)": 0,
        },
    ),
    (
        "propositional_logic",
        None,
        {"premises": ["P", "(P → Q)"], "variables": ["P", "Q"]},
        {"P ∧ Q": 1, "Q": 0.25, "P": 0, "P ∨ ¬P": 0, "¬Q": 0, "Q ∨ zzz": 0},
    ),
    (
        "propositional_logic",
        None,
        {"premises": ["(P → Q)", "(Q → R)", "¬S"], "variables": ["P", "Q", "R", "S"]},
        {"P → R": 1, "¬S ∧ (P → R)": 1, "P → Q": 0, "¬P ∨ Q": 0, "¬S ∧ ¬S": 0, "¬S ∨ P": 0, "(P → R) ∨ S": 0},
    ),
    (
        "propositional_logic",
        None,
        {"premises": ["P", "(P → Q)"], "variables": ["P", "Q"], "example_answer": "(Q ∨ P)"},
        {"(Q ∨ P)": 1, "P ∨ Q": 0, "P ∧ (P → Q)": 0},
    ),
    (
        "propositional_logic",
        None,
        {"premises": ["(P → Q)", "(Q → P)", "(R ∨ S)", "¬S"], "variables": ["P", "Q", "R", "S"]},
        {"P ↔ Q": 1, "R ∧ ¬S": 1, "¬(¬((P → Q) ∧ (Q → P)))": 0, "¬(S ∨ (P ∧ ¬Q))": 0},
    ),
    ("tsumego", "B3", {"board": ["O.X", "X.X", "X.O"]}, {"b3": 1, "B1": 1, "B2": 0, "B3 or B2": 0}),
    (
        "cryptarithm",
        "A=1,B=2",
        {"words_letters": ["A", "A"], "result_letters": "B"},
        {"A=2, B=4": 1, "A=3,A=1,B=2": 0, "A=1,B=3": 0},
    ),
    (
        "graph_color",
        "None",
        {"puzzle": {"vertices": [0, 1], "edges": [[0, 1]], "color_options": [1, 2]}},
        {'{"0": 2, "1": 1}': 1, '{"0": 1, "1": 1}': 0, '{"0": 1, "1": 1, "1": 2}': 0},
    ),
    (
        "mini_sudoku",
        None,
        _SUDOKU,
        {
            "2 1 4 3\n4 3 1 2\n\n1 2 3 4\n3 4 2 1": 1,
            "2 1 4 3\n4 3 1 2\n1 2 3 4\n3 3 2 1": 0.75,
            "2 1 1 3\n1 1 1 1\n1 1 3 1\n3 1 2 1": 0,
            "1 1 4 3\n4 3 1 2\n1 2 3 4\n3 4 2 1": 0,
        },
    ),
    (
        "survo",
        "1 2 3\n2 1 3\n3 3 6",
        {"puzzle": [[0, 0, 3], [0, 0, 3], [3, 3, 6]], "candidate_numbers": [1, 1, 2, 2]},
        {"2 1 3\n1 2 3\n3 3 6": 1, "3 0 3\n0 3 3\n3 3 6": 0, "1 2 3\n1 2 3\n3 3 6": 0},
    ),
    (
        "rush_hour",
        None,
        {"board_config": "oooooooooBooAAoBoooooooooooooooooooo"},
        {"B-1 A+4": 1, "B+2, A+6": 1, "A+4 B-1 A+4": 0, "B-1 A+3": 0, "B-1 A+4 A+4 A+4": 0, "Z+1": 0},
    ),
    ("boxnet", "", _BOXES, {json.dumps([_RED, *_BLUE]): 1, json.dumps([_RED]): 0.5, "[]": 0, "[1]": 0}),
    ("tower_of_hanoi", _MOVE(1, 3), _HANOI, {f"{_MOVE(1, 2)}\n{_MOVE(2, 3)}": 0.5, _MOVE(1, 2): 0}),
    ("shortest_path", "right down", {"matrix": [["*", "O"], ["O", "#"]]}, {"down right": 1, "down up right down": 0.5}),
    (
        "word_ladder",
        "CAT,COT,COG",
        {"start_word": "CAT", "end_word": "COG"},
        {"CAT,CAZ,COZ,COG": 0, "cat, cot, cog": 1},
    ),
    ("rubiks_cube", None, {"cube_size": 2, "scramble_moves": "R U"}, {"U' R'": 1, "U3 R3": 1, "R": 0, "R99999999": 0}),
]


@pytest.mark.parametrize(("task", "gold", "metadata", "rewards"), CASES, ids=[case[0] for case in CASES])
def test_rewards(task, gold, metadata, rewards):
    check = Puzzle(task=task, gold=gold, metadata=metadata)
    results = {answer: judge(check, f"<answer>{answer}</answer>") for answer in rewards}
    assert {answer: result.reward for answer, result in results.items()} == pytest.approx(rewards)
    verdicts = {0: Verdict.WRONG, 1: Verdict.CORRECT}
    assert [result.verdict for result in results.values()] == [
        verdicts.get(r, Verdict.PARTIAL) for r in rewards.values()
    ]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(CASES), st.data())
def test_no_text_makes_grading_fail(case, data):
    task, gold, metadata, rewards = case
    pieces = st.sampled_from([*rewards, *"()[]{},\n\"'\\\0\ud800*/-.e09", "</answer>", "<answer>", "\\boxed{"])
    answer = "".join(data.draw(st.lists(pieces | st.text(max_size=3), max_size=6)))
    result = judge(Puzzle(task=task, gold=gold, metadata=metadata), f"<answer>{answer}</answer>")
    assert 0 <= result.reward <= 1
    assert result.verdict is not Verdict.RUNTIME_ERROR
