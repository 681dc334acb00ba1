import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.slow

SPIN = "import time\nend = time.process_time() + 0.6\nwhile time.process_time() < end: pass\nprint(1)"


def math(name, gold, **columns):
    return {"id": name, "check": {"kind": "math", "gold": gold}, **columns}


def stdio(name, outputs, solution=None):
    check = {"kind": "stdio", "inputs": ["0\n"] * len(outputs), "outputs": outputs, "time_limit": 1}
    return {"id": name, "check": check, "solution": solution}


def test_each_problem_is_found_and_only_clean_rows_are_written(rewardq):
    clean = [
        math("fraction", r"\frac{1}{2}", solution=r"So it is $\boxed{0.5}$."),
        math("alternatives", [3, "x^2"]),
        {"id": "choice", "check": {"kind": "choice", "gold": "B", "answer": "tags"}},
        stdio("program", ["1"], "print(1)"),
        stdio("no solution", ["1"]),
    ]
    flawed = [
        math("empty", ""),
        math("garbled", ["1", r"\frac{1}{ + )^"]),
        math("mistaken", "2", solution=r"\boxed{3}"),
        stdio("fails", ["1"], ["print(1)", "print(2)"]),
        stdio("slow", ["1"], SPIN),
        stdio("silent", ["1", "\n"]),
        {"task_id": "mbpp", "text": "?", "code": "def f(): return 0", "test_list": ["assert f()", "assert True"]},
    ]
    rewardq.save("in.jsonl", [*flawed[:3], *clean, *flawed[3:]])
    report = json.loads(rewardq("audit", "in.jsonl", "-o", "clean.jsonl", "--json", status=1).stdout)
    assert [(finding["id"], finding["problem"]) for finding in report["findings"]] == [
        ("empty", "bad_check"),
        ("garbled", "gold_unparsed"),
        ("mistaken", "gold_fails"),
        ("fails", "gold_fails"),
        ("slow", "near_limit"),
        ("silent", "empty_passes"),
        ("mbpp", "gold_fails"),
        ("mbpp", "empty_passes"),
        ("mbpp", "shortcut_passes"),
        ("mbpp", "shortcut_passes"),
    ]
    assert (report["rows"], report["clean_rows"], report["rows_without_solution"]) == (12, 5, 2)
    assert rewardq.load("clean.jsonl") == clean


def test_an_ignored_problem_leaves_the_row_clean(rewardq):
    rewardq.save("in.jsonl", [stdio("silent", ["1", ""])])
    assert "passes 1 of 2 tests" in rewardq("audit", "in.jsonl", status=1).stdout
    assert "1 of 1 rows are clean" in rewardq("audit", "in.jsonl", "--ignore", "empty_passes").stdout
    assert "near_limit" in rewardq("audit", "in.jsonl", "--ignore", "typo", status=2).stderr


def test_a_malformed_row_is_listed_with_its_line(rewardq):
    rewardq.save("in.jsonl", [math("a", 1), "{"])
    assert "in.jsonl, line 2: malformed: not JSON" in rewardq("audit", "in.jsonl", status=2).stdout


def test_clean_parquet_keeps_its_schema(rewardq):
    truths = [{"ground_truth": gold} for gold in ("1", "", "2")]
    table = pa.table({"data_source": ["math"] * 3, "reward_model": truths, "n": pa.array([1, 2, None], pa.int8())})
    pq.write_table(table, rewardq.folder / "in.parquet")
    rewardq("audit", "in.parquet", "-o", "clean.parquet", status=1)
    assert pq.read_table(rewardq.folder / "clean.parquet") == table.take([0, 2])


def test_the_input_is_never_replaced(rewardq):
    rewardq.save("in.json", [math("a", 1), math("b", "")])
    assert "is an input" in rewardq("audit", "in.json", "-o", "in.json", status=2).stderr
    assert len(rewardq.load("in.json")) == 2


def problems(rewardq, *arguments):
    report = json.loads(rewardq("audit", *arguments, "--json", status=1).stdout)
    return {(finding["id"], finding["problem"]) for finding in report["findings"]}


def test_ambiguous_golds_are_named(rewardq):
    golds = {"comma": "0,5", "missing": "n/a", "date": "2020-03-04", "thousands": "1,500", "pair": "1, 5", "x": "x/a"}
    (rewardq.folder / "in.csv").write_text("id;answer\n" + "".join(f"{id_};{gold}\n" for id_, gold in golds.items()))
    assert problems(rewardq, "in.csv", "--gold", "answer") == {
        (name, "gold_ambiguous") for name in ("comma", "missing", "date")
    }
    rewardq.save("in.jsonl", [{"id": "sorting", "question": "Sort 9, 1 and 5.", "answer": [1, 5, 9]}])
    assert problems(rewardq, "in.jsonl", "--gold", "answer") == {("sorting", "gold_ambiguous")}
    rewardq("audit", "in.jsonl", "--gold", "answer", "--set", "ordered=true")
    rows = [
        math("sorting", [1, 5, 9], question="Sort 9, 1 and 5."),
        math("unasked", [1, 5, 9]),
        math("roots", "1,2", question="Find the roots."),
        math("bits", "0011"),
        math("alternatives", [2, 3, 5], question="Name a prime below 6."),
    ]
    assert problems(rewardq, rewardq.save("in.jsonl", rows)) == {
        (name, "gold_ambiguous") for name in ("sorting", "unasked", "bits")
    }


def test_a_problem_with_several_outputs_and_no_checker_is_named(rewardq):
    statement = "Print a divisor. If there are several, print any of them."
    tests = {"inputs": ["4", "9"], "outputs": ["2", "3"]}
    checker = {"source": "print(0)", "protocol": "open-r1", "language": "python"}
    rows = [
        {"id": "several", "problem": statement, "tests": tests},
        {"id": "one", "problem": "Print the least divisor.", "tests": tests},
        {"id": "checked", "problem": statement, "check": {"kind": "stdio", **tests, "checker": checker}},
    ]
    assert problems(rewardq, rewardq.save("in.jsonl", rows)) == {("several", "several_outputs")}


def test_rows_that_are_malformed_in_one_way_share_a_line(rewardq):
    file = rewardq.save("rows.jsonl", [{"q": 1}, {"other": 1}, {"q": 2}, {"q": 3}])
    lines = [line for line in rewardq("audit", file, status=2).stdout.splitlines() if ": malformed: " in line]
    assert [line.endswith("(and 2 more rows)") for line in lines] == [True, False]
    assert len(json.loads(rewardq("audit", file, "--json", status=2).stdout)["findings"]) == 4
