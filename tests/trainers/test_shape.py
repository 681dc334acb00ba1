"""`shape=` changes the reward, and leaves accuracy alone."""

import asyncio
import pickle
from types import SimpleNamespace

import pytest

import rewardq
from rewardq.trainers import OverlongPenalty, openrlhf, slime, trl, verl
from rewardq.trainers.trinity import RewardFn
from tests.trainers.samples import NUMBER, UNGRADED

PENALTY = OverlongPenalty(max_tokens=10, buffer=4)


def by_length(result, sample):
    return result.reward - len(sample.completion) / 4


def test_the_overlong_penalty_grows_over_the_buffer_on_the_chosen_scale(url):
    logged = {}
    function = pickle.loads(pickle.dumps(trl.reward(gold="gold", url=url, shape=PENALTY, reward_range=(-1, 1))))
    ids = [[0] * length for length in (6, 7, 10, 10)]
    rewards = function(completions=list("4445"), gold=[4] * 4, completion_ids=ids, log_metric=logged.__setitem__)
    assert rewards == [1, 0.75, 0, -2]
    assert logged["rewardq_gold/verdict/correct"] == 0.75


def test_an_ungraded_sample_gets_the_mean_of_the_shaped_rewards(url):
    function = trl.reward(url=url, shape=PENALTY, retries=0)
    ids = [[0] * length for length in (10, 1, 8)]
    assert function(completions=[UNGRADED, "1", "1"], check=[NUMBER] * 3, completion_ids=ids) == [0.75, 1, 0.5]


def test_a_shape_sees_the_row_and_the_prompt(url):
    function = trl.reward(gold="gold", url=url, shape=lambda _, sample: sample.row["weight"] + len(sample.prompt))
    assert function(["abc"], ["4"], gold=[4], weight=[2]) == [5]


def test_accuracy_is_reported_apart(url):
    options = {"url": url, "shape": f"{__name__}:by_length"}
    scored = verl.compute_score(data_source="math", solution_str="4", ground_truth="4", **options)
    assert (scored["score"], scored["acc"]) == (0.75, 1)
    assert RewardFn(**options)("4", truth="4") == {"accuracy": 1, "shaping": -0.25}
    reply = openrlhf.reward_func(["?4"], ["?"], ["4"], **options)
    assert (reply["rewards"], reply["scores"]) == (0.75, 1)


def test_a_config_file_gives_the_penalty_by_its_fields(url):
    args = SimpleNamespace(rewardq={"url": url, "shape": {"max_tokens": 10, "buffer": 4, "factor": 2}})
    sample = SimpleNamespace(response="4", label="4", response_length=7, metadata={})
    assert asyncio.run(slime.reward(args, sample)) == 0.5
    assert sample.metadata["rewardq"]["verdict/correct"] == 1


def test_the_penalty_is_refused_where_lengths_are_unknown(url):
    with pytest.raises(rewardq.InvalidInput, match="length in tokens"):
        verl.compute_score("math", "4", "4", url=url, shape=PENALTY)


@pytest.mark.parametrize("value", [None, float("nan"), "1"])
def test_a_shape_must_give_a_number(url, value):
    with pytest.raises(rewardq.InvalidInput, match="finite number"):
        verl.compute_score("math", "4", "4", url=url, shape=lambda *_: value)
