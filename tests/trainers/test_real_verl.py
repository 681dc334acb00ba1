"""verl's own config, loader, reward workers and estimator. They are imported in the tests, which may be deselected."""

import asyncio
import uuid

import numpy as np
import pytest

from rewardq.trainers import Ungraded, loop
from tests.trainers.pages import blocks, save_files
from tests.trainers.samples import DOUBLES, DOUBLING_JSON, MODEL, NUMBER, REWARDS, UNGRADED, group_of

pytestmark = pytest.mark.trainers

PAGE = "docs/trainers/verl.md"
FUNCTION, ASYNC_FUNCTION, MANAGER, ROUTES = (block.text.split() for block in blocks(PAGE, "sh"))


@pytest.fixture(autouse=True)
def _cluster(url, monkeypatch):
    monkeypatch.setenv("REWARDQ_URL", url)


def actor(overrides):
    """What verl runs in each Ray actor. It must be made in the event loop."""
    from hydra import compose, initialize_config_module
    from verl.experimental.reward_loop.reward_loop import RewardLoopWorker

    with initialize_config_module("verl.trainer.config", version_base=None):
        model = [f"actor_rollout_ref.model.path={MODEL}", "actor_rollout_ref.rollout.n=3"]
        return RewardLoopWorker(compose("ppo_trainer", model + overrides))


def batch(worker, rows, **columns):
    """A padded batch, from (data_source, response, ground_truth) rows."""
    import torch
    from verl import DataProto

    tokenizer = worker.input_tokenizer
    texts = [response + tokenizer.eos_token for _, response, _ in rows]
    responses = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
    prompts = torch.ones(len(rows), 2, dtype=torch.long)
    mask = torch.cat([prompts, responses["attention_mask"]], dim=1)
    columns |= {
        "data_source": [source for source, _, _ in rows],
        "reward_model": [{"style": "rule", "ground_truth": truth} for _, _, truth in rows],
        "extra_info": [{} for _ in rows],
    }
    tensors = {"prompts": prompts, "responses": responses["input_ids"], "attention_mask": mask}
    return DataProto.from_dict(tensors, {name: np.array(values, dtype=object) for name, values in columns.items()})


def score(overrides, rows, **columns):
    async def run():
        worker = actor(overrides)
        return await worker.compute_score_batch(batch(worker, rows, **columns))

    return asyncio.run(run())


def first_of_a_group():
    return {"uid": [str(uuid.uuid4())], "session_id": [0]}


def rewards(outputs):
    return [output["reward_score"] for output in outputs]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (FUNCTION, [1, 1, 0, 1]),
        ([*FUNCTION, "reward.reward_manager.name=dapo"], [1, 1, 0, 1]),
        (ASYNC_FUNCTION, [1, -1, -1, 1]),
        (MANAGER, [1, 0, 0, 1]),
    ],
    ids=["naive", "dapo", "async", "ours"],
)
def test_the_documented_overrides_score_a_batch(overrides, expected):
    rows = [("math", text, "1/2") for text in (r"\boxed{0.5}", "Answer: 0.5", r"\boxed{2}")]
    assert rewards(score(overrides, [*rows, ("apps", DOUBLES, DOUBLING_JSON)])) == expected


def test_the_documented_routes(tmp_path):
    save_files(PAGE, tmp_path)
    for overrides in (ROUTES, [f"reward.custom_reward_function.path={tmp_path}/my_reward.py"]):
        assert rewards(score(overrides, [("deepscaler", "4", "4")])) == [1]


def test_verdict_rates_and_latency_become_validation_metrics():
    from verl.trainer.ppo.metric_utils import process_validation_metrics

    extras = [output["reward_extra_info"] for output in score(FUNCTION, [("math", text, "4") for text in "4455"])]
    columns = {key: np.array([extra[key] for extra in extras]).tolist() for key in extras[0]}
    metrics = process_validation_metrics(["math"] * 4, ["uid"] * 4, columns)["math"]
    assert metrics["verdict_wrong"]["mean@4"] == metrics["acc"]["mean@4"] == 0.5
    assert metrics["latency_seconds"]["mean@4"] > 0


def test_the_manager_sees_a_group_that_is_scattered_over_actors():
    uid = str(uuid.uuid4())

    async def run():
        workers = [actor([*MANAGER, "+reward.reward_kwargs.retries=0"]) for _ in range(3)]

        def send(at, text):
            return workers[at].compute_score(batch(workers[at], [("check", text, NUMBER)], uid=[uid], session_id=[at]))

        ungraded = asyncio.create_task(send(0, UNGRADED))
        second = await send(1, "1")  # a graded sample does not wait for the third
        assert not ungraded.done()
        third = await send(2, "0.5")
        return [await ungraded, second, third]

    assert rewards(asyncio.run(run())) == [0.75, 1, 0.5]


def test_the_manager_sees_unnumbered_groups_in_one_actor():
    rows = [("check", text, NUMBER) for text in (UNGRADED, "1", "1", UNGRADED, "0", "1")]
    uids = [str(uuid.uuid4()), str(uuid.uuid4())] * 3
    assert rewards(score(MANAGER, rows, uid=uids)) == [0.5, 1, 1, 1, 0, 1]


def test_the_manager_raises_when_the_rest_of_the_group_never_comes():
    with pytest.raises(Ungraded, match="rest of its group"):
        score([*MANAGER, "+reward.reward_kwargs.timeout=2"], [("check", UNGRADED, NUMBER)], **first_of_a_group())


def test_a_bad_gold_makes_the_manager_wait_for_nobody():
    (output,) = score(MANAGER, [("math", "4", "")], **first_of_a_group())
    assert (output["reward_score"], output["reward_extra_info"]["verdict"]) == (0, "bad_check")


def test_the_manager_puts_each_reward_on_the_last_token():
    async def run():
        worker = actor(MANAGER)
        return type(worker.reward_manager).assemble_rm_scores(
            batch(worker, [("math", "4", 4), ("math", "44", 4)]), [1, 2]
        )

    assert asyncio.run(run()).tolist() == [[0, 1, 0], [0, 0, 2]]


@pytest.mark.parametrize("scale", ["group", "none"])
def test_advantages_match_verls(scale):
    import torch
    from verl.trainer.ppo.core_algos import compute_grpo_outcome_advantage

    scores = torch.tensor([[reward] for group in REWARDS for reward in group], dtype=torch.float64)
    uids = np.array([uid for uid, group in enumerate(REWARDS) for _ in group])
    theirs, _ = compute_grpo_outcome_advantage(
        scores, torch.ones_like(scores), uids, norm_adv_by_std_in_grpo=scale == "group"
    )
    ours = loop.advantages(map(group_of, REWARDS), like="verl", scale=scale)
    assert np.concatenate(ours) == pytest.approx(theirs.flatten().numpy(), abs=1e-7)
