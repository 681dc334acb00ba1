"""pass@k and maj@k in `rewardq score`, its output with the rows' own columns, and `rewardq compare` of two files."""

import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rewardq.tables.reading import Inputs
from rewardq.trainers import trl

pytestmark = pytest.mark.slow


def row(name, gold, *answers, **columns):
    completions = [rf"\boxed{{{answer}}}" for answer in answers]
    return {"id": name, "check": {"kind": "math", "gold": gold}, "completions": completions, **columns}


def figures(rewardq, *arguments, command="score", status=0):
    return json.loads(rewardq(command, *arguments, "--json", status=status).stdout)


ROWS = [
    row("right by value", "1/2", "0.5", r"\frac12", "3", "4", data_source="a"),
    row("outvoted by value", "3", r"\frac{\sqrt2}{2}", r"1/\sqrt2", "3", "4", data_source="a"),
    row("tie", "3", "3", "3", "12000", "12,000", data_source="b", finish_reason=["stop", "stop", "stop", "length"]),
    row("ungraded", "", "1", "1", "1", "1", data_source="b"),
]


def test_each_source_gets_its_figures_in_text_and_in_json(rewardq):
    found = figures(rewardq, rewardq.save("in", ROWS), status=1)
    first, second = found["data_sources"].values()
    assert [first[name] for name in ("pass@1", "pass@2", "pass@4", "maj@4")] == pytest.approx([3 / 8, 2 / 3, 1, 1 / 2])
    assert [second[name] for name in ("pass@1", "maj@4", "cut_off_share", "ungraded_share")] == [0.5, 0.5, 1 / 8, 0.5]
    assert first["intervals"]["maj@4"] == pytest.approx({"low": 0.0945, "high": 0.9055, "prompts": 2}, abs=5e-5)
    assert (found["maj@4"], found["intervals"]["maj@4"]["prompts"]) == (0.5, 3)
    lines = [" ".join(line.split()) for line in rewardq("score", "in", status=1).stdout.splitlines()]
    assert "4 2 1.0000 [0.3424, 1.0000] 0.5000 [0.0945, 0.9055]" in lines
    assert "maj@4/b: 0.5000" in lines
    assert any(line.startswith("b 12.5% 50.0% 1 1 0.5000 [") for line in lines)


def test_a_chosen_k_counts_the_prompts_that_have_so_many_samples(rewardq):
    found = figures(rewardq, rewardq.save("in", [row(1, 1, 1, 2, 3, 4), row(2, 1, 1)]), "-k", "3", "-k", "9")
    assert (found["pass@3"], found["intervals"]["pass@3"]["prompts"], found["pass@9"]) == (0.75, 1, None)
    assert "pass@2" not in found


def test_programs_get_no_vote_and_a_cut_off_one_is_counted(rewardq):
    program = {"check": {"kind": "asserts", "tests": ["assert x"]}, "completions": ["x = 1", "x ="], "cut_off": [0, 1]}
    found = figures(rewardq, rewardq.save("in", [program]))
    assert (list(found["intervals"]), found["cut_off_share"]) == (["pass@1", "pass@2"], 0.5)


def test_a_logs_epochs_are_not_more_prompts(rewardq, cluster_url):
    reward, intervals = trl.reward("gold", log=rewardq.folder / "log", url=cluster_url), []
    for _ in range(3):
        reward(list("aabb"), [rf"\boxed{{{answer}}}" for answer in "1211"], gold=["1"] * 4)
        found = figures(rewardq, "log")
        intervals.append(found["intervals"]["pass@1"])
    assert (found["rows"], found["prompts"], found["pass@1"]) == (6, 2, 0.75)
    assert intervals[0] == pytest.approx(intervals[2])


SAMPLES = [
    {"task_id": name, "kind": "math", "gold": "1", "completion": rf"\boxed{{{answer}}}"}
    for name, answer in zip("abab", "1221", strict=True)
]


def test_samples_that_share_an_id_are_a_group_with_no_option(rewardq):
    assert figures(rewardq, rewardq.save("in", SAMPLES), "-o", "out")["pass@2"] == 1
    assert [(line["id"], line["rewards"]) for line in rewardq.load("out")] == [("a", [1, 0]), ("b", [0, 1])]


def test_rows_that_may_be_one_group_get_a_question(rewardq):
    piped = rewardq("score", "-", "-o", "-", piped="\n".join(map(json.dumps, SAMPLES)).encode())
    assert (len(piped.stdout.splitlines()), "2 prompts came in several rows" in piped.stderr) == (4, True)
    assert "with --id" in rewardq("score", rewardq.save("in", [row("a", 1, 1), row("a", 1, 2)])).stderr
    assert not rewardq("score", rewardq.save("in", [row("a", 1, 1), row("a", 2, 2)])).stderr


def test_a_missing_gold_is_one_error(rewardq):
    rows = [{"solution": number, "completions": ["1"]} for number in range(200)]
    error, rest = rewardq("score", rewardq.save("in", rows), status=2).stderr.splitlines()
    assert error.startswith("rewardq: in, line 1: ")
    assert error.endswith("with --gold")
    assert rest.startswith("rewardq: 199 more rows like in, line 1: line 2; line 3; ")


@pytest.mark.parametrize("out", ["out.jsonl", "out.json", "out.parquet", "out.jsonl.gz"])
def test_every_format_keeps_the_rows_columns_and_is_read_again(rewardq, out):
    rows = [*ROWS[:3], row("last", "1", 1, 1, 1, 2, meta={"tags": ["x"]})]
    first = figures(rewardq, rewardq.save("in", rows), "-o", out, "--keep-columns")
    kept = [one.value for one in Inputs([str(rewardq.folder / out)])]
    assert [{name: its[name] for name in before} for its, before in zip(kept, rows, strict=True)] == rows
    assert kept[0]["rewards"] == [1, 1, 0, 0]
    assert figures(rewardq, out)["data_sources"] == first["data_sources"]
    assert figures(rewardq, "in", out, command="compare")["maj@4"]["difference"] == 0


def test_parquet_keeps_its_types_and_holds_unlike_values_as_json(rewardq):
    own = pa.table({"kind": ["math"], "gold": pa.array([1], pa.int8()), "completion": ["1"], "day": [date(2020, 1, 2)]})
    pq.write_table(own, rewardq.folder / "in.parquet")
    rewardq("score", "in.parquet", "-o", "out.parquet", "--keep-columns")
    assert pq.read_table(rewardq.folder / "out.parquet").select(own.column_names) == own
    rows = [*[row(number, 1, 1, empty={}) for number in range(300)], row("last", "x", "\ud83d", late=[1]), "[1]"]
    rewardq("score", rewardq.save("in", rows), "-o", "out.parquet", "--keep-columns", status=2)
    first, *_, last, stray = pq.read_table(rewardq.folder / "out.parquet").to_pylist()
    assert (first["id"], json.loads(first["check"]), first["empty"]) == ("0", rows[0]["check"], "{}")
    assert (last["id"], last["late"], last["rewards"]) == ("last", [1], [0])
    assert "not an object" in stray["rewardq_error"]


@pytest.mark.parametrize("out", ["out.jsonl", "out.parquet"])
def test_a_file_of_results_is_evaluated_without_redis(rewardq, out):
    first = figures(rewardq, rewardq.save("in", ROWS), "-o", out, status=1)
    again = figures(rewardq, out, "--url", f"redis+socket://{rewardq.folder}/absent.sock", status=1)
    assert (again["data_sources"], again["already_scored_rows"]) == (first["data_sources"], 4)


def test_lines_of_results_whose_ids_clash_stay_apart(rewardq):
    rewardq("score", rewardq.save("in", [row(0, 1, 1), row(0, 2, 1)]), "-o", "out")
    assert figures(rewardq, "out")["prompts"] == 2
    assert figures(rewardq, "out", "--id", "id")["pass@2"] == 1


def test_two_files_are_compared_prompt_by_prompt(rewardq):
    def rows(gain):
        right = {number: number % 4 + gain for number in range(40)}
        return [row(name, 1, *[1] * count, *[2] * (4 - count), source="a") for name, count in right.items()]

    before = figures(rewardq, rewardq.save("before", [*rows(0), row("gone", 1, 1)]), "-o", "before.jsonl")
    rewardq.save("after", [row("new", 1, 1), row("newer", 1, 1), *reversed(rows(1))])
    found = figures(rewardq, "before.jsonl", "after", command="compare")
    change = found["data_sources"]["a"]["pass@1"]
    assert (found["prompts"], found["only_before"], found["only_after"]) == (40, 1, 2)
    assert [change[name] for name in ("before", "after", "difference", "better", "worse")] == [
        0.375,
        0.625,
        0.25,
        40,
        0,
    ]
    alone = before["data_sources"]["a"]["intervals"]["pass@1"]
    assert 0.2 < change["low"] < 0.25 <= change["high"] < change["low"] + (alone["high"] - alone["low"]) / 3
    shown = rewardq("compare", "before.jsonl", "after").stdout
    assert shown.splitlines()[1].split()[:6] == ["a", "pass@1", "40", "0.3750", "0.6250", "+0.2500"]
    assert "1 prompt only in the first file; 2 prompts only in the second file" in shown


def test_rows_are_paired_by_question_and_never_across_golds_or_with_nothing_graded(rewardq):
    rewardq.save("a", [row(None, 1, 1, question="p"), row(None, 2, 1, question="q"), row("r", 3, 3), row("s", "", 1)])
    rewardq.save("b", [row(None, 2, 2, question="q"), row(None, 1, 1, question="p"), row("r", 4, 3), row("s", "", 1)])
    found = figures(rewardq, "a", "b", command="compare", status=1)
    assert (found["other_gold"], found["pass@1"]["prompts"], found["pass@1"]["difference"]) == (1, 2, 0.5)
    assert "no prompt in common" in rewardq("compare", "a", rewardq.save("c", [row("z", 1, 1)]), status=2).stderr
    assert "give two files" in rewardq("compare", "a", status=2).stderr


def test_pairing_by_place_alone_is_pointed_out(rewardq):
    rewardq("score", rewardq.save("in", [row(None, 1, 1), row(None, 2, 1)]), "-o", "bare")
    assert "its order is trusted" in rewardq("compare", "bare", "in").stderr
    assert not rewardq("compare", "in", "in").stderr
