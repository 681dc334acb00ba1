"""The store's records as tables for a terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from rewardq.display import phrases
from rewardq.display.alarms import alarms, cautions
from rewardq.display.escaping import one_line, plain
from rewardq.results import Result
from rewardq.shortening import clipped, excerpt
from rewardq.store.address import Address
from rewardq.store.inspection_records import SHARE_SECONDS, Entry, GroupSummary, NamespaceState, Overview, Running
from rewardq.store.stored_results import FAILURES

ROWS = 10
_NAMESPACE_SPANS = f"the share of workers covers {phrases.duration(SHARE_SECONDS)}, and results the last hour"
_LEVELS, _TREND_POINTS = "▁▂▃▄▅▆▇█", 12
_STYLES = {"correct": "green", "running": "blue", "retried": "yellow", "late": "yellow"} | {
    each.value: "red" for each in FAILURES
}


def console() -> Console:
    """A console that wraps no line that goes to a pipe, so that an id can be searched for and copied."""
    return Console(highlight=False, width=None if sys.stdout.isatty() else 10_000)


def show(*parts: RenderableType) -> None:
    screen = console()
    with screen.capture() as capture:
        screen.print(Group(*parts))
    _print("\n".join(map(str.rstrip, capture.get().splitlines())))


def show_text(text: str) -> None:
    """Print text without wrapping or indenting it, so that a program can be copied."""
    _print(plain(text))


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text), style=style)


def heading(title: str, note: str = "") -> Text:
    return Text.assemble("\n", line(title, "bold"), line(f"  {note}", "dim"))


def table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> RenderableType:
    """A table without its empty columns. Cells reach Rich as `Text`, since it would read markup in a string."""
    cells = [[line(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    used = [place for place in range(len(headers)) if any(row[place] for row in cells)]
    columns = [Column(headers[place], overflow="fold", header_style="dim") for place in used]
    made = Table(*columns, box=None, show_header=any(headers), pad_edge=False)
    for row in cells:
        made.add_row(*(row[place] for place in used))
    return Padding.indent(made, 2) if cells else Group()


def fields(values: Mapping[str, str]) -> RenderableType:
    """A table of labels and values. A value may have many lines."""
    return table(("", ""), [(line(name, "dim"), Text(plain(value))) for name, value in values.items() if value])


def status(
    address: Address, overview: Overview, states: list[NamespaceState], groups: list[GroupSummary], open_groups: str
) -> RenderableType:
    queues = [
        (
            queue.name,
            f"{queue.waiting:,}",
            phrases.duration(queue.oldest_wait_seconds) if queue.waiting else "-",
            str(queue.running),
            "-" if queue is overview.service else str(queue.slots),
        )
        for queue in overview.queues_in_use
    ]
    workers = [
        (
            worker.name,
            ", ".join(worker.queues) or "stopping",
            phrases.busy(worker),
            worker.sandbox,
            worker.python,
            worker.version,
            line("" if worker.alive else f"silent for {phrases.duration(worker.silent_seconds)}", "red"),
        )
        for worker in overview.workers[:ROWS]
    ]
    progress = [
        (group.id, group.namespace, f"{group.done:,} of {group.size:,}", phrases.duration(group.seconds))
        for group in groups[:ROWS]
    ]
    incidents = [
        (
            phrases.label(incident.group, incident.index, incident.completions),
            incident.namespace,
            verdict(incident.outcome),
            phrases.duration(round(incident.seconds_ago)),
            incident.detail,
        )
        for incident in overview.incidents[:ROWS]
    ]
    return Group(
        line(f"Redis at {address}"),
        *(line(alarm, "bold red") for alarm in alarms(overview)),
        *(line(caution, "yellow") for caution in cautions(overview)),
        heading("Queues"),
        table(("queue", "waiting tasks", "oldest wait", "running", "slots"), queues),
        heading("Namespaces", f"{phrases.shown(len(states), ROWS)}; {_NAMESPACE_SPANS}" if states else "none"),
        namespaces(states[:ROWS]),
        heading("Workers", phrases.shown(len(overview.workers), ROWS)),
        table(("worker", "queues", "busy", "sandbox", "python", "version", ""), workers),
        heading("Running", phrases.shown(len(overview.running), ROWS)),
        running(overview.running[:ROWS]),
        heading("Open groups", open_groups),
        table(("group", "namespace", "scored", "age"), progress),
        heading("Recent time-outs and failures", phrases.shown(len(overview.incidents), ROWS)),
        table(("completion", "namespace", "outcome", "ago", "why"), incidents),
    )


def namespaces(states: Sequence[NamespaceState]) -> RenderableType:
    rows = [
        (
            state.name,
            phrases.to_score(state),
            phrases.duration(state.oldest_wait_seconds) if state.waiting else "",
            f"{state.running:,}",
            phrases.percent(state.worker_share),
            f"{state.rewards.completions:,}",
            phrases.mean(state.rewards),
            _trend(state) if sys.stdout.encoding.lower().startswith("utf") else "",
            phrases.outcome(state.rewards),
        )
        for state in states
    ]
    headers = ("namespace", "to score", "oldest", "running", "workers", "results", "reward", "trend", "verdicts")
    return table(headers, rows)


def _trend(state: NamespaceState) -> str:
    """The latest mean rewards, as bars."""
    course = [each.rewards for each in (state.steps if state.goes_by_step else state.history)]
    means = [each.mean for each in course if each.mean is not None][-_TREND_POINTS:]
    lowest, highest = min([0.0, *means]), max([1.0, *means])
    return "".join(_LEVELS[round((mean - lowest) / (highest - lowest) * (len(_LEVELS) - 1))] for mean in means)


def running(tasks: Sequence[Running]) -> RenderableType:
    rows = [
        (
            phrases.named(task),
            task.namespace,
            task.kind,
            line(phrases.duration(task.seconds), "red" if task.is_stuck() else ""),
            phrases.duration(task.hard_limit),
            phrases.node(task.worker),
            str(task.pid),
            "; ".join(filter(None, [phrases.company(task), phrases.why_stuck(task)])),
        )
        for task in tasks
    ]
    return table(("completion", "namespace", "check", "age", "hard limit", "worker", "pid", ""), rows)


def entries(some: Sequence[Entry]) -> RenderableType:
    rows = [
        (
            str(entry.index),
            verdict(phrases.state(entry)),
            phrases.reward(entry.result) if entry.result else "",
            phrases.duration(entry.result.cpu_seconds) if entry.result else "",
            clipped((entry.result and entry.result.answer) or "", 24),
            clipped(phrases.progress(entry), 300),
        )
        for entry in some
    ]
    return table(("index", "verdict", "reward", "cpu", "answer", "why"), rows)


def result_fields(result: Result) -> dict[str, str]:
    return {
        "verdict": f"{result.verdict}, reward {phrases.reward(result)}, {phrases.duration(result.cpu_seconds)} of CPU",
        "why": result.detail,
        "subtasks": phrases.tally(result.subtasks),
        "tests": phrases.tally(result.tests),
    }


def failure(sides: Mapping[str, str]) -> RenderableType:
    shown = {side: excerpt(text, 2000).removesuffix("\n") or "(nothing)" for side, text in sides.items()}
    return Group(heading("Failure"), fields(shown)) if sides else Group()


def verdict(word: str) -> Text:
    return line(word, _STYLES.get(word, ""))


def _print(text: str) -> None:
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)
