"""The rows that hold an entry, and the ways from them to a reward."""

import json
import subprocess
import sys

import numpy as np
import pytest

from rewardq import Puzzle, Verdict, check_from
from rewardq.datasets.errors import UnknownSource
from rewardq.datasets.resolve import resolve
from rewardq.store.batching import Part, StoredCheck, plan_tasks
from rewardq.trainers import trl, verl

GRAPH = {"vertices": [0, 1], "edges": [[0, 1]], "color_options": [1, 2]}
LEGS = {"question": "Legs on 2 cats?", "answer": "8", "metadata": {"source_dataset": "leg_counting"}}
COLORS = {"question": "Color it.", "answer": None, "metadata": {"source_dataset": "graph_color", "puzzle": GRAPH}}
THINKING = {**LEGS, "prompt": "Legs on 2 cats?\n<think>\n"}
ANSWERS = {"leg_counting": "<answer>8</answer>", "graph_color": '<answer>{"0": 1, "1": 2}</answer>'}


def shapes(entry):
    metadata, prompt = entry["metadata"], [{"role": "user", "content": entry["question"]}]
    gym = {**entry, "responses_create_params": {"input": prompt}}

    def guru(ground_truth, **extra_info):
        reward_model = {"style": "rule", "ground_truth": ground_truth}
        return {
            "data_source": "reasoning_gym",
            "prompt": prompt,
            "reward_model": reward_model,
            "extra_info": extra_info,
        }

    return {
        "the library's": entry,
        "with its metadata as text": {**entry, "metadata": json.dumps(metadata)},
        "under a name of the user's": {**entry, "data_source": "my_puzzles"},
        "Nemotron's": {**gym, "agent_ref": {"type": "responses_api_agents", "name": "reasoning_gym_simple_agent"}},
        "NeMo Gym's": gym,
        "Guru's": guru(entry["answer"], task=metadata["source_dataset"], metadata=json.dumps(metadata)),
        "Guru's with the entry": guru(entry["answer"], task=metadata["source_dataset"], entry=entry),
        "with the entry as its ground truth": guru(json.dumps(entry)),
    }


@pytest.mark.parametrize("shape", shapes(LEGS))
@pytest.mark.parametrize("entry", [LEGS, COLORS], ids=ANSWERS)
def test_each_shape_of_row_gives_the_same_check(entry, shape):
    task, metadata = entry["metadata"]["source_dataset"], entry["metadata"]
    check = check_from(shapes(entry)[shape])
    assert (check.task, check.gold, json.loads(check.metadata)) == (task, entry["answer"], metadata)
    assert check.question == entry["question"]


def test_a_trainers_label_may_be_the_gold_or_the_entry():
    assert resolve(LEGS, label="8") == resolve({}, label=json.dumps(LEGS)) == check_from(LEGS)
    row = {"data_source": "reasoning_gym", "extra_info": {"task": "codeio"}}
    assert resolve(row, label='{"answer": 3}') == Puzzle(task="codeio", gold='{"answer": 3}')


@pytest.mark.parametrize(
    ("system", "place"),
    [("Be brief.", "auto"), ("Use <answer></answer> tags.", "tags"), (r"Use <answer> tags or \boxed{}.", "marked")],
)
def test_tags_are_required_only_if_the_prompt_asks_for_them(system, place):
    prompt = [{"role": "system", "content": system}, {"role": "user", "content": LEGS["question"]}]
    assert check_from({**LEGS, "responses_create_params": {"input": prompt}}).answer == place
    assert resolve(LEGS, prompt=prompt).answer == place


def test_a_tables_arrays_and_padding_are_undone():
    metadata = {"numbers": np.array([2, 3]), "target": np.int64(6), "puzzle": None, "difficulty": {"size": None}}
    assert json.loads(Puzzle(task="countdown", metadata=metadata).metadata) == {
        "numbers": [2, 3],
        "target": 6,
        "difficulty": {},
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"data_source": "reasoning_gym", "answer": "8"}, "extra_info.task"),
        ({**LEGS, "metadata": {"source_dataset": "legs"}}, "no task called 'legs'"),
    ],
)
def test_a_row_without_a_known_task_is_refused(row, cause):
    with pytest.raises(UnknownSource, match=cause):
        check_from(row)


def rewardq(*arguments):
    command = [sys.executable, "-c", "from rewardq.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_score_grades_a_file_of_every_shape(cluster_url, tmp_path):
    rows = [
        {**row, "completions": [ANSWERS[entry["metadata"]["source_dataset"]], "<answer>4</answer>"]}
        for entry in (LEGS, COLORS)
        for row in shapes(entry).values()
    ]
    done = rewardq("score", write(tmp_path / "rows.jsonl", rows), "-o", tmp_path / "out.jsonl", "--url", cluster_url)
    assert done.returncode == 0, done.stderr
    scored = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [[result["reward"] for result in row["results"]] for row in scored] == [[1, 0]] * len(rows)


def test_audit_finds_the_entries_whose_own_solution_fails(cluster_url, tmp_path):
    wrong_example = {**COLORS, "metadata": {**COLORS["metadata"], "possible_answer": {"0": 1, "1": 1}}}
    wrong_gold = {**LEGS, "metadata": {"source_dataset": "countdown", "numbers": [8], "target": 9}}
    sound = rewardq("audit", write(tmp_path / "sound.jsonl", [LEGS, COLORS, THINKING]), "--url", cluster_url)
    assert sound.returncode == 0, sound.stdout + sound.stderr
    broken = rewardq("audit", write(tmp_path / "broken.jsonl", [wrong_example, wrong_gold]), "--url", cluster_url)
    assert "gold_fails" in broken.stdout
    assert "fails its own gold" in broken.stdout


def test_the_adapters_grade_the_rows_with_no_option(cluster_url):
    completions = [ANSWERS["graph_color"], "<answer>{}</answer>"]
    columns = {column: [value] * 2 for column, value in COLORS.items()}
    assert trl.reward(url=cluster_url)(prompts=["Color it."] * 2, completions=completions, **columns) == [1, 0]
    row = shapes(COLORS)["Guru's"]
    arguments = {"data_source": row["data_source"], "ground_truth": None, "extra_info": row["extra_info"]}
    scores = [verl.compute_score(solution_str=text, url=cluster_url, **arguments) for text in completions]
    assert [score["score"] for score in scores] == [1, 0]


def test_many_answers_share_a_task_and_one_that_stalls_holds_up_no_other(client):
    check = Puzzle(task="simple_integration", metadata={"integrand": "2*x", "variable": "x"}, time_limit=0.1)
    stalling = "x**2 + (x - 0.3719)**900 * sin(x + 1)**90 * cos(3*x + 2)**90"
    completions = [stalling, *(f"x**2 + {constant}" for constant in range(199))]
    assert len(plan_tasks([Part("g", StoredCheck.of(check), completions, len(completions))])) == 1
    verdicts = [result.verdict for result in client.score(check, completions).results]
    assert verdicts == [Verdict.TIME_LIMIT] + [Verdict.CORRECT] * 199


@pytest.mark.slow
def test_a_worker_without_the_extra_leaves_puzzles_to_others(start_worker, own_client, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['reasoning_gym'] = None\n")
    lacking = start_worker(PYTHONPATH=tmp_path)
    assert "rewardq[puzzles]" not in lacking.log
    (result,) = own_client.score(check_from(LEGS), ["<answer>8</answer>"]).results
    assert result.verdict is Verdict.UNSCORED
    assert "rewardq[puzzles]" in result.detail
    start_worker()
    completions = [f"{number}. <answer>8</answer>" for number in range(100)]
    assert own_client.score(check_from(LEGS), completions).rewards == [1] * 100
