"""Inputs that the tests of several trainers use."""

import json

from rewardq import Group, Result, Verdict

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NUMBER = {"kind": "custom", "name": "evaluate"}
"""A check by which a completion is its own reward."""
UNGRADED = "None"

DOUBLING = {"inputs": [f"{n}\n" for n in range(12)], "outputs": [f"{2 * n}\n" for n in range(12)]}
DOUBLING_JSON = json.dumps(DOUBLING)
DOUBLES = "```python\nprint(2 * int(input()))\n```"
FAILS_LAST_THREE = "```python\nprint(2 * min(int(input()), 8))\n```"

REWARDS = [[1, 0, 0, 1], [0, 0, 0, 1], [1, 1, 1, 1], [0.25, -1, 1.1, 0.5], [0, 0.0001, 0, 0], [1], [0, 1]]


def group_of(rewards, **fields):
    results = [
        Result.unscored("lost") if reward is None else Result(verdict=_verdict(reward), reward=float(reward))
        for reward in rewards
    ]
    return Group(id="g", results=results, **fields)


def _verdict(reward):
    return Verdict.CORRECT if reward >= 1 else Verdict.WRONG
