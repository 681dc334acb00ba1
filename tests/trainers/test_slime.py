import asyncio
import pkgutil
from types import SimpleNamespace

import pytest
import yaml

from rewardq.trainers import Ungraded
from rewardq.trainers.slime import log_metrics, reward
from tests.trainers.pages import blocks
from tests.trainers.samples import DOUBLES, DOUBLING_JSON, NUMBER, UNGRADED

pytestmark = pytest.mark.slow


def sample(response, label="4", **fields):
    return SimpleNamespace(
        **{"prompt": "?", "metadata": {}, "group_index": 0, **fields}, response=response, label=label
    )


def call(url, samples, *, timeout=120, **args):
    defaults = {"group_rm": False, "reward_key": None, "rewardq": {"url": url, "retries": 0, "timeout": timeout}}
    return asyncio.run(reward(SimpleNamespace(**defaults | args), samples))


def test_a_sample_gives_a_number_and_a_list_a_list(url):
    assert call(url, sample("Answer: 4<|im_end|>")) == 1
    assert call(url, [sample("4"), sample("5")]) == [1, 0]
    assert call(url, []) == []


def test_a_reward_key_gives_a_dict_with_the_verdict(url):
    assert call(url, sample("5"), reward_key="score", eval_reward_key="acc") == {
        "score": 0,
        "acc": 0,
        "verdict": "wrong",
        "detail": "the answer in the closing sentence does not match the gold 4",
    }


def test_metadata_can_be_the_row(url):
    assert call(url, sample(DOUBLES, None, metadata={"input_output": DOUBLING_JSON})) == 1
    assert call(url, sample("0.5", metadata={"check": NUMBER})) == 0.5


def test_only_a_whole_group_gives_a_neutral_reward(url):
    group = [sample(text, NUMBER) for text in ("1", UNGRADED, "0")]
    assert call(url, group, group_rm=True) == [1, 0.5, 0]
    with pytest.raises(Ungraded):
        call(url, group, group_rm=False)


def test_a_bad_check_makes_its_group_flat_but_an_outage_raises(url, redis_server):
    assert call(url, [sample("4", ""), sample("5", "")], group_rm=True) == [0, 0]
    with pytest.raises(Ungraded, match="nothing else in its group"):
        call(redis_server.url, [sample("4"), sample("5")], group_rm=True, timeout=1)


def test_waiting_leaves_the_event_loop_free(redis_server, start_worker):
    async def rollout():
        waiting = asyncio.create_task(reward(SimpleNamespace(rewardq={"url": redis_server.url}), sample("4")))
        assert not (await asyncio.wait([waiting], timeout=0.5))[0]
        start_worker("-c", "1")
        return await waiting

    assert asyncio.run(rollout()) == 1


def test_verdict_rates_join_slimes_metrics(url):
    shared = {}
    samples = [sample(text, metadata=shared) for text in "4555"]
    call(url, samples)
    metrics = {}
    assert log_metrics(0, None, [*samples, sample("not scored by us")], metrics, 1.0) is False
    assert metrics["rollout/rewardq/verdict/correct"] == 0.25
    assert metrics["rollout/rewardq/latency_seconds"] > 0


def test_the_documented_arguments(url, monkeypatch):
    monkeypatch.setenv("REWARDQ_URL", url)
    (arguments,), (config,) = (blocks("docs/trainers/slime.md", language) for language in ("sh", "yaml"))
    assert list(map(pkgutil.resolve_name, arguments.text.split()[1::2])) == [reward, log_metrics]
    args = SimpleNamespace(**yaml.safe_load(config.text))
    assert asyncio.run(reward(args, [sample(r"\boxed{4}"), sample("4")])) == [1, 0]
