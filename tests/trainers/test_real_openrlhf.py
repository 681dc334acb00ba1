"""OpenRLHF's own executor and HTTP client, with a real tokenizer and a scripted engine."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.gateway.serving import serving
from tests.trainers.pages import save_files
from tests.trainers.samples import MODEL

pytestmark = pytest.mark.trainers


def rollouts(remote_url, max_length=512):
    from openrlhf.utils.agent import SingleTurnAgentExecutor
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    chat = [{"role": "user", "content": r"Answer like \boxed{4}. What is 2 + 2?"}]
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    executor = SingleTurnAgentExecutor(remote_url)

    def rollout(response):
        async def generate(*args, **kwargs):
            tokens = tokenizer.encode(response + tokenizer.eos_token)
            return SimpleNamespace(outputs=[SimpleNamespace(token_ids=tokens, finish_reason="stop")])

        sampling, engine = SimpleNamespace(max_tokens=16, logprobs=None), SimpleNamespace(generate=generate)
        return asyncio.run(executor.execute(prompt, "4", sampling, max_length, tokenizer, engine))

    return [rollout("Answer: 4"), rollout("I do not know.")]


@pytest.mark.parametrize("max_length", [512, 42], ids=["whole prompt", "truncated prompt"])
def test_the_documented_file_rewards_rollouts(url, tmp_path, monkeypatch, max_length):
    monkeypatch.setenv("REWARDQ_URL", url)
    save_files("docs/trainers/openrlhf.md", tmp_path)
    right, silent = rollouts(str(tmp_path / "reward.py"), max_length)
    assert (right["reward"], right["scores"], silent["reward"]) == (1, 1, 0)
    assert silent["extra_logs"]["rewardq/verdict/no_answer"] == 1


def test_the_server_rewards_rollouts_given_the_token_in_the_url(url):
    with serving(url, "--token", "secret") as address:
        outputs = rollouts(address.replace("//", "//rewardq:secret@") + "/openrlhf?reward_range=[-1%2C1]")
    assert [(output["reward"], output["scores"]) for output in outputs] == [(1, 1), (-1, 0)]
