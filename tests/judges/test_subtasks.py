"""Batch tasks with graders and subtasks, through a real worker."""

import pytest

import rewardq
from rewardq import Checker, Manager, Subtask
from tests.contest_tasks import FAULTS, GRADER, NEAR, doubling, fenced, only, outcomes, twice
from workers.judges import contest

pytestmark = pytest.mark.slow

SAMPLES = Subtask(name="samples", points=0, tests=["one"])


def in_python(**fields):
    return doubling(language="python", headers={}, graders={}, **fields)


def verdicts(parts):
    return {part.name: part.verdict for part in parts}


def test_each_kind_of_solution_gets_its_verdict(client):
    bodies = {"correct": "return 2 * n;", "wrong": "return n;", **FAULTS}
    results = client.score(doubling(), [*map(twice, bodies.values()), "No idea."]).results
    for result, verdict in zip(results, [*bodies, "no_answer"], strict=True):
        assert (result.verdict, result.reward) == (verdict, float(verdict == "correct"))
        assert verdicts(result.subtasks) == {"small": verdict, "large": verdict}


def test_reward_is_the_share_of_points_and_a_subtask_stops_at_its_first_zero(client):
    result = only(client, doubling(), twice('while (n > 100) asm(""); return 2 * n;'))
    assert (result.verdict, result.reward) == ("partial", pytest.approx(0.3))
    assert verdicts(result.tests) == {"one": "correct", "two": "correct", "big": "time_limit", "huge": "skipped"}
    assert result.subtasks == (
        rewardq.SubtaskResult(name="small", verdict="correct", score=1, points=30, tests=("one", "two")),
        rewardq.SubtaskResult(name="large", verdict="time_limit", points=70, tests=("one", "two", "big", "huge")),
    )
    assert result.detail.startswith("Earned 30 of 100 points. Subtask large, test big: the program used more than")


def test_partial_score_does_not_stop_a_subtask(client):
    result = only(client, doubling(checker=NEAR), twice("return 2 * n + (n == 1000000);"))
    assert [test.score for test in result.tests] == [1, 1, 0.25, 1]
    assert (result.verdict, result.reward) == ("partial", pytest.approx(0.3 + 0.7 * 0.25))


def test_shared_tests_run_once(monkeypatch):
    ran, run_batch = [], contest.run_batch

    def counted(program, test, *arguments, **options):
        ran.append(int(test[0]))
        return run_batch(program, test, *arguments, **options)

    monkeypatch.setattr(contest, "run_batch", counted)
    assert contest.judge(in_python(), "print(2 * int(input()))").reward == 1
    assert ran == [1, 2, 10**6, 10**12]


def test_test_of_a_lost_subtask_still_runs_for_another(client):
    subtasks = [Subtask(name="a", points=1, tests=["one", "two", "big"]), Subtask(name="b", points=3, tests=["big"])]
    result = only(client, in_python(subtasks=subtasks), "n = int(input()); print(2 * n + (n == 1))")
    assert verdicts(result.tests) == {"one": "wrong", "two": "skipped", "big": "correct"}
    assert result.reward == 0.75


@pytest.mark.parametrize(
    ("fields", "verdict", "reward"),
    [
        ({"subtasks": []}, "partial", 0.25),
        ({"subtasks": [SAMPLES]}, "partial", 0.25),
        ({"subtasks": [SAMPLES, Subtask(name="main", points=1, tests=["two"])]}, "correct", 1),
        ({"subtasks": [], "scoring": "fraction"}, "partial", 3.25 / 4),
        ({"score_precision": 1}, "partial", 0.2),
        ({"score_precision": 0}, "wrong", 0),
    ],
)
def test_ways_of_adding_up(client, fields, verdict, reward):
    result = only(client, in_python(checker=NEAR, **fields), "n = int(input()); print(2 * n + (n == 1))")
    assert (result.verdict, result.reward) == (verdict, pytest.approx(reward))


def test_line_breaks_count_but_not_the_amount_of_blank_space(client):
    check = rewardq.Contest(language="python", tests={"a": ("", "1 2\n3\n")})
    assert client.score(check, ["print('1   2 \\n3\\n')", "print(1, 2, 3)"]).rewards == [1, 0]


def test_tests_past_the_total_time_are_time_limits(client):
    result = only(client, in_python(total_time_limit=0.2, scoring="fraction"), "while True: print(end='')")
    assert (result.verdict, result.reward) == ("time_limit", 0)
    assert {test.verdict for test in result.tests} == {"time_limit"}


def test_link_errors_and_prying_are_the_solutions_own(client):
    completions = [
        fenced("int other() { return 0; }"),
        twice("return 2 * n; } int main() {"),
        twice("return 2 * n;").replace("#include", '#define main unused\n#include "grader.cpp"\n#include', 1),
    ]
    assert outcomes(client, doubling(), completions) == [("compile_error", 0)] * 3


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"graders": {"grader.cpp": "int main() { oops }"}}, "The grader does not compile: grader.cpp:1"),
        ({"graders": {"grader.cpp": GRADER, "stub.cpp": "int main() {}"}}, "multiple definition"),
        ({"tests": {}, "subtasks": []}, "no tests"),
        ({"subtasks": [Subtask(name="empty", points=1, tests=[])]}, "Subtask empty has no tests"),
    ],
)
def test_broken_task_is_a_bad_check_for_every_completion(client, fields, words):
    for result in client.score(doubling(**fields), [twice("return 2 * n;"), ""]).results:
        assert (result.verdict, result.reward) == ("bad_check", None)
        assert words in result.detail


def test_c_solution_is_linked_with_c_graders(client):
    grader = GRADER.replace("cstdio", "stdio.h").replace("std::", "")
    check = doubling(language="c", graders={"grader.c": grader, "two.c": "int two = 2;"})
    assert only(client, check, twice("extern int two; return two * n;").replace("```cpp", "```c")).reward == 1


def test_check_can_be_given_as_plain_data(client):
    fields = {
        "kind": "contest",
        "language": "python",
        "tests": {"a": ["1", "2"]},
        "subtasks": [{"name": "only", "points": 5, "tests": ["a"]}],
        "checker": {"protocol": "cms", "language": "python", "source": "print(0.5)"},
    }
    assert only(client, rewardq.check_from(fields), "print()").reward == 0.5


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: doubling(headers={"../up.h": ""}), "not a plain relative file name"),
        (lambda: doubling(graders={"-fplugin=x.cpp": ""}), "not a plain relative file name"),
        (lambda: doubling(headers={"a": "", "a/b.h": ""}), "both as a file and as a folder"),
        (lambda: doubling(headers={"twice.cpp/b.h": ""}), "folder named like a source"),
        (lambda: doubling(name="a/b"), "`name`"),
        (lambda: doubling(language="python"), "not Python"),
        (lambda: doubling(tests={}), "names the test 'one'"),
        (lambda: doubling(score_precision=-1), "`score_precision`"),
        (lambda: Subtask(name="a", points=float("nan"), tests=[]), "`points`"),
        (lambda: Manager(source="", processes=0), "`processes`"),
        (lambda: Manager(source="", arguments=("\0",)), "`arguments`"),
        (lambda: Checker(source="", protocol="cms", time_limit=0), "`time_limit`"),
        (lambda: rewardq.Stdio(inputs=[], outputs=[], input_file="/etc/x"), "`input_file`"),
    ],
)
def test_malformed_check_is_refused(make, words):
    with pytest.raises(rewardq.InvalidInput, match=words):
        make()
