"""pass@k and maj@k over a set of prompts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rewardq.offline.estimators import Outcome, majority_at, pass_at
from rewardq.offline.intervals import Mean

Interval = tuple[float, float]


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

    @property
    def ks(self) -> list[int]:
        """Those that were chosen, or else the smallest group's size and the powers of two below it."""
        powers = (2**power for power in range(self._smallest.bit_length()))
        return self._chosen or sorted({self._smallest, *powers} - {0})

    @property
    def names(self) -> list[str]:
        return [*(f"pass@{k}" for k in self.ks), *(f"maj@{k}" for k in self.ks if k > 1 and self._has_votes)]

    def measure(self, groups: Sequence[Outcome]) -> Iterator[tuple[str, float, int]]:
        """Each metric of one prompt: its sum over the groups that have k graded samples, and their number."""
        for k in self.ks:
            if enough := [outcome for outcome in groups if outcome.graded >= k]:
                yield f"pass@{k}", sum(pass_at(outcome, k) for outcome in enough), len(enough)
                if k > 1 and self._has_votes:
                    yield f"maj@{k}", sum(majority_at(outcome, k) for outcome in enough), len(enough)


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
