"""A namespace's plots and bars. `rewardq.display.plots` has the geometry, and the templates write the SVG."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rewardq.display import phrases, plots
from rewardq.results import Verdict
from rewardq.store.inspection_records import Interval, NamespaceState, Rewards


class Bar(NamedTuple):
    verdict: str
    left: float
    width: float


def reward_plot(state: NamespaceState) -> plots.Plot | None:
    axis, course = _course(state)
    return plots.plot(
        "Mean reward", axis, {"mean reward": [each.mean for each in course]}, phrases.number, shares=False
    )


def verdict_plot(state: NamespaceState) -> plots.Plot | None:
    axis, course = _course(state)
    shares = {
        verdict: [each.verdicts.get(verdict, 0) / each.completions for each in course]
        for verdict in _in_order({verdict for each in course for verdict in each.verdicts})
    }
    return plots.plot("Verdicts", axis, shares, _share, stacked=True)


def bars(rewards: Rewards) -> Iterator[Bar]:
    """A bar for each verdict's share, side by side in a width of 100."""
    left = 0.0
    for verdict in _in_order(rewards.verdicts):
        width = 100 * rewards.verdicts[verdict] / rewards.completions
        yield Bar(verdict, left, width)
        left += width


def _course(state: NamespaceState) -> tuple[plots.XAxis, list[Rewards]]:
    """The steps or intervals that have results. Nothing is missing between them: the trainer was generating."""
    if state.goes_by_step:
        found = [(float(each.step), f"step {each.step}", each.rewards) for each in state.steps]
    else:
        found = [(at + 0.5, _ago(state.history, at), each.rewards) for at, each in enumerate(state.history)]
    found = [each for each in found if each[2].completions]
    places = [place for place, _, _ in found]
    first, last = min(places, default=0), max(places, default=0)
    if state.goes_by_step:
        ticks = [(tick, f"step {tick:.0f}") for tick in plots.whole_numbers(first, last)]
    else:
        first, last = math.floor(first), math.ceil(last)
        ticks = [(edge, _ago(state.history, edge)) for edge in (first, last)]
    captions = [f"{name}: {phrases.counted(rewards.completions, 'completion')}" for _, name, rewards in found]
    return plots.XAxis(first, last, places, captions, ticks), [rewards for _, _, rewards in found]


def _ago(history: Sequence[Interval], place: int) -> str:
    return f"{phrases.duration(history[place].seconds_ago)} ago" if place < len(history) else "now"


def _in_order(verdicts: Iterable[str]) -> list[str]:
    present = set(verdicts)
    return [verdict.value for verdict in Verdict if verdict.value in present]


def _share(share: float | None) -> str:
    return phrases.percent(share or 0)
