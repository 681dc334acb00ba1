"""The geometry of a plot of lines, or of verdicts' shares stacked. A page's template draws it as SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, groupby, pairwise
from typing import NamedTuple

from rewardq.results import Verdict

WIDTH, HEIGHT = 520, 220
LEFT, RIGHT, TOP, BOTTOM = 48, WIDTH - 18, 10, HEIGHT - 26
_MOST_DOTS = 24

COLOURS = ("#3b76d6", "#e08a1e", "#9560c9", "#1f9e9e", "#d65391", "#8a8f3c", "#a9764f", "#3f9e6b", "#dd4b3f", "#7d8694")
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

Values = Sequence[float | None]


class Series(NamedTuple):
    name: str
    colour: str
    stretches: list[list[tuple[float, float]]]
    """A line breaks wherever it has no value."""

    @property
    def outlines(self) -> list[str]:
        """Each stretch as the `points` of an SVG shape."""
        return [" ".join(f"{x},{y}" for x, y in stretch) for stretch in self.stretches]

    @property
    def dots(self) -> str:
        """An SVG path with a dot for each point, or where those would crowd, for each that stands alone."""
        are_few = sum(map(len, self.stretches)) <= _MOST_DOTS
        return "".join(f"M{x},{y}h0" for stretch in self.stretches if are_few or len(stretch) == 1 for x, y in stretch)


class Column(NamedTuple):
    """The strip of a plot over which the pointer shows one place's values."""

    x: float
    width: float
    text: str


class XAxis(NamedTuple):
    first: float
    last: float
    places: Sequence[float]
    """Where each of a line's values stands."""
    captions: Sequence[str]
    """A name for each place."""
    ticks: Sequence[tuple[float, str]]


class Plot(NamedTuple):
    title: str
    stacked: bool
    series: list[Series]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    columns: list[Column]


def plot(
    title: str,
    axis: XAxis,
    lines: Mapping[str, Values],
    show: Callable[[float | None], str],
    *,
    shares: bool = True,
    stacked: bool = False,
) -> Plot | None:
    """None if there is no value. `show` writes a value for the pointer. Stacked lines are named for verdicts."""
    if not (values := [value for line in lines.values() for value in line if value is not None]):
        return None
    y_ticks = round_numbers(min(0, *values), 1.0 if stacked else max(0.04, *values))
    x, y = _scale(axis.first, axis.last, LEFT, RIGHT), _scale(y_ticks[0], y_ticks[-1], BOTTOM, TOP)
    xs = list(map(x, axis.places))
    if stacked:
        series = _bands(lines, xs, y)
    else:
        series = [
            Series(name, colour, _stretches(line, xs, y)) for (name, line), colour in zip(lines.items(), cycle(COLOURS))
        ]
    edges = [LEFT, *((one + other) / 2 for one, other in pairwise(xs)), RIGHT]
    columns = []
    for at, caption in enumerate(axis.captions):
        text = "\n".join([caption, *(f"{name}: {show(line[at])}" for name, line in lines.items())])
        columns.append(Column(round(edges[at], 1), round(edges[at + 1] - edges[at], 1), text))
    return Plot(
        title,
        stacked,
        series,
        [(x(tick), name) for tick, name in axis.ticks],
        [(y(tick), f"{tick * 100:g}%" if shares else f"{tick:g}") for tick in y_ticks],
        columns,
    )


def _stretches(line: Values, xs: list[float], y: Callable[[float], float]) -> list[list[tuple[float, float]]]:
    runs = groupby(zip(xs, line, strict=True), lambda point: point[1] is None)
    return [[(x, y(value or 0)) for x, value in run] for is_gap, run in runs if not is_gap]


def _bands(lines: Mapping[str, Values], xs: list[float], y: Callable[[float], float]) -> list[Series]:
    """The outline of each verdict's share, on top of those before it."""
    series, below = [], [0.0] * len(xs)
    for name, line in lines.items():
        above = [base + (value or 0) for base, value in zip(below, line, strict=True)]
        top, bottom = (
            list(zip([LEFT, *xs, RIGHT], map(y, [edge[0], *edge, edge[-1]]), strict=True)) for edge in (above, below)
        )
        series.append(Series(name, _VERDICT_COLOURS[Verdict(name)], [top + bottom[::-1]]))
        below = above
    return series


def round_numbers(low: float, high: float) -> list[float]:
    """A few round numbers that cover the range."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= 6.001)
    return [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def whole_numbers(first: float, last: float) -> list[float]:
    """A few round whole numbers within the range, whose ends are whole."""
    ticks = round_numbers(first, last) if first < last else [first]
    return [round(tick) for tick in ticks if first <= tick <= last and abs(tick - round(tick)) < 1e-6]


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)
