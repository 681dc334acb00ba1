import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rewardq import InvalidInput, check_from

pytestmark = pytest.mark.slow

TESTS = {"inputs": ["\n"], "outputs": ["1"]}
QUICK = "print(1)"
SPIN = "import time\nend = time.process_time() + 0.3\nwhile time.process_time() < end: pass\nprint(1)"
HUMANEVAL = {
    "prompt": "def inc(x):\n",
    "entry_point": "inc",
    "test": "def check(candidate):\n    assert candidate(1) == 2\n    assert candidate(7) == 8\n",
    "canonical_solution": "    return x + 1",
}
VERL = {
    "data_source": "taco",
    "reward_model": {"ground_truth": json.dumps(TESTS)},
    "extra_info": {"index": 3},
    "solution": QUICK,
}


def own(solution, **fields):
    return {"check": {"kind": "stdio", **TESTS, **fields}, "solution": solution}


def test_each_form_of_row_is_read_back_with_its_new_limit(rewardq):
    as_text = {"check": json.dumps(own(QUICK)["check"]), "solution": QUICK}
    rows = [own(QUICK), HUMANEVAL, VERL, as_text, {"kind": "stdio", **TESTS, "solution": QUICK}]
    run = rewardq("audit", rewardq.save("in.jsonl", rows), "--calibrate", "-o", "out.jsonl")
    *written, flat = rewardq.load("out.jsonl")
    assert [check_from(row).time_limit for row in written] == [0.5] * 4
    assert written[:3] == [
        own(QUICK, time_limit=0.5),
        HUMANEVAL | {"calibrated_time_limit": 0.5},
        VERL | {"extra_info": {"index": 3, "calibrated_time_limit": 0.5}},
    ]
    assert flat == rows[-1] | {"time_limit": 0.5}
    assert "5 of the clean rows have a lower time limit: 5 times their slowest test, and at least 0.5 s" in run.stdout


def test_the_slowest_solution_sets_the_limit_and_other_rows_keep_theirs(rewardq):
    kept = [
        own(None),
        own(SPIN, time_limit=1.1),
        own("import time\ntime.sleep(2.5)\nprint(1)"),  # it would pass the wall limit of the floor
        {"check": {"kind": "math", "gold": "2"}, "solution": r"\boxed{2}"},
    ]
    rewardq.save("in.jsonl", [own([QUICK, SPIN]), own(QUICK), *kept])
    run = rewardq("audit", "in.jsonl", "--calibrate", "--factor", 4, "--floor", 0.2, "-o", "out.jsonl", "--json")
    slow, quick, *others = rewardq.load("out.jsonl")
    assert 1.2 <= slow["check"]["time_limit"] <= 1.6
    assert quick["check"]["time_limit"] == 0.2
    assert others == kept
    assert json.loads(run.stdout)["calibration"] == {"rows": 2, "factor": 4, "floor": 0.2}


@pytest.mark.parametrize("row", [own(QUICK), own(QUICK, time_limit=3), HUMANEVAL, VERL])
def test_parquet_gets_a_column_for_the_limit(rewardq, row):
    pq.write_table(pa.Table.from_pylist([row]), rewardq.folder / "in.parquet")
    rewardq("audit", "in.parquet", "--calibrate", "-o", "out.parquet")
    (written,) = pq.read_table(rewardq.folder / "out.parquet").to_pylist()
    assert check_from(written).time_limit == 0.5


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--calibrate"], "name a file with -o"),
        (["--floor", "1"], "go with --calibrate"),
        (["--calibrate", "-o", "out.jsonl", "--factor", "0.5"], "--factor must be"),
        (["--calibrate", "-o", "out.jsonl", "--floor", "0"], "--floor"),
    ],
)
def test_a_wrong_call_writes_nothing(rewardq, options, said):
    assert said in rewardq("audit", rewardq.save("in.jsonl", [own(QUICK)]), *options, status=2).stderr
    assert rewardq.listing() == ["in.jsonl"]


def test_the_column_may_be_text_or_padding_but_must_be_seconds():
    assert check_from(HUMANEVAL | {"calibrated_time_limit": "0.7"}).time_limit == 0.7
    assert check_from(HUMANEVAL | {"calibrated_time_limit": float("nan")}).time_limit == 3
    with pytest.raises(InvalidInput, match="calibrated_time_limit"):
        check_from(HUMANEVAL | {"calibrated_time_limit": "soon"})
