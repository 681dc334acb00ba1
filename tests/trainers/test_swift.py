"""The ms-swift adapter, with stand-ins for what its tests under the real trainer cannot set up on a CPU."""

from collections import defaultdict
from functools import partial
from types import SimpleNamespace

import pytest

from rewardq.trainers import Ungraded, swift, trl
from tests.trainers.samples import CHAT, NUMBER, UNGRADED, like_swift, said


class Trainer:
    num_generations, num_generations_eval = 2, 4

    def __init__(self, **settings):
        self._metrics = {"train": defaultdict(list), "eval": defaultdict(list)}
        vars(self).update(settings)

    def call(self, function, *arguments, **columns):
        return function(*arguments, **columns)


def replies(*texts):
    return [[said(text)] for text in texts]


@pytest.mark.parametrize("adapter", [swift, trl])
def test_each_completion_is_graded_beside_its_prompt(url, adapter):
    texts = replies(r"<think>Yes.</think>\boxed{4}", r"<think>Maybe \boxed{4}", r"<think>Yes.</think>\boxed{2 + 2}")
    assert like_swift(adapter.reward("solution", url=url), texts, solution="4") == [1, 0, 0]
    assert like_swift(partial(trl.format_reward, ends_with="boxed"), texts) == [1, 0, 1]


@pytest.mark.parametrize("adapter", [swift, trl])
def test_an_ungraded_completion_gets_the_mean_of_a_group_of_the_trainers_size(url, adapter):
    score = partial(like_swift, adapter.reward(url=url, retries=0), replies(UNGRADED, "1", UNGRADED, "0"), check=NUMBER)
    assert Trainer().call(score) == [1, 1, 0, 0]
    megatron = Trainer(unwrapped_models=[SimpleNamespace(training=False)])
    assert megatron.call(score) == score() == [0.5, 1, 0.5, 0]
    assert megatron._metrics["eval"]["rewardq/verdict/bad_check"] == [0.5]


def test_only_a_whole_group_gets_none(url):
    texts = replies(UNGRADED, UNGRADED, "1", "0")
    assert Trainer().call(like_swift, swift.reward(url=url, retries=0), texts, check=NUMBER) == [None, None, 1, 0]


def test_it_raises_if_the_rest_of_the_group_cannot_be_reached(url, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for call in (like_swift, partial(Trainer().call, like_swift)):
        with pytest.raises(Ungraded, match="rest of its group"):
            call(swift.reward(url=url, retries=0), replies(UNGRADED, "1"), check=NUMBER)


def test_the_samples_of_one_rollout_get_the_reward_of_its_last_and_count_once(url):
    pieces = [("a", "0"), ("a", "0"), ("b", "0"), ("c", UNGRADED)]
    rows = [
        {"request_id": request, "prompt_id": "prompt_0", "messages": [*CHAT, said(text)], "check": NUMBER}
        for request, text in [*pieces, ("a", "1")]  # another rank has the last
    ]
    columns = {name: [row[name] for row in rows[:-1]] for name in rows[0]}
    columns["trajectory_inputs"] = {name: [row for row in rows if row["request_id"] == name] for name in "abc"}
    trainer = Trainer(num_generations=3, dynamic_num_samples=True)
    assert trainer.call(swift.reward(url=url, retries=0), [text for _, text in pieces], **columns) == [1, 1, 0, 0.5]


def test_token_ids_in_place_of_text_are_decoded(url):
    trainer = Trainer(processing_class=SimpleNamespace(decode=lambda ids: "".join(map(chr, ids))))
    texts = replies([ord("4")], {"token_ids": [ord("5")]})
    assert trainer.call(like_swift, swift.reward("gold", url=url), texts, gold=4) == [1, 0]
