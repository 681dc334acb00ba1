"""How the commands and Flower's pages put the store's records into words. The caller makes them safe to show."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardq.results import Result, SubtaskResult, TestResult, Verdict
from rewardq.shortening import clipped

if TYPE_CHECKING:
    from rewardq.store.inspection_records import (
        Entry,
        GroupPage,
        NamespaceState,
        Rewards,
        Running,
        WorkerState,
    )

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


def label(group: str, index: int, completions: int = 1) -> str:
    """Name some completions of a group, as in `q7[3] and 7 more`. A `Search` reads this."""
    return f"{group}[{index}]" + (f" and {completions - 1:,} more" if completions > 1 else "")


def named(task: Running) -> str:
    """The label of a task's completions in `task.group`."""
    return label(task.group, task.indexes[0], len(task.indexes))


def whole_task(task: Running) -> str:
    return label(task.group, task.indexes[0], task.completions)


def company(task: Running) -> str:
    """Say so if a task holds other completions than those of its label."""
    return f"in a task of {task.completions:,}" if task.completions > len(task.indexes) else ""


def percent(share: float) -> str:
    """A share, which reads as 0% or 100% only if it is."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"


def mean(rewards: Rewards) -> str:
    return number(rewards.mean)


def shares(rewards: Rewards) -> str:
    """The verdicts, the commonest first, as in `61% correct, 39% wrong`."""
    return ", ".join(f"{share_of(rewards, count)} {verdict}" for verdict, count in rewards.verdicts.items())


def outcome(rewards: Rewards) -> str:
    """As in `43% correct, 29% ungraded`. It is empty if there are no completions."""
    if not rewards.completions:
        return ""
    correct = f"{share_of(rewards, rewards.verdicts.get(Verdict.CORRECT.value, 0))} correct"
    return f"{correct}, {share_of(rewards, rewards.ungraded)} ungraded" if rewards.ungraded else correct


def group_mean(page: GroupPage) -> str:
    """The mean reward of a page of a group, and which completions that covers if not all."""
    covered = f" for [{page.entries[0].index}] to [{page.entries[-1].index}]" if len(page.entries) < page.size else ""
    return mean(page.rewards) + covered


def share_of(rewards: Rewards, count: int) -> str:
    return percent(count / (rewards.completions or 1))


def to_score(state: NamespaceState) -> str:
    """A namespace's open work, as in `7,040 completions in 880 groups`."""
    if not state.open_groups:
        return "none"
    return f"{counted(state.open_completions, 'completion')} in {counted(state.open_groups, 'group')}"


def busy(worker: WorkerState) -> str:
    calls = f", and {worker.calls:,} on a service" if worker.calls else ""
    return f"{worker.running} of {worker.slots}{calls}"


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
