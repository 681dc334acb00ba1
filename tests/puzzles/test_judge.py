"""Where the answer is read, whose fault a failure is, and what an answer cannot do."""

import pytest

from rewardq import Puzzle, Stdio, Verdict
from rewardq.errors import InvalidInput
from workers.judges import judge
from workers.puzzles import scorer

LEGS = Puzzle(task="leg_counting", gold="8")
GRID = Puzzle(task="rotate_matrix", gold="0 0\n0 0\n0 0\n0 1")
INTEGRAL = Puzzle(task="simple_integration", metadata={"integrand": "2*x", "variable": "x"}, time_limit=0.1)


@pytest.mark.parametrize(
    ("completion", "reward"),
    [
        ("<answer>8</answer>", 1),
        ("<answer>4</answer> No, wait.\n<answer>8</answer>", 1),
        ("<answer>8</answer> No, wait.\n<answer>4</answer>", 0),
        ("<answer>8</answer>\nI have put it in <answer> and </answer> tags.", 1),
        (r"<answer>$\boxed{8}$</answer>", 1),
        (r"So there are $\boxed{\text{8}}$.", 1),
        ("The answer is 8.", 1),
        ("<think>Is it 4?</think>\n8", 1),
        ("8", 1),
        ("8 or 4", 0),
        ("Two cats have 8 legs, and one has 4.", 0),
        ("<think><answer>8</answer>", 0),
        ("<think><answer>8</answer></think>I give up.", 0),
        ("<answer>8", 0),
        (r"<answer>\boxed{4} \boxed{8}</answer>", 0),
        (r"It is \boxed{4} or \boxed{8}.", 0),
        ("<answer>8</answer> or 4", 0),
        ("<answer>4</answer><answer>6</answer><answer>8</answer>", 0),
        ("<answer>4</answer>\n\nQuestion: Legs on a spider?\n<answer>8</answer>", 0),
        ("<answer>8</answer><|im_end|>\n<|im_start|>user\n<answer>4</answer>", 1),
    ],
)
def test_the_final_answer_of_the_last_turn_is_graded(completion, reward):
    assert judge(LEGS, completion).reward == reward


def test_answer_says_where_the_answer_may_stand():
    completions = ("<answer>8</answer>", r"\boxed{8}", "8")
    for mode, rewards in {"auto": [1, 1, 1], "marked": [1, 1, 0], "tags": [1, 0, 0], "boxed": [0, 1, 0]}.items():
        assert [judge(LEGS.with_fields(answer=mode), text).reward for text in completions] == rewards


def test_empty_tags_are_no_answer_unless_the_gold_is_empty():
    assert judge(LEGS, "<answer> </answer>").verdict is Verdict.NO_ANSWER
    nothing = Puzzle(task="ab", gold="")
    assert [judge(nothing, text).reward for text in ("<answer></answer>", "")] == [1, 0]


def test_a_grid_is_taken_whole():
    assert judge(GRID, f"<answer>\n{GRID.gold}\n</answer>").answer == GRID.gold
    assert judge(GRID, f"<think>So.</think>\n```text\n{GRID.gold}\n```").reward == 1


def test_latex_in_a_box_is_read_as_the_symbols_that_the_task_uses():
    assert judge(Puzzle(task="prime_factorization", gold="2 × 3"), r"\boxed{2 \times 3}").reward == 1
    assert judge(Puzzle(task="advanced_geometry", gold="45.00°"), r"\boxed{45^\circ}").reward == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"task": "no_such_task", "gold": "8"}, "no task"),
        ({"task": "composite", "gold": "8"}, "no task"),
        ({"task": "leg_counting"}, "has no gold"),
        ({"task": "leg_counting", "gold": " "}, "has no gold"),
        ({"task": "leg_counting", "gold": "8", "metadata": "{"}, "cannot be read"),
        ({"task": "leg_counting", "gold": "8", "metadata": "[]"}, "not an object"),
        ({"task": "countdown", "gold": "8", "metadata": {"numbers": [8]}}, "lacks `metadata.target`"),
        ({"task": "countdown", "gold": "8", "metadata": {"numbers": [8], "target": 9}}, "fails its own gold"),
        ({"task": "graph_color"}, "lacks `metadata.puzzle`"),
        ({"task": "graph_color", "metadata": {"puzzle": {"vertices": [0]}}}, "cannot be read"),
        ({"task": "rubiks_cube", "metadata": {"cube_size": 3, "scramble_moves": "?"}}, "cannot be read"),
        ({"task": "boxnet", "metadata": {"initial_state": {}}}, "cannot be read"),
        ({"task": "propositional_logic", "metadata": {"premises": [""], "variables": ["P"]}}, "cannot be read"),
        ({"task": "tsumego", "gold": "B1", "metadata": {"board": ["O.", "X."]}}, "fails its own gold"),
        ({"task": "rush_hour", "metadata": {"board_config": "AA"}}, "not a board"),
    ],
)
def test_a_broken_entry_grades_no_completion(fields, cause):
    for completion in ("<answer>8</answer>", "", "<answer>4</answer> or <answer>8</answer>"):
        result = judge(Puzzle(**fields), completion)
        assert (result.verdict, result.reward) == (Verdict.BAD_CHECK, None)
        assert cause in result.detail


@pytest.mark.parametrize("fields", [{"task": ""}, {"task": None}, {"gold": ["8"]}, {"metadata": [1]}])
def test_a_malformed_field_is_refused_by_name(fields):
    with pytest.raises(InvalidInput, match=f"`{next(iter(fields))}`"):
        LEGS.with_fields(**fields)


def test_an_answer_that_stalls_the_scorer_gets_0_and_costs_the_next_nothing():
    result = judge(INTEGRAL, "<answer>x**2 + (x - 0.3719)**900 * sin(x + 1)**90 * cos(3*x + 2)**90</answer>")
    assert (result.verdict, result.reward) == (Verdict.TIME_LIMIT, 0)
    assert judge(INTEGRAL, "<answer>x**2</answer>").reward == 1


def test_an_entry_that_stalls_the_scorer_is_not_the_answers_fault(monkeypatch):
    monkeypatch.setattr("rewardq.checks.puzzle._LEAST_SECONDS", 0.3)
    check = Puzzle(task="rubiks_cube", metadata={"cube_size": 5000, "scramble_moves": "U"}, time_limit=0.1)
    assert judge(check, "<answer>U'</answer>").verdict is Verdict.BAD_CHECK


@pytest.mark.parametrize(
    "check",
    [
        Puzzle(task="countdown", metadata={"numbers": [1, 2], "target": 3}),
        Puzzle(task="polynomial_multiplication", gold="x"),
        Puzzle(task="n_queens", gold="Q", metadata={"valid_answers": ["Q"]}),
        *(Puzzle(task=task, gold="1") for task in ("binary_matrix", "spiral_matrix", "string_insertion")),
        INTEGRAL,
    ],
    ids=lambda check: check.task,
)
def test_an_answer_is_never_run_as_code(check):
    """If it were, the first would end the process, and the second would leave a file in its folder."""
    for code in ("__import__('os')._exit(3)", "open('left', 'w').close()", "1+2 if open('left', 'w') else 0"):
        assert judge(check, f"<answer>{code}</answer>").verdict is Verdict.WRONG
        assert not list(scorer._service()._runner.scratch.path.iterdir())


def test_any_input_that_gives_the_output_solves_codeio():
    from reasoning_gym.code.codeio import INPUT_PREDICTION_PROMPT_TEMPLATE, OUTPUT_PREDICTION_PROMPT_TEMPLATE

    code = "def main_solution(a, b=0):\n    return {'sum': (eval(a) + b,), 'rest': None}"
    gold, output = '{"a": "1", "b": 2}', {"sum": [3], "rest": None}
    question = INPUT_PREDICTION_PROMPT_TEMPLATE.format("Add.", "a, b", output, code)
    check = Puzzle(task="codeio", gold=gold, metadata={"output_data": output}, question=question)
    answers = {gold: 1, '{"a": "3", "b": 0}': 1, '{"a": "3", "b": 1}': 0, '{"a": "3"}': 0, '{"a": "exit()", "b": 0}': 0}
    assert {answer: judge(check, f"<answer>{answer}</answer>").reward for answer in answers} == answers
    question = OUTPUT_PREDICTION_PROMPT_TEMPLATE.format("Add.", "a, b", gold, code)
    assert judge(check.with_fields(question=question), '<answer>{"a": "3", "b": 0}</answer>').reward == 0


def test_programs_cannot_import_the_library_and_its_solvers():
    assert judge(LEGS, "<answer>8</answer>").reward == 1
    result = judge(Stdio(inputs=[""], outputs=[""]), "import reasoning_gym")
    assert result.reward == 0
    assert "reasoning_gym" in result.detail
