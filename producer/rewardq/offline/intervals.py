"""Means over prompts, with 95% intervals. The samples of one prompt are not independent, so the prompt is the unit."""

from __future__ import annotations

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
_ROUNDING = 1e-9


class Mean:
    """The mean over groups, of which a prompt may have several, as when a log spans epochs."""

    def __init__(self) -> None:
        self.prompts = self._groups = self._squared_groups = 0
        self._total = self._squares = self._products = self._largest = 0.0

    def add(self, total: float, groups: int = 1) -> None:
        """Add a prompt, with the sum of its groups' values."""
        self.prompts += 1
        self._groups += groups
        self._total += total
        self._squares += total * total
        self._products += total * groups
        self._squared_groups += groups * groups
        self._largest = max(self._largest, abs(total))

    @property
    def value(self) -> float | None:
        return self._total / self._groups if self._groups else None

    def interval_of_share(self) -> tuple[float, float] | None:
        """For values from 0 to 1. It is Wilson's interval if each is 0 or 1, and narrower as they vary less.

        Their variance is pulled toward that of 0s and 1s, so that a few prompts that happen to agree prove little.
        """
        if (mean := self.value) is None:
            return None
        prompts, most = self._groups**2 / self._squared_groups, mean * (1 - mean)
        measured = min(self._scatter(mean) / (self._squared_groups * most), 1.0) if most > 0 else 1.0
        pull = _Z**2 / prompts * (prompts * measured + _Z**2) / (prompts + _Z**2)
        centre, reach = mean + pull / 2, math.sqrt(max(pull * most, 0) + pull**2 / 4)
        return _around(mean, centre / (1 + pull), reach / (1 + pull), lowest=0.0)

    def interval_of_difference(self) -> tuple[float, float] | None:
        """For each prompt's difference of two shares. If each share is 0 or 1, it is Bonett and Price's interval.

        It adds two prompts with the largest difference, one each way, so that a few equal differences prove little.
        """
        if (mean := self.value) is None:
            return None
        prompts, added = self.prompts + 2, self._largest if self._largest > _ROUNDING else 1.0
        centre = self._total / prompts
        reach = _Z * math.sqrt(self._squares + 2 * added**2 - prompts * centre**2) / prompts
        return _around(mean, centre, reach, lowest=-1.0)

    def _scatter(self, mean: float) -> float:
        """The sum of the squares of how far each prompt's total is from what the mean predicts."""
        return max(self._squares - 2 * mean * self._products + mean * mean * self._squared_groups, 0.0)


def _around(mean: float, centre: float, reach: float, *, lowest: float) -> tuple[float, float]:
    return max(min(centre - reach, mean), lowest), min(max(centre + reach, mean), 1.0)
