"""A namespace's plots and bars. `rewardq.display.plots` has the geometry, and the templates write the SVG."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rewardq.display import phrases, plots
from rewardq.results import Verdict
from rewardq.store.inspection_records import Interval, NamespaceState, Rewards, Step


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
    course: Sequence[Step | Interval] = state.course
    found = {
        each.step if isinstance(each, Step) else place + 0.5: each
        for place, each in enumerate(course)
        if each.rewards.completions
    }
    captions = [f"{_name(each)}: {phrases.counted(each.rewards.completions, 'completion')}" for each in found.values()]
    if found and isinstance(course[0], Step):
        first, last = min(found), max(found)
        ticks = [(tick, f"step {tick:.0f}") for tick in plots.whole_numbers(first, last)]
    else:
        first, last = 0, len(course)
        ticks = [(first, _name(course[0])), (last, "now")] if course else []
    return plots.XAxis(first, last, list(found), captions, ticks), [each.rewards for each in found.values()]


def _name(span: Step | Interval) -> str:
    return f"step {span.step}" if isinstance(span, Step) else f"{phrases.duration(span.seconds_ago)} ago"


def _in_order(verdicts: Iterable[str]) -> list[str]:
    present = set(verdicts)
    return [verdict.value for verdict in Verdict if verdict.value in present]


def _share(share: float | None) -> str:
    return phrases.percent(share or 0)
