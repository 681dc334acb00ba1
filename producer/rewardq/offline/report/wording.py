"""A report in words and tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from rewardq.display.phrases import counted, duration
from rewardq.offline.report.failures import Example, Reason
from rewardq.offline.report.run import Prompts, Report
from rewardq.offline.report.tallies import PROSE, Figures, Span
from rewardq.offline.report.trends import Trend
from rewardq.offline.sections import Section, number, one_line, percent
from rewardq.results import Flag, Verdict

SIGN_NAMES = {
    Flag.HEDGED.value: "hedged answers",
    Flag.COPIED_QUESTION.value: "copied questions",
    PROSE: "answers taken from prose",
}
AXIS_NAMES = {"step": "step", "time": "time", "line": "line of the log"}

_GOLDS_NAMED = 3
_NO_NAME = re.compile(r"[0-9a-f]{10}|\d+")  # a hash or a row's number stands in for a missing id
_MANY_WITHOUT_ANSWER = 0.25
_MANY_FLAT = 0.5
_MANY_ILL_ENDED = 0.1


def summary(report: Report) -> str:
    whole, steps = report.all, ""
    if report.axis == "step":
        first, last = report.course[0].first, report.course[-1].last
        steps = f" at step {first}" if first == last else f" in steps {first} to {last}"
    return (
        f"{counted(whole.samples, 'sample')} of {counted(report.prompts, 'prompt')}{steps}:"
        f" mean reward {number(whole.mean_reward)}, {percent(whole.verdicts.get(Verdict.CORRECT, 0))} correct"
    )


def findings(report: Report) -> list[str]:
    """What a researcher should look at first."""
    return list(_findings(report))


def sections(report: Report, *, examples: int) -> list[Section]:
    """Those that have something to show. `examples` is the most for each reason of failure."""
    course = {span_name(report, span): span.all for span in report.course_in_brief}
    pooled = "The trainer gave no groups or steps, so all samples of a prompt count as one group."
    found = [
        _doubtful_golds(report.doubtful_golds),
        Section(
            "Signs of gaming",
            "Shares of the answers in the first and the last fifth of the run.",
            ("sign", "early", "late", "trend"),
            [(_sign(one), percent(one.early), percent(one.late), "rising" * one.rising) for one in report.trends],
        ),
        _shares(report, AXIS_NAMES[report.axis], course, pooled * report.groups_pooled),
        _shares(report, "source", report.sources),
        _failures(report, examples),
        _constant("Always wrong", report.always_wrong, report),
        _constant("Always right", report.always_right, report),
        _costliest(report),
        Section("Extras", "", ("name", "mean"), [(name, f"{mean:.4g}") for name, mean in report.extras.items()]),
    ]
    return [section for section in found if section.rows]


def position_name(report: Report, position: float) -> str:
    return duration((position - report.course[0].first) / 1000) if report.axis == "time" else f"{position:.0f}"


def span_name(report: Report, span: Span) -> str:
    return " to ".join(dict.fromkeys(position_name(report, end) for end in (span.first, span.last)))


def _findings(report: Report) -> Iterator[str]:
    whole, golds = report.all, report.doubtful_golds
    for prompt in golds.top[:_GOLDS_NAMED]:
        answer, agreeing = prompt.commonest_wrong_answer
        gold = "" if prompt.gold is None else f", and the gold is {prompt.gold}"
        yield f"Likely wrong gold in {prompt.id}: {agreeing:,} of {prompt.answered:,} answers are {answer}{gold}."
        if prompt.question and _NO_NAME.fullmatch(prompt.id):
            yield f"The problem of {prompt.id}: {prompt.question}"
    if (more := golds.count - len(golds.top[:_GOLDS_NAMED])) > 0:
        yield f"Likely wrong gold in {counted(more, 'more prompt')}."
    for trend in report.trends:
        if trend.rising:
            yield f"The share of {_sign(trend)} is rising: from {percent(trend.early)} to {percent(trend.late)}."
    if share := whole.verdicts.get(Verdict.BAD_CHECK):
        yield f"{percent(share)} of the samples have a check that cannot grade; `rewardq audit` finds such rows."
    if share := whole.verdicts.get(Verdict.UNSCORED):
        yield f"{percent(share)} of the samples could not be scored."
    if (share := whole.verdicts.get(Verdict.NO_ANSWER, 0)) > _MANY_WITHOUT_ANSWER:
        yield f"{percent(share)} of the samples have no answer, as when they are cut off or miss the format."
    if (share := whole.endings[Flag.CUT_OFF]) > _MANY_ILL_ENDED:
        yield f"{percent(share)} of the samples were cut off at the token limit."
    if (share := whole.endings[Flag.RAN_ON]) > _MANY_ILL_ENDED:
        yield f"{percent(share)} of the samples ran on past their turn; a trainer's stop string would save tokens."
    if (whole.flat_groups or 0) > _MANY_FLAT:
        yield f"{percent(whole.flat_groups)} of the groups are flat, and give no gradient."
    if report.malformed_rows:
        yield f"{counted(report.malformed_rows, 'row')} of the log could not be read."


def _sign(trend: Trend) -> str:
    return SIGN_NAMES[trend.sign] + (f" in {trend.source}" if trend.source else "")


def _shares(report: Report, by: str, parts: Mapping[str, Figures], note: str = "") -> Section:
    verdicts = report.all.verdicts
    endings = [flag for flag, share in report.all.endings.items() if share]
    rows = [
        (
            *(name, f"{its.samples:,}", number(its.mean_reward), percent(its.flat_groups)),
            *(percent(its.verdicts.get(verdict)) for verdict in verdicts),
            *(percent(its.endings[flag]) for flag in endings),
        )
        for name, its in parts.items()
    ]
    return Section(f"By {by}", note, (by, "samples", "reward", "flat groups", *verdicts, *endings), rows)


def _doubtful_golds(prompts: Prompts) -> Section:
    rows = []
    for one in prompts.top:
        answer, agreeing = one.commonest_wrong_answer
        rows.append((one.id, one.source, one.gold or "", answer, f"{agreeing:,} of {one.answered:,}", one.question))
    note = f"{counted(prompts.count, 'prompt')} where most answers agree on something else. The model may be wrong too."
    return Section("Likely wrong golds", note, ("prompt", "source", "gold", "answer", "agreeing", "question"), rows)


def _constant(title: str, prompts: Prompts, report: Report) -> Section:
    rows = [(one.id, one.source, f"{one.graded:,}", one.question) for one in prompts.top]
    note = f"{prompts.count:,} of {counted(report.prompts, 'prompt')}."
    return Section(title, note, ("prompt", "source", "samples", "question"), rows)


def _costliest(report: Report) -> Section:
    total = report.all.cpu_seconds
    rows = [
        (
            *(one.id, one.source, duration(one.cpu_seconds), percent(one.cpu_seconds / total)),
            *(duration(one.cpu_seconds / one.samples), one.question),
        )
        for one in report.costliest.top
        if total
    ]
    head = ("prompt", "source", "CPU time", "share", "a sample", "question")
    return Section("Costliest checks", f"All checks took {duration(total)} of CPU time.", head, rows)


def _failures(report: Report, examples: int) -> Section:
    rows = [
        (_reason(one), f"{one.samples:,}", percent(one.samples / report.all.samples), one_line(one.examples[0].detail))
        for one in report.failures
    ]
    shown = [
        (f"{_reason(reason)}: one of {example.alike:,} alike, from {example.group}", fields)
        for reason in report.failures
        for example in reason.examples[:examples]
        if (fields := _fields(example))
    ]
    return Section("Why samples failed", "", ("reason", "samples", "share", "a common detail"), rows, shown)


def _reason(reason: Reason) -> str:
    return ", ".join((reason.verdict.value, *reason.flags))


def _fields(example: Example) -> dict[str, str]:
    names = ("question", "gold", "answer", "detail", "completion")
    return {name: text for name in names if (text := getattr(example, name))}
