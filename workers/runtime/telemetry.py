"""What operators are told of a task: metric samples, incidents and log lines.

A sample's name is its parts joined by colons:

    check_seconds:KIND:BUCKET    CPU time for each distinct completion; BUCKET is an upper bound, or `sum`
    wait_seconds:QUEUE:BUCKET    from submission to a task's start
    interruptions:CAUSE          hard_limit, child_died, worker_died, runner_lost, error, terminated, handed_back,
                                 unwanted, message_lost, frozen, unable
    recycles

The clients add `verdicts:KIND:VERDICT`, `regraded:KIND:VERDICT` and `rewards:KIND`: see `count.lua` in the store.
"""

from __future__ import annotations

import json
import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec

from rewardq.results import Verdict
from rewardq.store.for_worker import Finished, Incident
from rewardq.store.records import Task
from rewardq.store.stored_results import FAILURES

if TYPE_CHECKING:
    from workers.runtime.jobs import ScoringJob

log = logging.getLogger("rewardq")

BUCKETS = (0.001, 0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, float("inf"))
_DETAIL_LENGTH = 300
_DEFERRED = "deferred"


def finished(task: Task, jobs: Sequence[ScoringJob], *, ends: bool = True) -> Finished:
    """The results of these jobs, with their samples and incidents. A task's wait is counted once, when it `ends`."""
    scored = [(job.entries, job.result) for job in jobs if job.result]
    return Finished(task, scored, counts=samples(task, jobs, ends=ends), incidents=incidents(task, jobs))


def verdicts(jobs: Iterable[ScoringJob]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for job in jobs:
        counts[job.result.verdict.value if job.result else _DEFERRED] += len(job.entries)
    return counts


def samples(task: Task, jobs: Sequence[ScoringJob], *, ends: bool = True) -> dict[str, float]:
    found = _histogram(f"check_seconds:{task.kind}", [job.result.cpu_seconds for job in jobs if job.result])
    if ends:
        found |= _histogram(f"wait_seconds:{task.queue}", [((task.started or task.created) - task.created) / 1000])
    return found


def incidents(task: Task, jobs: Iterable[ScoringJob]) -> list[Incident]:
    """An incident for each group and each way in which its completions ended abnormally."""
    alike: dict[tuple[int, str, str], list[int]] = {}
    for job in jobs:
        # For a kind that gives no reward, reaching a limit is an answer like any other.
        abnormal = FAILURES if job.check is None or job.check.is_reward else {Verdict.UNSCORED}
        if job.result and job.result.verdict in abnormal:
            for place, index in job.entries:
                alike.setdefault((place, job.result.verdict.value, job.result.detail), []).append(index)
    return [
        incident(task, place, min(indexes), outcome, detail, task.worker, len(indexes))
        for (place, outcome, detail), indexes in alike.items()
    ]


def incident(
    task: Task, place: int, index: int, outcome: str, detail: str, worker: str | None, count: int = 1
) -> Incident:
    return Incident(
        namespace=task.namespace,
        group=task.slices[place].group,
        index=index,
        kind=task.kind,
        outcome=outcome,
        detail=storable(detail),
        worker=worker,
        completions=count,
    )


def storable(detail: str) -> str:
    """Shorten a detail, and escape the lone surrogates that JSON cannot carry."""
    return detail[:_DETAIL_LENGTH].encode(errors="backslashreplace").decode()


def log_incident(event: Incident) -> None:
    """Log one line of ASCII JSON, so that a model's text can neither forge a line nor control a terminal."""
    log.warning("%s", json.dumps({"event": "abnormal_end", **msgspec.to_builtins(event)}))


def _histogram(name: str, values: Sequence[float]) -> dict[str, float]:
    counts = Counter(bisect_left(BUCKETS, value) for value in values)
    return {f"{name}:{BUCKETS[bucket]:g}": count for bucket, count in counts.items()} | {f"{name}:sum": sum(values)}
