"""A worker's side of the store: lease tasks, write results, keep a heartbeat, recover what was interrupted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from rewardq import limits, wire
from rewardq.checks import Check
from rewardq.results import Result
from rewardq.settings import Settings
from rewardq.store import large_checks, long_texts
from rewardq.store.connection import Link
from rewardq.store.records import NewTask, Slice, Task, Worker
from rewardq.store.stored_results import encode_result
from rewardq.store.tokens import token

RETRIES = 3

EntryRef = tuple[int, int]
"""A slice's place in its task, and an index in that slice's group."""


class Lease(NamedTuple):
    task: str
    token: str | None
    """None for a task that has not started."""
    worker: str


class NotClaimed(Enum):
    GONE = b"gone"
    """It was scored, cancelled or has expired."""
    TAKEN = b"taken"
    PASSED_ON = b"passed"
    """This worker keeps failing at its workload, and another worker has been sent it."""


class Claim(Struct, frozen=True):
    """A leased task, cut down to the entries that still need a result. Anything that Redis evicted is None."""

    task: Task
    texts: list[list[bytes | None]]
    checks: list[bytes | int | None]
    """For each slice its check, or the check's length if it is large and must be fetched."""
    slots: int = 1
    """Among how many slots its programs should be shared."""
    hurried: int | None = None
    """Set if rollouts have lately been waiting for slots to run their snippets."""

    @classmethod
    def from_reply(cls, link: Link, reply: list[Any]) -> Claim:
        claim = cls(msgspec.json.decode(reply[0], type=Task), *reply[1:])
        long_texts.resolve(link, claim.task.slices, claim.texts)
        return claim


class Deferral(NamedTuple):
    """Entries that go on in a task of their own."""

    entries: list[EntryRef]
    check: Check
    waits_for: str | None = None
    """The workload whose waiters take the task. Without one it goes to a pool child."""
    so_far: Result | None = None


class Incident(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An abnormal end. The outcome is a verdict, `retried`, or `late` for a group that is still being scored."""

    namespace: str
    group: str
    index: int
    kind: str
    outcome: str
    detail: str
    worker: str | None = None
    time: int = 0
    completions: int = 1
    """How many of the group's completions ended so. `index` is the first."""


class Finished(NamedTuple):
    """What came of a task."""

    task: Task
    scored: Sequence[tuple[Sequence[EntryRef], Result]]
    deferred: Sequence[Deferral] = ()
    counts: Mapping[str, float] | None = None
    incidents: Sequence[Incident] = ()
    fault: str | None = None
    """It counts as one of this worker's failures at the task's workload."""
    handed_back: Sequence[Sequence[EntryRef]] = ()
    """Programs that were not started. Each of these lists becomes a task, at the front of the backlog."""
    kept: Sequence[EntryRef] = ()
    """If there are any, the lease goes on for these entries alone."""
    step: int = 0
    """Numbers the calls with `kept`, from 1, so that a repeated one does nothing."""


class Interruption(Struct, frozen=True, kw_only=True):
    """Why a task did not finish, and what follows from that."""

    cause: str
    detail: str | None = None
    """None when there is nothing to tell an operator."""
    result: Result | None = None
    """Given to its entries at once. Without one the task is queued again."""
    attempt: bool = False
    """It counts towards `RETRIES`."""
    longer: bool = False
    """The next run gets twice the wall limit."""
    worker_fault: bool = False
    """The worker may be the cause. Another worker gets the task if one can take it, even if there is a `result`."""
    isolate: bool = False
    """A waiting task's last attempt goes to a pool child, where no other call can end it."""


class HeartbeatReply(Struct, frozen=True):
    own: list[Lease]
    unwanted: list[str]
    """Tokens of running tasks that were cancelled, replaced, expired or given to another worker."""
    failing: dict[str, str]
    """The workloads at which this worker keeps failing, each with the latest reason."""
    should_sweep: bool


class SweepReply(Struct, frozen=True):
    orphans: list[Lease]
    resent: list[str]
    should_migrate: bool


class WorkerStore:
    """A worker's calls to the store. Each is safe to repeat when its reply was lost."""

    def __init__(self, link: Link, settings: Settings) -> None:
        self.link = link
        self._keep = round(settings.keep_mb * limits.MIB)

    def claim(self, lease: Lease, pid: int) -> Claim | NotClaimed:
        request = {**_identify(lease), "pid": pid}
        reply = self.link.script("claim", request)
        return NotClaimed(reply) if isinstance(reply, bytes) else Claim.from_reply(self.link, reply)

    def fetch_check(self, digest: str, length: int) -> bytes | None:
        return large_checks.fetch(self.link, digest, length)

    def finish(
        self,
        task: Task,
        scored: Sequence[tuple[Sequence[EntryRef], Result]],
        deferred: Sequence[Deferral] = (),
        counts: Mapping[str, float] | None = None,
        incidents: Sequence[Incident] = (),
    ) -> None:
        """Write results and end the lease."""
        self.finish_all([Finished(task, scored, deferred, counts, incidents)])

    def finish_all(self, runs: Iterable[Finished]) -> None:
        blobs: list[bytes] = []
        self.link.script("finish", {"runs": [_describe(run, blobs) for run in runs], "keep": self._keep}, blobs)

    def recover(self, lease: Lease, why: Interruption) -> tuple[Task, Result | None] | None:
        """Queue an interrupted task again, or end it. Returns it with its result, if any; None if the lease is over."""
        result = why.result or Result.unscored(f"Gave up after {RETRIES + 1} attempts. The last: {why.detail}")
        request = {
            **_identify(lease),
            "cause": why.cause,
            "final": why.result is not None,
            "attempt": why.attempt,
            "longer": why.longer,
            "worker_fault": why.worker_fault,
            "isolate": why.isolate,
            "retries": RETRIES,
            "verdict": result.verdict,
            **({"detail": why.detail} if why.detail else {}),
        }
        reply = self.link.script("recover", request, [encode_result(result)])
        return reply and (msgspec.json.decode(reply[0], type=Task), result if reply[1] else None)

    def offered_packages(self, packages: Iterable[str]) -> list[str]:
        """Those that some worker has, counting workers that may be starting again."""
        return _texts(self.link.script("offered_packages", {"packages": sorted(packages)}))

    def pass_on(self, task: Task, packages: Iterable[str] = ()) -> bool:
        """Give up a task to a worker that has its kind and these packages. False, and still leased, if none has."""
        request = {"task": task.id, "lease": task.lease, "packages": sorted(packages)}
        return bool(self.link.script("pass_on", request))

    def heartbeat(
        self, worker: Worker, running: Iterable[Lease], counts: Mapping[str, float], *, leaving: bool
    ) -> HeartbeatReply:
        request = {
            "worker": worker.id,
            "description": msgspec.json.encode(worker).decode(),
            "running": {lease.token: lease.task for lease in running},
            "counts": counts,
            "waits_for": worker.waits_for,
            "leaving": leaving,
            "dead_after": round(worker.dead_after * 1000),
        }
        own, unwanted, failing, sweeps = self.link.script("worker_heartbeat", request)
        reasons = {workload.decode(): detail.decode() for workload, detail in failing}
        return HeartbeatReply(_leases(own), _texts(unwanted), reasons, bool(sweeps))

    def sweep(self) -> SweepReply:
        """Clean up after dead workers, lost messages and expired groups."""
        orphans, resent, migrates = self.link.script("sweep", {"keep": self._keep})
        return SweepReply(_leases(orphans), _texts(resent), bool(migrates))


def _identify(lease: Lease) -> dict[str, str]:
    return {"task": lease.task, **({"lease": lease.token, "worker": lease.worker} if lease.token else {})}


def _describe(run: Finished, blobs: list[bytes]) -> dict[str, Any]:
    """A run as finish.lua reads it. Its results are added to `blobs`."""
    task = run.task
    slices: list[dict[str, Any]] = [
        {"group": each.group, "generation": each.generation, "indexes": [], "results": []} for each in task.slices
    ]
    for entries, result in run.scored:
        blobs.append(encode_result(result))
        for place, index in entries:
            slices[place]["indexes"].append(index)
            slices[place]["results"].append(len(blobs) + 1)
    return {
        "task": task.id,
        "lease": task.lease,
        "namespace": task.namespace,
        "slices": slices,
        "tasks": [_deferred_task(task, deferral) for deferral in run.deferred],
        "handed_back": [_handed_back_task(task, entries) for entries in run.handed_back],
        **({"kept": _slices_of(task, run.kept), "step": run.step} if run.kept else {}),
        "counts": run.counts or {},
        "incidents": run.incidents,
        **({"fault": run.fault} if run.fault else {}),
    }


def _deferred_task(task: Task, deferral: Deferral) -> NewTask:
    entries, check, waits_for, so_far = deferral
    return NewTask(
        id=token(),
        queue=task.queue,
        kind=check.kind,
        time_limit=float(check.time_limit),
        wall_limit=float(check.wall_limit),
        slices=_slices_of(task, entries),
        workload=waits_for or check.workload,
        waits=waits_for is not None,
        so_far=wire.encode_record(so_far) if so_far else None,
    )


def _handed_back_task(task: Task, entries: Sequence[EntryRef]) -> NewTask:
    return NewTask(
        id=token(),
        queue=task.queue,
        kind=task.kind,
        time_limit=task.time_limit,
        wall_limit=task.wall_limit,
        slices=_slices_of(task, entries),
        workload=task.workload,
        in_turn=True,
        created=task.created,
    )


def _slices_of(task: Task, entries: Iterable[EntryRef]) -> list[Slice]:
    indexes: dict[int, list[int]] = {}
    for place, index in entries:
        indexes.setdefault(place, []).append(index)
    return [msgspec.structs.replace(task.slices[place], indexes=some) for place, some in indexes.items()]


def _texts(replies: list[bytes]) -> list[str]:
    return [reply.decode() for reply in replies]


def _leases(replies: list[list[bytes]]) -> list[Lease]:
    return [Lease(*_texts(reply)) for reply in replies]
