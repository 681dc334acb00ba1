"""What a client reports of the results that it has given its callers. `lua/count.lua` makes a run's figures from it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import msgspec

from rewardq.results import Result

_LARGEST_REWARD = 1e100
"""A custom check may give any finite reward, and Redis refuses a sum that is not finite."""
_LAST_STEP = 10**14 - 1
"""Lua writes a number with 14 digits."""


class Receipt(NamedTuple):
    tally: str
    """JSON for the kind, the step or null, the sum of the rewards, and the count of each verdict."""
    group: str = ""
    generation: str = ""
    """Empty for results that no caller can be given again."""


def tally_of(kind: str, step: int | None, results: Iterable[Result]) -> str:
    verdicts: dict[str, int] = {}
    total = 0.0
    for result in results:
        verdicts[result.verdict] = verdicts.get(result.verdict, 0) + 1
        if reward := result.reward:
            total += reward if abs(reward) < _LARGEST_REWARD else math.copysign(_LARGEST_REWARD, reward)
    step = int(step) if isinstance(step, Integral) and 0 <= int(step) <= _LAST_STEP else None
    return msgspec.json.encode((kind, step, total, {str(verdict): n for verdict, n in verdicts.items()})).decode()
