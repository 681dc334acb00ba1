"""The plots of the report's page."""

from __future__ import annotations

from rewardq.display.plots import COLOURS, Plot, XAxis, plot, whole_numbers
from rewardq.offline.report.run import Report
from rewardq.offline.report.wording import AXIS_NAMES, SIGN_NAMES, position_name, span_name
from rewardq.offline.sections import number, percent


def plots(report: Report) -> list[Plot]:
    """Those that have something to show."""
    course, by = report.course, f" by {AXIS_NAMES[report.axis]}"
    rewards = {"all sources": [span.all.mean_reward for span in course]}
    sources = list(report.sources)
    drawn = sources[: len(COLOURS) - 1]
    which = f", with the {len(drawn)} largest of {len(sources):,} sources" if drawn != sources else ""
    for source in drawn if len(sources) > 1 else ():
        rewards[source] = [span.sources[source].mean_reward if source in span.sources else None for span in course]
    verdicts = {name: [span.all.verdicts.get(name, 0.0) for span in course] for name in report.all.verdicts}
    signs = {name: [span.all.signs.get(sign) for span in course] for sign, name in SIGN_NAMES.items()}
    flat = {"flat groups": [span.all.flat_groups for span in course]}
    first, last = course[0].first, course[-1].last
    axis = XAxis(
        first,
        last,
        [(span.first + span.last) / 2 for span in course],
        [f"{AXIS_NAMES[report.axis]} {span_name(report, span)}" for span in course],
        [(tick, position_name(report, tick)) for tick in _x_ticks(report, first, last)],
    )
    found = [
        plot("Mean reward" + by + which, axis, rewards, number, shares=False),
        plot("Verdicts" + by, axis, verdicts, percent, stacked=True),
        plot("Signs of gaming" + by, axis, signs, percent),
        plot("Flat groups" + by, axis, flat, percent),
    ]
    return [one for one in found if one]


def _x_ticks(report: Report, first: int, last: int) -> list[float]:
    if report.axis == "time" and first < last:
        return [first + (last - first) * quarter / 4 for quarter in range(5)]
    return whole_numbers(first, last)
