"""The geometry of a namespace's plots, in a box of 100 by 100 that is then stretched. The templates write the SVG."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rewardq.display import phrases
from rewardq.results import Verdict
from rewardq.store.inspection_records import Interval, Rewards

_ORDER = {verdict.value: place for place, verdict in enumerate(Verdict)}


class Bar(NamedTuple):
    verdict: str
    top: float
    height: float


class Column(NamedTuple):
    left: float
    width: float
    bars: list[Bar]
    reward_at: float | None
    """The mean reward's distance from the top."""
    caption: str

    @property
    def middle(self) -> float:
        return self.left + self.width / 2


class Plot:
    """A column for each interval that has results. Rewards are drawn from 0 to 1, unless some lie outside that."""

    def __init__(self, history: Sequence[Interval]) -> None:
        means = [each.rewards.mean for each in history if each.rewards.mean is not None]
        self.lowest, self.highest = min([0.0, *means]), max([1.0, *means])
        self.seconds = history[0].seconds_ago if history else 0
        self.columns = [
            self._column(each, place, len(history)) for place, each in enumerate(history) if each.rewards.verdicts
        ]

    @property
    def points(self) -> list[str]:
        return [f"{each.middle:.2f},{each.reward_at:.2f}" for each in self.columns if each.reward_at is not None]

    def _column(self, interval: Interval, place: int, count: int) -> Column:
        rewards = interval.rewards
        at = None if rewards.mean is None else 100 * (self.highest - rewards.mean) / (self.highest - self.lowest)
        caption = (
            f"{phrases.duration(interval.seconds_ago)} ago: mean reward {phrases.mean(rewards)}"
            f" over {phrases.counted(rewards.completions, 'completion')}\n{phrases.shares(rewards)}"
        )
        return Column(100 * place / count, 100 / count, list(stacked(rewards)), at, caption)


def stacked(rewards: Rewards) -> Iterator[Bar]:
    """A bar for each verdict's share, from the bottom up and always in the same order."""
    top = 100.0
    for verdict in sorted(rewards.verdicts, key=lambda name: _ORDER.get(name, len(_ORDER))):
        height = 100 * rewards.verdicts[verdict] / rewards.completions
        top -= height
        yield Bar(verdict, top, height)
