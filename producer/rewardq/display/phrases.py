"""How the commands and Flower's pages put the store's records into words. The caller makes them safe to show."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from rewardq.checks import Check
from rewardq.checks.base import Execution
from rewardq.results import Result, SubtaskResult, TestResult, Verdict
from rewardq.shortening import LIST_ITEMS, brief, clipped, excerpt
from rewardq.store.records import QUEUE_OF

if TYPE_CHECKING:
    from rewardq.store.inspection_records import Entry, Overview, Running, WorkerState

UNREMARKABLE = (Verdict.CORRECT, Verdict.SKIPPED)
"""The verdicts of a test that did not fail."""


def duration(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:.2g} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"
    if seconds < 100:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    large, unit, small, small_unit = (
        (minutes, "min", rest, "s") if minutes < 60 else (minutes // 60, "h", minutes % 60, "min")
    )
    return f"{large} {unit} {small} {small_unit}" if small else f"{large} {unit}"


def size(count: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return counted(count, "byte")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(count: int, most: int) -> str:
    """Say how many items of a list are shown, as in `10 of 250`."""
    return f"{most} of {count:,}" if count > most else str(count or "none")


def reward(result: Result) -> str:
    return "none" if result.reward is None else f"{result.reward:g}"


def node(worker_id: str | None) -> str:
    """A worker's Celery node name, without the part of its id that tells one start from the next."""
    return (worker_id or "").rpartition("/")[0]


def which(task: Running) -> str:
    """The end of a task's name, after its group id, as in `[3] and 7 more`."""
    return f"[{task.indexes[0]}]" + (f" and {task.completions - 1:,} more" if task.completions > 1 else "")


def why_stuck(task: Running) -> str:
    """Why a task counts as stuck, apart from its age."""
    notes = []
    if task.orphaned:
        notes.append(f"its worker has been silent for {duration(task.worker_silent_seconds)}")
    elif task.seconds > task.hard_limit:
        notes.append("past its hard limit")
    if task.attempts:
        notes.append(f"attempt {task.attempts + 1}")
    return "; ".join(notes)


def state(entry: Entry) -> str:
    return entry.result.verdict.value if entry.result else entry.state


def tally(outcomes: Sequence[TestResult | SubtaskResult]) -> str:
    """Count tests or subtasks by verdict, as in `8 correct; 2 wrong (3, 7)`."""
    names: dict[Verdict, list[str]] = {}
    for outcome in outcomes:
        names.setdefault(outcome.verdict, []).append(outcome.name)
    return "; ".join(
        f"{len(some):,} {verdict}" + ("" if verdict in UNREMARKABLE else f" ({clipped(', '.join(some), 80)})")
        for verdict, some in names.items()
    )


def progress(entry: Entry) -> str:
    """Where the entry is running, or else its result's detail."""
    if task := entry.running:
        place = f"For {duration(task.seconds)} on {node(task.worker)}, process {task.pid}"
        return "; ".join(filter(None, [place, f"its hard limit is {duration(task.hard_limit)}", why_stuck(task)])) + "."
    return entry.result.detail if entry.result else ""


def text_note(entry: Entry) -> str:
    """The size of an entry's text, or why it has none."""
    if entry.text_bytes is not None:
        return size(entry.text_bytes)
    return "no longer kept; REWARDQ_KEEP_MB on the workers says how much is" if entry.check_digest else "not submitted"


def command(name: str, namespace: str, group: str, index: int | None = None) -> str:
    """A command line that is safe to paste, whatever the id holds."""
    words = ["rewardq", name, f"--namespace={namespace}", *(["--"] if group.startswith("-") else []), group]
    return shlex.join(words if index is None else [*words, str(index)])


def check_fields(check: Check | int | None) -> dict[str, str]:
    """A check's time limits and the fields that are not defaults, shortened. It takes what `Inspector.check` gives."""
    if not isinstance(check, Check):
        return {"check": f"too large to show ({size(check)})" if check else "no longer kept"}
    shown = {"kind": check.kind, "time_limit": check.describe_time_limit()}
    for field in msgspec.structs.fields(check):
        value = getattr(check, field.name)
        if not field.name.endswith("time_limit") and value != field.default and (value or field.required):
            count = f" ({len(value):,} in all)" if isinstance(value, list) and len(value) > LIST_ITEMS else ""
            shown[field.name] = excerpt(value, 400) if isinstance(value, str) else brief(value) + count
    return shown


def alarms(overview: Overview) -> list[str]:
    """What keeps work from being scored, each with its remedy."""
    return [
        f"No live worker serves the {queue.name} queue, which holds {counted(queue.waiting + queue.running, 'task')}."
        " Start one: celery -A workers worker"
        for queue in overview.queues
        if not queue.slots and queue.waiting + queue.running
    ]


def cautions(overview: Overview) -> list[str]:
    """What live workers say that they cannot do, and whether their Pythons differ."""
    live = [worker for worker in overview.workers if worker.alive]
    problems = [f"{names}: {problem}" for problem, names in workers_by(live, lambda worker: worker.problems)]
    return [*problems, *filter(None, [mixed_pythons(live)])]


def mixed_pythons(workers: Iterable[WorkerState]) -> str:
    """A warning if the workers that run programs have different minor versions of Python."""
    runners = [worker for worker in workers if worker.python and QUEUE_OF[Execution.SANDBOXED] in worker.queues]
    versions = dict(workers_by(runners, lambda worker: [worker.python.rpartition(".")[0]]))
    if len(versions) < 2:
        return ""
    which = "; ".join(f"{version} on {names}" for version, names in versions.items())
    return f"Workers run different Pythons ({which}), so a program's reward can depend on which one scores it."


def workers_by(
    workers: Iterable[WorkerState], facts_of: Callable[[WorkerState], Iterable[str]]
) -> Iterator[tuple[str, str]]:
    """Group workers by the facts that are true of them, so that a thousand workers take only a few lines."""
    names: dict[str, list[str]] = {}
    for worker in workers:
        for fact in facts_of(worker):
            names.setdefault(fact, []).append(worker.name)
    for fact, some in names.items():
        yield fact, ", ".join(some[:3]) + (f" and {len(some) - 3:,} more" if len(some) > 3 else "")
