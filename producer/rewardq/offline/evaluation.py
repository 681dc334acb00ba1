"""pass@k and maj@k over a set of prompts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from rewardq.offline.estimators import Outcome, majority_at, pass_at
from rewardq.offline.intervals import Mean

Interval = tuple[float, float]
_Measure = tuple[str, float, int]


class Metrics:
    """Which metrics a set of groups has. It must see every group before any is measured."""

    def __init__(self, chosen_ks: Sequence[int]) -> None:
        self._chosen = sorted({1, *chosen_ks}) if chosen_ks else []
        self._smallest = 0
        self._has_votes = False

    def see(self, samples: int, outcome: Outcome) -> None:
        if outcome.graded:
            self._smallest = min(self._smallest or samples, samples)
            self._has_votes = self._has_votes or outcome.voters > 0

    @cached_property
    def ks(self) -> tuple[int, ...]:
        """Those that were chosen, or else the smallest group's size and the powers of two below it."""
        powers = (2**power for power in range(self._smallest.bit_length()))
        return tuple(self._chosen or sorted({self._smallest, *powers} - {0}))

    @property
    def names(self) -> list[str]:
        return [*(f"pass@{k}" for k in self.ks), *(f"maj@{k}" for k in self.ks if k > 1 and self._has_votes)]

    def measure(self, groups: Sequence[Outcome]) -> Sequence[_Measure]:
        """Each metric of one prompt: its sum over the groups that have k graded samples, and their number."""
        return (_remembered if len(groups) == 1 else _measures)(tuple(groups), self.ks, self._has_votes)


def _measures(groups: tuple[Outcome, ...], ks: tuple[int, ...], has_votes: bool) -> Sequence[_Measure]:
    found = []
    for k in ks:
        if enough := [outcome for outcome in groups if outcome.graded >= k]:
            found.append((f"pass@{k}", sum(pass_at(outcome, k) for outcome in enough), len(enough)))
            if k > 1 and has_votes:
                found.append((f"maj@{k}", sum(majority_at(outcome, k) for outcome in enough), len(enough)))
    return found


_remembered = lru_cache(maxsize=1024)(_measures)


class Evaluation:
    def __init__(self, chosen_ks: Sequence[int]) -> None:
        self.metrics = Metrics(chosen_ks)
        self.prompts = 0
        self._means: defaultdict[str, Mean] = defaultdict(Mean)

    def add_prompt(self, groups: Sequence[Outcome]) -> None:
        self.prompts += 1
        for name, total, count in self.metrics.measure(groups):
            self._means[name].add(total, count)

    def figures(self) -> dict[str, Any]:
        means = {name: self._means[name] for name in self.metrics.names}
        return {
            "prompts": self.prompts,
            **{name: mean.value for name, mean in means.items()},
            "intervals": {name: interval_json(mean, mean.interval_of_share()) for name, mean in means.items()},
        }


def interval_json(mean: Mean, interval: Interval | None) -> dict[str, Any]:
    low, high = interval or (None, None)
    return {"low": low, "high": high, "prompts": mean.prompts}


def four_places(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{round(value, 4) + 0.0:{sign}.4f}"


def interval_text(interval: dict[str, Any], sign: str = "") -> str:
    low, high = interval["low"], interval["high"]
    return "-" if low is None else f"[{four_places(low, sign)}, {four_places(high, sign)}]"
