"""`rewardq select`."""

import json
import shutil
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rewardq.client import Client
from rewardq.offline import pipeline
from rewardq.offline.grader import Grader
from rewardq.offline.layout import Layout
from rewardq.offline.score import score
from rewardq.offline.select import PassRates, Selection
from rewardq.tables.reading import Inputs
from rewardq.trainers import trl, verl

pytestmark = pytest.mark.slow

RESULTS = {
    "+": {"verdict": "correct", "reward": 1},
    "-": {"verdict": "wrong", "reward": 0},
    "~": {"verdict": "partial", "reward": 0.5},
    "?": {"verdict": "unscored", "reward": None},
}


def row(name, answers, **columns):
    completions = [rf"{place}: \boxed{{{answer}}}" for place, answer in enumerate(answers)]
    return {"id": name, "question": f"{name}?", "kind": "math", "gold": "1", "completions": completions, **columns}


def scored(marks, **columns):
    results = [RESULTS[mark] for mark in marks]
    return {"id": marks, "rewards": [result["reward"] for result in results], "results": results, **columns}


def kept(rewardq, *arguments, status=0):
    rewardq("select", *arguments, "-o", "out.jsonl", status=status)
    return [line["id"] for line in rewardq.load("out.jsonl")]


ROWS = [row("never", "2222"), row("hard", "1222"), row("half", "1122"), row("always", "1111")]


@pytest.mark.parametrize(
    ("bounds", "names"),
    [
        ("", "hard half"),
        ("--max-pass-rate 0.25", "hard"),
        ("--min-pass-rate 0 --max-pass-rate 0.25", "never hard"),
        ("--min-pass-rate 0.5 --max-pass-rate 1", "half always"),
        ("--max-pass-rate 0", "never"),
        ("--min-pass-rate 1", "always"),
        ("--min-pass-rate 0.6", ""),
        ("--keep right --max-pass-rate 0.5", "hard half half"),
        ("--keep right --min-pass-rate 0.5 --per-prompt 3", "half half always always always"),
    ],
)
def test_prompts_are_kept_by_their_pass_rate(rewardq, bounds, names):
    assert kept(rewardq, rewardq.save("in", ROWS), *bounds.split()) == names.split()
    assert rewardq.listing() == ["in", "out.jsonl"]


def test_an_ungraded_sample_is_never_wrong_and_scored_rows_need_no_redis(rewardq):
    rewardq.save("in", map(scored, ["++??", "--??", "????", "+-??", "+~"]))
    rewardq.env["REWARDQ_URL"] = f"redis+socket://{rewardq.folder}/absent.sock"
    assert kept(rewardq, "in", status=1) == ["+-??", "+~"]
    assert kept(rewardq, "in", "--min-pass-rate", "0.5", status=1) == ["+-??", "+~"]
    assert kept(rewardq, "in", "--max-pass-rate", "0", status=1) == ["--??"]
    assert rewardq("select", "in", "-o", "out", status=1).stdout.splitlines() == [
        "kept 2 of 5 prompts",
        "prompts left out: 1 always right, 1 always wrong, 1 with no graded sample",
        "ungraded samples, which count as neither right nor wrong: 10",
    ]


def test_an_option_that_says_how_to_grade_scores_again(rewardq):
    rewardq.save("in", [scored("++") | row("q", "12")])
    assert (kept(rewardq, "in"), kept(rewardq, "in", "--set", "answer=boxed")) == ([], ["q"])


JSONL = r'{"gold":1.00,  "kind": "math", "é": "\u00e9", "completions": ["\\boxed{1}", "\\boxed{%d}"]}' + "\n"
CSV = 'math;1;"[""\\\\boxed{1}"",\r\n ""\\\\boxed{%d}""]"; 007\r\n'


@pytest.mark.parametrize(
    ("name", "start", "line"),
    [("jsonl", "", JSONL), ("json", "", JSONL), ("csv", "\ufeffkind;gold;completions;note\r\n", CSV)],
)
@pytest.mark.parametrize("out", ["out.{}", "out", "-"])
def test_text_is_copied_byte_for_byte(rewardq, name, start, line, out):
    (rewardq.folder / f"in.{name}").write_bytes((start + line % 1 + line % 2 + line % 1 + line % 3).encode())
    printed = rewardq("select", f"in.{name}", "-o", out.format(name)).stdout
    written = printed if out == "-" else (rewardq.folder / out.format(name)).read_bytes().decode()
    assert written == start + line % 2 + line % 3


@pytest.mark.parametrize(
    ("name", "opener"), [("parquet", pq.ParquetWriter), ("arrow", pa.ipc.new_stream), ("arrow", pa.ipc.new_file)]
)
def test_a_table_keeps_its_format_and_schema(rewardq, name, opener):
    table = pa.Table.from_pylist(ROWS).append_column("level", pa.array([1, None, 3, 4], pa.uint8()))
    table = table.replace_schema_metadata({"made by": "a test"})
    with opener(str(rewardq.folder / f"in.{name}"), table.schema) as writer:
        writer.write_table(table)
    read = {pq.ParquetWriter: pq.read_table, pa.ipc.new_stream: pa.ipc.open_stream}.get(opener, pa.ipc.open_file)
    for bounds, expected in (((), table.slice(1, 2)), (("--min-pass-rate", "0.9"), table.slice(0, 0))):
        rewardq("select", f"in.{name}", "-o", f"out.{name}", *bounds)
        found = read(str(rewardq.folder / f"out.{name}"))
        found = found if name == "parquet" else found.read_all()
        assert (found, found.schema.metadata) == (expected, table.schema.metadata)


def test_a_feather_files_categories_keep_their_values(rewardq):
    table = pa.Table.from_pylist([scored("+-")] * 3).append_column("level", pa.array("abc").dictionary_encode())
    with pa.ipc.new_file(str(rewardq.folder / "in.feather"), table.schema) as writer:
        writer.write_table(table)
    rewardq("select", "in.feather", "-o", "out.feather")
    assert pa.ipc.open_file(str(rewardq.folder / "out.feather")).read_all().to_pylist() == table.to_pylist()


def test_the_outputs_name_may_ask_for_another_format(rewardq):
    (rewardq.folder / "in.json").write_text(json.dumps(ROWS))
    for out in ("out.json", "out.parquet", "out.jsonl.gz"):
        rewardq("select", "in.json", "-o", out)
        assert [one.value for one in Inputs([str(rewardq.folder / out)])] == ROWS[1:3]
    assert json.loads((rewardq.folder / "out.json").read_text()) == ROWS[1:3]
    (rewardq.folder / "in.csv").write_text("kind;gold;completions;note\n" + CSV % 2)
    rewardq("select", "in.csv", "-o", "out.jsonl")
    assert rewardq.load("out.jsonl")[0]["completions"] == [r"\boxed{1}", r"\boxed{2}"]


@pytest.mark.parametrize("shared", ["id", "question"])
def test_a_prompts_samples_may_be_on_any_lines(rewardq, shared):
    samples = [
        {shared: name, "kind": "math", "gold": 1, "response": rf"\boxed{{{answer}}}"}
        for name, answer in zip("abcabc", "112211", strict=True)
    ]
    assert "kept 2 of 3 prompts, in 4 rows" in rewardq("select", rewardq.save("in", samples), "-o", "out").stdout
    assert rewardq.load("out") == [sample for sample in samples if sample[shared] != "b"]


def test_samples_with_ids_of_their_own_get_a_question(rewardq):
    rewardq.save("in", [row(number, answer, task="t") for number, answer in enumerate("12")])
    assert "name their column with --id" in rewardq("select", "in", "-o", "out").stdout


def test_a_log_is_judged_over_all_its_steps_and_its_selection_opens_whole(rewardq, cluster_url):
    options = {"log": rewardq.folder / "log", "url": cluster_url}
    for answers in ("2211", "1111"):
        trl.reward("gold", **options)(list("aabb"), [rf"\boxed{{{one}}}" for one in answers], gold=["1"] * 4)
    for program in ("print(1)", "print(2)"):
        verl.compute_score("apps", program, {"inputs": ["1".ljust(9000)], "outputs": ["1"]}, **options)
    (rewardq.folder / "kept").mkdir()
    assert "kept 2 of 3 prompts, in 4 rows" in rewardq("select", "log", "-o", "kept/log.jsonl").stdout
    shutil.rmtree(rewardq.folder / "log")
    assert json.loads(rewardq("score", "kept", "--json").stdout)["verdicts"] == {"correct": 3, "wrong": 3}


def test_released_logs_are_read(rewardq):
    tests = Path(__file__).parents[1]
    assert kept(rewardq, tests / "trainers/logs/2a487fd/log") == ["step0/q1", "step1/cd8b6f794f", "7", "7"]
    assert kept(rewardq, log := tests / "compatibility/releases/70e63ea/experience.jsonl") == ["scored/math"]
    assert json.loads(rewardq("score", log, "--json").stdout)["pass@3"] == 1


def message(role, content):
    return {"role": role, "content": content}


def test_right_completions_become_chat_rows_without_repeats(rewardq):
    prompt = [message("system", "Be brief."), message("user", "One?")]
    turns = [message("assistant", "Hmm."), message("tool", "1"), message("assistant", r"\boxed{1}")]
    texts = [r"\boxed{1}", r"\boxed{2}", "\\boxed{1}\n", turns, r"\boxed{1}. I am", "\\boxed{1}<|im_end|>More."]
    first = row("a", "", prompt=prompt, completions=texts, source="s", cut_off=[0, 0, 0, 0, 1, 0])
    rows = [first, row("b", "1"), first | {"id": "again", "completions": [r"\boxed{1}", "#### 1", "#### 1.0"]}]
    run = rewardq("select", rewardq.save("in", rows), "--keep", "right", "--per-prompt", "3", "-o", "out", "--json")
    assert rewardq.load("out") == [
        {"id": "a", "data_source": "s", "messages": [*prompt, message("assistant", r"\boxed{1}")]},
        {"id": "a", "data_source": "s", "messages": [*prompt, *turns]},
        {"id": "b", "messages": [message("user", "b?"), message("assistant", r"0: \boxed{1}")]},
        {"id": "again", "data_source": "s", "messages": [*prompt, message("assistant", "#### 1")]},
    ]
    counts = {name: count for name, count in json.loads(run.stdout).items() if count}
    assert counts == {"rows": 4, "prompts": 2, "repeats": 2, "past_limit": 1, "cut_off": 1, "ran_on": 1}


def test_a_datasets_own_answer_is_no_part_of_the_prompt(rewardq):
    asked = message("user", "One?")
    rows = [row("a", "1", messages=[asked, message("assistant", "It is 1.")])]
    rewardq("select", rewardq.save("in", rows), "--keep", "right", "-o", "out.parquet")
    (chat,) = pq.read_table(rewardq.folder / "out.parquet")["messages"].to_pylist()
    assert chat == [asked, message("assistant", r"0: \boxed{1}")]


@pytest.mark.parametrize(
    ("rows", "arguments", "error"),
    [
        (ROWS, "--min-pass-rate 0.8 --max-pass-rate 0.2", "in that order"),
        (ROWS, "--max-pass-rate 50", "from 0 to 1"),
        (ROWS, "--per-prompt 1", "goes with --keep right"),
        (ROWS, "old.jsonl", "is an input"),
        (ROWS, "-o out.csv", "only CSV files"),
        (ROWS, "--gold typo", "no row could be scored"),
        ([row("a", "1", question=None)], "--keep right", "in, line 1: a chat row needs a prompt"),
        ([scored("+-")], "--keep right", "score with --keep-columns"),
    ],
)
def test_a_wrong_call_leaves_the_old_output(rewardq, rows, arguments, error):
    rewardq.save("old.jsonl", [{"old": 1}])
    assert error in rewardq("select", rewardq.save("in", rows), "-o", "old.jsonl", *arguments.split(), status=2).stderr
    assert rewardq.load("old.jsonl") == [{"old": 1}]


def test_a_malformed_row_is_named_and_left_out(rewardq):
    assert kept(rewardq, rewardq.save("in", ["{oops", ROWS[1], scored("+-", rewards=[1])]), status=2) == ["hard"]


def test_a_kept_row_comes_out_while_the_input_is_still_open(rewardq):
    with rewardq.start("select", "-", "-o", "-") as process:
        process.stdin.write(json.dumps(ROWS[1]).encode() + b"\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline()) == ROWS[1]
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("job", ["mixed", "right", "score"])
def test_memory_does_not_grow_with_a_file_of_one_sample_a_line(tmp_path, monkeypatch, job):
    monkeypatch.setattr(pipeline, "_HELD", 200)  # so that the smaller file fills the window too

    def peak(prompts):
        with (path := tmp_path / "in").open("w") as lines:
            for mark in "+-":
                for number in range(prompts):
                    print(json.dumps(scored(mark, id=number, prompt=str(number), completion="x" * 500)), file=lines)
        grader, out = Grader(Client(), Layout({}), None, reuse=True), str(tmp_path / "out")
        selection = Selection(grader, inputs := Inputs([str(path)]), out, restart=False)
        tracemalloc.start()
        try:
            if job == "score":
                score(grader, inputs, out, ks=(), keep_columns=True, restart=False)
            else:
                selection.write_prompts(PassRates()) if job == "mixed" else selection.write_right(PassRates(), 1)
            most = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert Path(out).read_text().count("\n") == prompts * (1 if job == "right" else 2)
        return most

    peak(10)  # loads whatever is loaded on first use
    assert peak(1000) < 1.5 * peak(100)
