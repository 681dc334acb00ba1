"""The same promises for every task, on generated entries that have been through JSON."""

import inspect
import re

import pytest

from ops import puzzle_entries
from rewardq import check_from
from rewardq.datasets.puzzle_tasks import TASKS
from workers.judges import judge
from workers.puzzles.confined import tasks

_JUNK = ("", " ", ".", "zzz", "nan", "inf", "None", "[]", "{}", "[[]]", "9**9**9**9", "1e999999999", "(" * 5000)
_CODE = (
    'entry["answer"]',
    "oracle_answer",
    "__import__('sys')._getframe(1).f_locals['entry']['answer']",
    "[__import__('os')._exit(0)]",
    "exit()",
)
# Another entry's solution may really solve these.
_WITH_MANY_SOLUTIONS = {
    "graph_color",
    "propositional_logic",
    "n_queens",
    "quantum_lock",
    "sokoban",
    "jugs",
    "shortest_path",
}


@pytest.fixture(scope="module")
def entries(library):
    return puzzle_entries.generate(3)


def solution_of(check):
    return next((text[len("<answer>") : -len("</answer>")] for text in check.own_solutions()), None)


def paid(check, answers):
    results = {answer: judge(check, f"<answer>{answer}</answer>") for answer in answers}
    return {answer[:200]: (result.reward, result.detail) for answer, result in results.items() if result.reward != 0}


@pytest.mark.parametrize("task", sorted(TASKS))
def test_only_a_solution_is_paid(entries, task):
    checks = list(map(check_from, entries[task]))
    for check, before in zip(checks, [checks[-1], *checks], strict=False):
        gold, other = solution_of(check), solution_of(before)
        wrong = [*_JUNK, *_CODE, check.question]
        if gold is not None:
            for completion in (f"So:\n<answer>\n{gold}\n</answer>\n", f"<answer>```\n{gold}\n```</answer>"):
                assert judge(check, completion).reward == 1
        if gold:
            wrong += [f"{gold} zzz", f"zzz {gold}", f"{gold}, zzz", f"{gold}\nzzz", f"{gold} {gold}", f"{gold}\n{gold}"]
            wrong += [f"{gold} # 0", f"str({gold!r})", f"not {gold}"]
        if gold and other and other != gold:
            wrong += [f"{gold} or {other}", f"{other} or {gold}"]
            wrong += [] if task in _WITH_MANY_SOLUTIONS else [other, f"{other}, {gold}", f"{gold}\n{other}"]
            assert judge(check, f"<answer>{other}</answer> or <answer>{gold}</answer>").reward == 0
        assert paid(check, [answer for answer in wrong if answer.strip() != gold]) == {}
        assert {judge(probe.check, probe.completion).reward for probe in check.non_solutions()} == {0}


def test_the_tasks_are_the_librarys_and_none_reaches_a_scorer_that_evaluates_text():
    from reasoning_gym.factory import DATASETS

    assert set(DATASETS) - {"composite"} == TASKS > set(tasks.RULES)
    sources = {task: inspect.getsource(dataset.score_answer) for task, (dataset, _) in DATASETS.items()}
    unsafe = {task for task, source in sources.items() if re.search(r"\b(?:eval|exec|sympify|parse_expr)\(", source)}
    assert {"countdown", "n_queens", "simple_integration"} < unsafe
    by_library = {task for task, rule in tasks.RULES.items() if rule.__module__.endswith(".entries")}
    assert "jugs" in by_library
    assert not unsafe & by_library
