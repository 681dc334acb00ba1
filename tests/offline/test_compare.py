"""`rewardq compare`. The function runs on a local cluster, which each command starts."""

import json

import pytest

from rewardq import Result, Verdict
from rewardq.offline.differences import ComparedRow, Differences
from rewardq.trainers import trl, verl

pytestmark = pytest.mark.slow

OLD = """
import json

def compute_score(data_source, solution_str, ground_truth, extra_info=None):
    if data_source == "apps":
        return float(len(json.loads(ground_truth)["inputs"][0]) == extra_info["length"])
    if "crash" in solution_str:
        raise ValueError("cannot parse")
    return {"score": 1.0 if f"{{{ground_truth}}}" in solution_str else -1.0}
"""
SAME, RESPELT, WRONG, HEDGE = r"\boxed{0.5}", r"\boxed{1/2}", r"\boxed{3}", r"\boxed{0.5} or \boxed{3}"


@pytest.fixture
def compare(rewardq):
    (rewardq.folder / "old.py").write_text(OLD)
    del rewardq.env["REWARDQ_URL"]
    return lambda *arguments, **options: rewardq("compare", *arguments, "--reward-function", "old.py", **options)


def counts(figures):
    return {name: count for name, count in figures.items() if type(count) is int and count}


def test_a_log_is_compared_by_source_with_the_labels_that_the_trainer_had(compare, rewardq, cluster_url):
    options = {"log": rewardq.folder / "log", "url": cluster_url}
    for texts in ([SAME, WRONG], [RESPELT, HEDGE], [SAME, RESPELT]):
        trl.reward("gold", **options)(["?"] * 2, texts, gold=["0.5"] * 2, data_source=["math"] * 2)
    tests = json.dumps({"inputs": ["1".ljust(9000)], "outputs": ["1"]})
    for program in ("print(1)", "print(2)"):
        verl.compute_score("apps", program, tests, {"length": 9000, "padding": tests}, **options)
    figures = json.loads(compare("log", "--json").stdout)
    assert {source: counts(its) for source, its in figures["sources"].items()} == {
        "math": {"both_right": 2, "both_wrong": 1, "only_rewardq": 2, "only_function": 1}
        | {"groups": 3, "sign_changes": 2, "reversed": 1, "flat_for_rewardq": 1},
        "apps": {"both_right": 1, "only_function": 1, "groups": 1, "sign_changes": 1, "flat_for_function": 1},
    }
    assert [example["completion"] for example in figures["examples"]["only_function"]] == [HEDGE, "print(2)"]


def test_a_dump_of_one_sample_a_line_with_a_bad_row_and_a_function_that_fails(compare, rewardq):
    rows = [{"input": "q", "gts": "0.5", "output": text} for text in (RESPELT, WRONG, "crash")]
    dump = rewardq.save("dump.jsonl", [rows[0], {"output": "4"}, *rows[1:]])
    shown = compare(dump, "--id", "input", "--gold", "gts", "--completions", "output", status=2)
    assert "dump.jsonl, line 2: `gts` is missing" in shown.stderr
    assert shown.stdout.startswith("The scorers agree on 1 of 2 samples that both graded.")
    assert "An advantage changes sign in 1 of 1 group." in shown.stdout
    accepted, failed = shown.stdout.split("Where only rewardq accepts")[1].split("Where the function fails")
    assert "dump.jsonl, line 1 (q)" in accepted
    assert "cannot parse" in failed


TESTS_SEEN = """
import json

def compute_score(data_source, solution_str, ground_truth, extra_info=None):
    exec(solution_str, names := {"input": lambda: "1", "print": (printed := []).append})
    if isinstance(ground_truth, list):
        return float(all(eval(test.removeprefix("assert"), names) for test in ground_truth))
    tests = json.loads(ground_truth)
    found = names[tests["fn_name"]](*tests["inputs"][0]) if "fn_name" in tests else printed[0]
    return float(found == tests["outputs"][0])
"""


def test_the_function_gets_the_tests_of_logged_mbpp_and_apps_rows(compare, rewardq, cluster_url):
    (rewardq.folder / "old.py").write_text(TESTS_SEEN)
    reward = trl.reward(log=rewardq.folder / "log", url=cluster_url)
    for programs, columns in [
        (["f = lambda: 1", "f = lambda: 2"], {"test_list": ["assert f() == 1"]}),
        (["print('1')", "print('2')"], {"input_output": json.dumps({"inputs": ["1".ljust(9000)], "outputs": ["1"]})}),
        (["f = abs", "f = int"], {"input_output": json.dumps({"fn_name": "f", "inputs": [[-1]], "outputs": [[1]]})}),
    ]:
        reward(["?"] * 2, programs, **{name: [value] * 2 for name, value in columns.items()})
    assert counts(json.loads(compare("log", "--json").stdout)) == {"both_right": 3, "both_wrong": 3, "groups": 3}
    scored = rewardq("score", "log", "--reward-function", "old.py", "--json").stdout
    assert json.loads(scored)["verdicts"] == {"correct": 3, "wrong": 3}


def test_a_logged_row_with_nothing_to_give_the_function_is_no_agreement(compare, rewardq):
    line = {"experience_format": 1, "check": {"kind": "schema", "schema": {"type": "array"}}, "completions": ["{}"]}
    assert "no gold or tests to give" in compare(rewardq.save("log.jsonl", [line]), status=2).stderr


def differences_of(ours, theirs, pass_score=1):
    def results(rewards):
        return [
            one
            if isinstance(one, Result)
            else Result(verdict=Verdict.CORRECT if one >= 1 else Verdict.WRONG, reward=one)
            for one in rewards
        ]

    differences = Differences(pass_score, 1)
    differences.add(
        ComparedRow(where="", source="", gold="", group=None), [""] * len(ours), results(ours), results(theirs)
    )
    return differences


def test_another_scale_is_no_difference():
    differences = differences_of([0, 0.5, 1], [0.1, 0.2, 0.3], pass_score=0.3)
    assert counts(differences.figures()) == {"both_right": 1, "both_wrong": 2, "groups": 1}
    assert differences.exit_status == 0


def test_a_sample_that_either_scorer_could_not_grade_is_no_disagreement():
    out_of_time = Result(verdict=Verdict.TIME_LIMIT, reward=0)
    differences = differences_of([1, 1, 1, Result.unscored("")], [1, 1, out_of_time, 0])
    assert counts(differences.figures()) == {"both_right": 2, "function_failed": 1, "rewardq_failed": 1, "groups": 1}
    assert differences.exit_status == 1
