import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rewardq.offline import verl_function

pytestmark = pytest.mark.slow


def generations(rewardq, *rows):
    table = [
        {
            "data_source": source,
            "prompt": [{"role": "user", "content": "?"}],
            "reward_model": {"style": "rule", "ground_truth": truth},
            "extra_info": {"index": index},
            "responses": responses,
        }
        for index, (source, truth, responses) in enumerate(rows)
    ]
    pq.write_table(pa.Table.from_pylist(table), rewardq.folder / "gen.parquet")
    return "gen.parquet"


def test_the_score_of_a_data_source_is_the_mean_of_its_row_means(rewardq):
    file = generations(
        rewardq,
        ("openai/gsm8k", "4", ["#### 4", "#### 5", "#### 6", "#### 7"]),
        ("openai/gsm8k", "4", ["#### 4", "#### 4"]),
        ("Idavidrein/gpqa", "B", ["Answer: B", "Answer: C"]),
        ("apps", json.dumps({"inputs": ["1\n", "2\n"], "outputs": ["1\n", "2\n"]}), ["```python\nprint(1)\n```"]),
    )
    lines = rewardq("score", file).stdout.splitlines()
    assert [line for line in lines if line.startswith(("test_score/", "pass@"))] == [
        "test_score/openai/gsm8k: 0.6250",
        "pass@1/openai/gsm8k: 0.6250",
        "pass@2/openai/gsm8k: 0.7500",
        "test_score/Idavidrein/gpqa: 0.5000",
        "pass@1/Idavidrein/gpqa: 0.5000",
        "pass@2/Idavidrein/gpqa: 1.0000",
        "test_score/apps: 0.5000",
        "pass@1/apps: 0.0000",
    ]


def test_an_unknown_data_source_says_how_to_route_it(rewardq):
    file = generations(rewardq, ("mine", "4", [r"\boxed{4}"]))
    assert "--route" in rewardq("score", file, status=2).stderr
    assert "test_score/mine: 1.0000" in rewardq("score", file, "--route", "mine=math").stdout


def test_a_reward_function_runs_on_workers_under_a_time_limit(rewardq):
    (rewardq.folder / "beside.py").write_text("BONUS = 10")
    (rewardq.folder / "reward.py").write_text(
        "from beside import BONUS\n"
        "def grade(data_source, solution_str, ground_truth, extra_info=None):\n"
        "    while solution_str == 'hang': pass\n"
        "    if solution_str == 'raise': raise KeyError('oops')\n"
        "    return {'score': BONUS + extra_info['index']} if solution_str == ground_truth else -1\n"
    )
    file = generations(rewardq, ("mine", "a", ["a", "b"]), ("mine", "b", ["hang", "b", "raise"]))
    del rewardq.env["REWARDQ_URL"]
    rewardq("score", file, "--reward-function", "reward.py:grade", "--set", "time_limit=0.3", "-o", "out", status=1)
    first, second = rewardq.load("out")
    assert (first["rewards"], second["rewards"]) == ([10, -1], [0, 11, None])
    assert [result["verdict"] for result in second["results"]] == ["time_limit", "correct", "bad_check"]


def test_a_reward_function_that_does_not_load_stops_the_run(rewardq):
    (rewardq.folder / "reward.py").write_text("import absent_module")
    del rewardq.env["REWARDQ_URL"]
    run = rewardq("score", generations(rewardq, ("mine", "a", ["a"])), "--reward-function", "reward.py", status=2)
    assert "cannot load" in run.stderr
    assert "absent_module" in run.stderr


def test_workers_that_lack_the_function_are_told_how_to_get_it(rewardq):
    (rewardq.folder / "reward.py").write_text("def compute_score(*_): return 1")
    run = rewardq("score", generations(rewardq, ("mine", "a", ["a"])), "--reward-function", "reward.py", status=2)
    assert "start the workers with REWARDQ_CUSTOM=compute_score-" in run.stderr


@pytest.mark.parametrize(
    "source",
    [
        "def f(source, response, truth): return source + response + truth",
        "def f(solution_str, ground_truth, data_source, extra_info): return data_source + solution_str + ground_truth",
        "def f(solution_str, ground_truth, **rest): return rest['data_source'] + solution_str + ground_truth",
        "def f(a, b, c, extra): return a + b + c",
        "async def f(source, response, truth, extra_info): return {'score': source + response + truth}",
    ],
)
def test_each_of_verls_ways_to_call_a_function_works(tmp_path, monkeypatch, source):
    (tmp_path / "reward.py").write_text(source)
    monkeypatch.setenv("REWARDQ_VERL_FUNCTION", f"{tmp_path}/reward.py:f")
    monkeypatch.syspath_prepend(tmp_path)  # so that the loader's addition is undone
    assert verl_function.call("2", data_source="1", ground_truth="3", extra_info=None) == "123"
