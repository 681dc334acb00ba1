"""Trinity's own config, tasks, workflows and advantages. They are imported in the tests, which may be deselected."""

import json
from types import SimpleNamespace

import pytest

from rewardq.scoring.decoding import load_decoder
from rewardq.trainers import Ungraded, loop
from tests.datasets.mixes import MIXES
from tests.trainers.pages import blocks
from tests.trainers.samples import (
    DOUBLES,
    DOUBLING_JSON,
    MODEL,
    NUMBER,
    QUESTION,
    REASONED,
    REWARDS,
    UNGRADED,
    group_of,
    thinking_prompt,
)

pytestmark = pytest.mark.trainers

WORKFLOW, REWARD_FN = (block.text for block in blocks("docs/trainers/trinity.md", "yaml"))
CONFIGS = pytest.mark.parametrize(
    "config",
    [WORKFLOW, REWARD_FN, REWARD_FN.replace("math_workflow", "math_boxed_workflow")],
    ids=["Workflow", "RewardFn", "math_boxed"],
)


def experience(ids=(2,), **fields):
    import torch
    from trinity.common.experience import Experience

    return Experience(tokens=torch.tensor([1, *ids]), prompt_length=1, **fields)


@pytest.fixture
def explore(url, tmp_path, monkeypatch):
    """Run a row through the workflow that a config names, with a model that gives these responses."""
    from trinity.buffer.schema.formatter import TaskFormatter
    from trinity.common.config import load_config

    monkeypatch.setenv("REWARDQ_URL", url)

    def run(config, row, responses, repeat_times=None, max_tokens=None, template=str):
        (tmp_path / "config.yaml").write_text(config)
        taskset = load_config(tmp_path / "config.yaml").buffer.explorer_input.taskset
        taskset.repeat_times = repeat_times or len(responses)
        taskset.rollout_args.max_tokens = max_tokens
        formatter = TaskFormatter(taskset.to_storage_config())
        tokenizer = load_decoder(MODEL)._tokenizer

        def chat(messages, n, **_):
            ids = [tokenizer.encode(text + tokenizer.eos_token)[:max_tokens] for text in responses[:n]]
            seen = {"prompt_text": template(messages)}
            return [
                experience(one, response_text=tokenizer.decode(one, skip_special_tokens=True), **seen) for one in ids
            ]

        model = SimpleNamespace(chat=chat, model_path=MODEL)
        workflow = formatter.format({"question": "An earlier task", "answer": "-1"}).to_workflow(model)
        task = formatter.format({"question": "?", **row})
        task.batch_id = "7/evaluation"
        workflow.reset(task)
        workflow.set_repeat_times(len(responses), 10)
        return workflow.run()

    return run


@CONFIGS
def test_the_documented_config_rewards_experiences(explore, config):
    experiences = explore(config, {"answer": "1/2"}, [r"\boxed{0.5}", r"\boxed{2}"])
    assert [(one.reward, one.metrics["accuracy"], one.eid.run) for one in experiences] == [(1, 1, 10), (0, 0, 11)]


def test_the_workflow_grades_a_datasets_own_row_and_reports_verdicts(explore):
    right, silent = explore(WORKFLOW, {"input_output": DOUBLING_JSON}, [DOUBLES, ""])
    assert (right.reward, right.metrics["rewardq/verdict/correct"]) == (1, 1)
    assert (silent.reward, silent.metrics["rewardq/verdict/no_answer"]) == (0, 1)
    assert right.metrics["rewardq/latency_seconds"] > 0


def test_the_workflow_logs_the_step_and_returns_the_detail(explore, tmp_path):
    (wrong,) = explore(f"{WORKFLOW}      reward_fn_args: {{log: {tmp_path}/log}}", {"answer": "4", "id": "q3"}, ["5"])
    assert "does not match the gold 4" in wrong.info["rewardq_detail"]
    assert [json.loads(path.read_text())["id"] for path in (tmp_path / "log").iterdir()] == ["step7/q3"]


@pytest.mark.parametrize("mix", MIXES)
def test_the_workflow_grades_each_mix_with_no_option(explore, mix, url_for_mixes, monkeypatch):
    monkeypatch.setenv("REWARDQ_URL", url_for_mixes)
    config = WORKFLOW.replace("response_key: answer", "response_key: none")
    for row, *responses in MIXES[mix]:
        assert [one.reward for one in explore(config, row, responses)] == [1, 0], row


@CONFIGS
def test_a_draft_and_a_copied_question_get_0(explore, config):
    experiences = explore(config, {"question": QUESTION, "answer": "42"}, list(REASONED), template=thinking_prompt)
    assert [one.reward for one in experiences] == list(REASONED.values())


def test_the_workflow_reads_the_ending_from_the_tokens(explore):
    responses = ["So we get 4", "So then we get 4 and", "4<|endoftext|>5"]
    experiences = explore(WORKFLOW, {"answer": "4"}, responses, max_tokens=6)
    outcomes = [(one.reward, one.metrics["rewardq/cut_off"], one.metrics["rewardq/ran_on"]) for one in experiences]
    assert outcomes == [(1, 0, 0), (0, 1, 0), (1, 0, 1)]


def test_an_ungraded_response_has_no_advantage_only_where_the_group_is_whole(explore):
    from trinity.algorithm.advantage_fn.grpo_advantage import GRPOGroupedAdvantage

    row, responses = {"answer": json.dumps(NUMBER)}, [UNGRADED, "1", "0"]
    experiences, _ = GRPOGroupedAdvantage().process(explore(WORKFLOW, row, responses))
    assert [one.advantages[0].item() for one in experiences] == pytest.approx([0, 1, -1], abs=1e-5)
    with pytest.raises(Ungraded):
        explore(WORKFLOW, row, responses, repeat_times=6)
    with pytest.raises(Ungraded):
        explore(REWARD_FN, row, responses)


@pytest.mark.parametrize("scale", ["group", "batch"])
def test_advantages_and_dropped_groups_match_trinitys(scale):
    from trinity.algorithm.advantage_fn.grpo_advantage import GRPOGroupedAdvantage
    from trinity.common.experience import EID

    def process(**options):
        given = [
            experience(eid=EID(task=task), reward=reward) for task, group in enumerate(REWARDS) for reward in group
        ]
        return GRPOGroupedAdvantage(std_cal_level=scale, **options).process(given)[0]

    groups = [group_of(rewards) for rewards in REWARDS]
    ours = [value for group in loop.advantages(groups, like="trinity", scale=scale) for value in group]
    assert ours == pytest.approx([one.advantages.item() for one in process()], abs=1e-5)
    kept = [reward for group in loop.drop_flat(groups) for reward in group.rewards]
    assert kept == [one.reward for one in process(std_threshold=0)]


def test_the_reward_function_reports_verdicts_in_trinitys_log(explore, monkeypatch, capsys):
    monkeypatch.setattr("rewardq.trainers.trinity._rates._every", 0)
    explore(REWARD_FN, {"answer": "4"}, [r"\boxed{4}", r"\boxed{5}"])
    assert "wrong 100.0%; mean latency" in capsys.readouterr().out
