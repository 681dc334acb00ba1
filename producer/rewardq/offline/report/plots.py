"""The geometry of the page's plots. The template draws it as SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, pairwise
from typing import NamedTuple

from rewardq.offline.report.run import Report
from rewardq.offline.report.wording import AXIS_NAMES, SIGN_NAMES, position_name, span_name
from rewardq.offline.sections import number, percent
from rewardq.results import Verdict

WIDTH, HEIGHT = 520, 220
LEFT, RIGHT, TOP, BOTTOM = 48, WIDTH - 18, 10, HEIGHT - 26

_COLOURS = ("#3b76d6", "#e08a1e", "#9560c9", "#1f9e9e", "#d65391", "#8a8f3c")
_VERDICT_COLOURS = {
    Verdict.CORRECT: "#3f9e6b",
    Verdict.PARTIAL: "#a3c96b",
    Verdict.WRONG: "#dd6b5f",
    Verdict.NO_ANSWER: "#e6b04a",
    Verdict.COMPILE_ERROR: "#a9764f",
    Verdict.RUNTIME_ERROR: "#9560c9",
    Verdict.TIME_LIMIT: "#3b76d6",
    Verdict.MEMORY_LIMIT: "#1f9e9e",
    Verdict.OUTPUT_LIMIT: "#d65391",
    Verdict.BAD_CHECK: "#5d6570",
    Verdict.UNSCORED: "#a4abb5",
    Verdict.SKIPPED: "#d0d4da",
}

_Values = Sequence[float | None]


class Series(NamedTuple):
    name: str
    colour: str
    points: list[tuple[float, float]]


class Column(NamedTuple):
    """The strip of a plot over which the pointer shows one span's values."""

    x: float
    width: float
    text: str


class Plot(NamedTuple):
    title: str
    stacked: bool
    series: list[Series]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    columns: list[Column]


def plots(report: Report) -> list[Plot]:
    """Those that have something to show."""
    course, by = report.course, f" by {AXIS_NAMES[report.axis]}"
    rewards = {"all sources": [span.all.mean_reward for span in course]}
    for source in list(report.sources)[: len(_COLOURS) - 1] if len(report.sources) > 1 else ():
        rewards[source] = [span.sources[source].mean_reward if source in span.sources else None for span in course]
    verdicts = {name: [span.all.verdicts.get(name, 0.0) for span in course] for name in report.all.verdicts}
    signs = {name: [span.all.signs.get(sign) for span in course] for sign, name in SIGN_NAMES.items()}
    flat = {"flat groups": [span.all.flat_groups for span in course]}
    found = [
        _plot(report, "Mean reward" + by, rewards, shares=False),
        _plot(report, "Verdicts" + by, verdicts, stacked=True),
        _plot(report, "Signs of gaming" + by, signs),
        _plot(report, "Flat groups" + by, flat),
    ]
    return [plot for plot in found if plot]


def _plot(
    report: Report, title: str, lines: Mapping[str, _Values], *, shares: bool = True, stacked: bool = False
) -> Plot | None:
    if not (values := [value for line in lines.values() for value in line if value is not None]):
        return None
    y_ticks = _ticks(min(0, *values), 1.0 if stacked else max(0.04, *values))
    y = _scale(y_ticks[0], y_ticks[-1], BOTTOM, TOP)
    middles = [(span.first + span.last) / 2 for span in report.course]
    first, last = report.course[0].first, report.course[-1].last
    x = _scale(first, last, LEFT, RIGHT)
    xs = list(map(x, middles))
    if stacked:
        series = _bands(lines, xs, y)
    else:
        series = [
            Series(name, colour, [(at, y(value)) for at, value in zip(xs, line, strict=True) if value is not None])
            for (name, line), colour in zip(lines.items(), cycle(_COLOURS))
        ]
    return Plot(
        title,
        stacked,
        series,
        [(x(tick), position_name(report, tick)) for tick in _x_ticks(report, first, last)],
        [(y(tick), f"{tick * 100:g}%" if shares else f"{tick:g}") for tick in y_ticks],
        _columns(report, xs, lines, percent if shares else number),
    )


def _bands(lines: Mapping[str, _Values], xs: list[float], y: Callable[[float], float]) -> list[Series]:
    """The outline of each verdict's share, on top of those before it."""
    series, below = [], [0.0] * len(xs)
    for name, line in lines.items():
        above = [base + (value or 0) for base, value in zip(below, line, strict=True)]
        top, bottom = (
            list(zip([LEFT, *xs, RIGHT], map(y, [edge[0], *edge, edge[-1]]), strict=True)) for edge in (above, below)
        )
        series.append(Series(name, _VERDICT_COLOURS[Verdict(name)], top + bottom[::-1]))
        below = above
    return series


def _columns(
    report: Report, xs: list[float], lines: Mapping[str, _Values], show: Callable[[float | None], str]
) -> list[Column]:
    edges = [LEFT, *((one + other) / 2 for one, other in pairwise(xs)), RIGHT]
    columns = []
    for at, span in enumerate(report.course):
        text = [f"{AXIS_NAMES[report.axis]} {span_name(report, span)}"]
        text += (f"{name}: {show(line[at])}" for name, line in lines.items())
        columns.append(Column(round(edges[at], 1), round(edges[at + 1] - edges[at], 1), "\n".join(text)))
    return columns


def _x_ticks(report: Report, first: int, last: int) -> list[float]:
    if first == last:
        return [first]
    if report.axis == "time":
        return [first + (last - first) * quarter / 4 for quarter in range(5)]
    return [tick for tick in _ticks(first, last) if first <= tick <= last and tick == int(tick)]


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that cover the range."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= 6.001)
    return [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)
