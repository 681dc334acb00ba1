"""The rows of every open mix go through each adapter with no option set."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from rewardq.trainers import openrlhf, slime, trl, verl
from rewardq.trainers.trinity import RewardFn
from tests.datasets.mixes import MIXES

pytestmark = pytest.mark.slow

CASES = [case for cases in MIXES.values() for case in cases]
COMPLETIONS = [text for case in CASES for text in (case.right, case.wrong)]
ROWS = [case.row for case in CASES for _ in range(2)]


@pytest.fixture(autouse=True)
def _cluster(url_for_mixes, monkeypatch):
    monkeypatch.setenv("REWARDQ_URL", url_for_mixes)


def through_trl():
    """One batch of all the mixes, whose columns are padded with nulls."""
    columns = {name: [row.get(name) for row in ROWS] for name in set().union(*ROWS)}
    return trl.reward()(prompts=columns.pop("prompt"), completions=COMPLETIONS, **columns)


def through_slime():
    pairs = zip(ROWS, COMPLETIONS, strict=True)
    samples = [SimpleNamespace(response=text, label=None, metadata=row) for row, text in pairs]
    return asyncio.run(slime.reward(SimpleNamespace(), samples))


def through_openrlhf():
    queries = [f"?{text}<|im_end|>" for text in COMPLETIONS]
    return openrlhf.reward_func(queries, ["?"] * len(ROWS), list(map(json.dumps, ROWS)))["rewards"]


def through_trinity():
    return [RewardFn()(text, truth=row)["accuracy"] for row, text in zip(ROWS, COMPLETIONS, strict=True)]


@pytest.mark.parametrize("adapter", [through_trl, through_slime, through_openrlhf, through_trinity])
def test_whole_rows(adapter):
    assert adapter() == [1, 0] * len(CASES)


def test_verl_rows():
    for row, *completions in (case for case in CASES if "reward_model" in case.row):
        truth, extra_info = row["reward_model"]["ground_truth"], row["extra_info"]
        assert [verl.compute_score(row["data_source"], text, truth, extra_info) for text in completions] == [1, 0], row
