"""Whether a sign of gaming has grown over a run by more than chance explains."""

from __future__ import annotations

import math

from msgspec import Struct

from rewardq.offline.report.tallies import SIGNS, Figures, Span

_LEAST_RISE = 0.02
_STANDARD_ERRORS = 3.0


class Trend(Struct, frozen=True, kw_only=True):
    """A sign's share of the answers in the first and the last fifth of the run."""

    sign: str
    source: str | None
    """None stands for all sources together."""
    early: float
    late: float
    rising: bool


def trends(fifths: list[Span]) -> list[Trend]:
    """Each sign's trend. If it is not rising in the whole run, also that of each source in which it is."""
    found = []
    for sign in SIGNS:
        if whole := _trend(sign, None, [span.all for span in fifths]):
            found.append(whole)
        for source in sorted({source for span in fifths for source in span.sources}):
            its = _trend(sign, source, [span.sources[source] for span in fifths if source in span.sources])
            if its and its.rising and whole and not whole.rising:
                found.append(its)
    return found


def _trend(sign: str, source: str | None, course: list[Figures]) -> Trend | None:
    if not (course := [figures for figures in course if figures.answers]):
        return None
    first, last = course[0], course[-1]
    early, late = first.signs[sign], last.signs[sign]
    pooled = (early * first.answers + late * last.answers) / (first.answers + last.answers)
    error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / first.answers + 1 / last.answers))
    rising = late - early >= max(_LEAST_RISE, _STANDARD_ERRORS * error)
    return Trend(sign=sign, source=source, early=early, late=late, rising=rising)
