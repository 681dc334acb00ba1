"""Inputs that the tests of several trainers use."""

import json
from importlib.resources import files
from types import SimpleNamespace

from rewardq import Group, Result, Verdict

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NUMBER = {"kind": "custom", "name": "evaluate"}
"""A check by which a completion is its own reward."""
UNGRADED = "None"

DOUBLING = {"inputs": [f"{n}\n" for n in range(12)], "outputs": [f"{2 * n}\n" for n in range(12)]}
DOUBLING_JSON = json.dumps(DOUBLING)
DOUBLES = "```python\nprint(2 * int(input()))\n```"
FAILS_LAST_THREE = "```python\nprint(2 * min(int(input()), 8))\n```"

CHAT = [{"role": "user", "content": "What is 2 + 2?"}]
QUESTION = r"What is $6 \cdot 7$?"
REASONED = {r"Maybe \boxed{42}. But": 0, r"Hm.</think>\boxed{6 \cdot 7}": 0, r"Hm.</think>\boxed{42}": 1}
"""A draft, a copied question and an answer, with their rewards, after a template that opens the reasoning."""

REWARDS = [[1, 0, 0, 1], [0, 0, 0, 1], [1, 1, 1, 1], [0.25, -1, 1.1, 0.5], [0, 0.0001, 0, 0], [1], [0, 1]]


def thinking_tokenizer():
    """A real tokenizer with Qwen 3.5's chat template, which ends the prompt with `<think>`."""
    from transformers import AutoTokenizer

    template = files("trl") / "chat_templates/qwen3_5_think.jinja"
    return AutoTokenizer.from_pretrained(MODEL, chat_template=template.read_text())


def thinking_prompt(messages=({"role": "user", "content": QUESTION},)):
    return thinking_tokenizer().apply_chat_template(list(messages), tokenize=False, add_generation_prompt=True)


def said(text):
    return {"role": "assistant", "content": text}


def like_swift(function, replies, truncated=(), **row):
    """Call a function as ms-swift does. Each reply is the messages that follow the prompt."""
    places = range(len(replies))
    return function(
        [messages[-1]["content"] for messages in replies],
        trainer_state=SimpleNamespace(global_step=3),
        messages=[[*CHAT, *messages] for messages in replies],
        prompt_id=["prompt_0"] * len(replies),
        request_id=[f"request-{at}" for at in places],
        finish_reason=["length" if at in truncated else "stop" for at in places],
        is_truncated=[at in truncated for at in places],
        rollout_infos=[{} for _ in places],
        response_token_ids=[[[at] for one in replies[at] if one["role"] == "assistant"] for at in places],
        **{name: [value] * len(replies) for name, value in row.items()},
    )


def group_of(rewards, **fields):
    results = [
        Result.unscored("lost") if reward is None else Result(verdict=_verdict(reward), reward=float(reward))
        for reward in rewards
    ]
    return Group(id="g", results=results, **fields)


def _verdict(reward):
    return Verdict.CORRECT if reward >= 1 else Verdict.WRONG
