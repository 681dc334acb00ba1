"""The Celery task: claim a lease, score, write the results."""

from __future__ import annotations

import logging
import os
import signal
import time
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from rewardq.errors import RewardqError
from rewardq.results import Result, Verdict
from rewardq.store.connection import Link
from rewardq.store.for_worker import Claim, Interruption, Lease, WorkerStore
from rewardq.store.records import FORMAT, QUEUES, token
from workers.runtime import cpu_budget, telemetry
from workers.runtime.jobs import CheckCache, jobs_of, score_jobs
from workers.runtime.rescuer import recover
from workers.runtime.slot_board import board
from workers.sandbox import RunnerLost

if TYPE_CHECKING:
    from celery import Celery, Task

T = TypeVar("T")

log = logging.getLogger("rewardq")

_RETRY_SECONDS = 0.2
# A task that is not claimed is sent again, so there is no need to hold a slot for it.
_CLAIM_SECONDS = 1.0


class _Frozen(Exception):
    """A time limit passed, but the worker may have been standing still meanwhile."""


def register(app: Celery) -> None:
    """The same task under a name for each queue, which is what Flower groups by."""
    for queue in QUEUES:
        app.task(name=f"rewardq.{queue}", bind=True, Request="workers.runtime.request:Request")(score)


def score(self: Task[..., str], task_id: str) -> str:
    """Returns the outcome that Flower shows. It raises nothing: a MemoryError, for one, would end the whole worker."""
    if board.stopping:
        return "not started: the worker is stopping"
    work, checks = _child(self.app)
    lease = Lease(task_id, token(), self.app.conf.rewardq_worker_id)
    with board.holding(task_id, lease.token or ""):
        try:
            claim = _persist(partial(work.claim, lease, os.getpid()), _CLAIM_SECONDS)
            if isinstance(claim, Claim):
                return _run(work, checks, claim, hard_limit=self.request.timelimit[0])  # type: ignore[arg-type, index]
            return _not_run(task_id, claim)
        except Exception as error:
            why = _interruption(error)
            _persist(partial(recover, work, lease, why))
            return f"interrupted: {why.detail or why.cause}"


def _run(work: WorkerStore, checks: CheckCache, claim: Claim, hard_limit: float) -> str:
    task = claim.task
    jobs = jobs_of(claim, checks)
    start = time.monotonic()
    with cpu_budget.backstop(hard_limit):
        deferred = score_jobs(jobs, has_died=task.attempts > 0 or task.patience > 1)
    if board.froze_since(start) and any(_ran_out_of_time(job.result) for job in jobs):
        raise _Frozen
    incidents = telemetry.incidents(task, jobs)
    scored = [(job.entries, job.result) for job in jobs if job.result]
    later = [(job.entries, check) for job, check in deferred]
    _persist(partial(work.finish, task, scored, later, telemetry.samples(task, jobs), incidents))
    for incident in incidents:
        telemetry.log_incident(incident)
    outcome = ", ".join(f"{count} {verdict}" for verdict, count in telemetry.verdicts(jobs).most_common())
    return f"{outcome}: {incidents[0].detail}" if incidents else outcome


def _ran_out_of_time(result: Result | None) -> bool:
    return result is not None and Verdict.TIME_LIMIT in (result.verdict, *(test.verdict for test in result.tests))


def _not_run(task_id: str, reason: str) -> str:
    if reason == "format":
        log.error(
            "task %s has another format version than this worker's, %d; run one version everywhere", task_id, FORMAT
        )
        return "not run: another format version"
    log.info("task %s is %s: a doubled message, or cancelled or expired work", task_id, reason)
    return "not run: already running" if reason == "taken" else "not run: already scored, cancelled or expired"


def _interruption(error: Exception) -> Interruption:
    if isinstance(error, RewardqError) or board.stopping:
        return Interruption(cause="handed_back")
    if isinstance(error, _Frozen):
        return Interruption(cause="frozen", detail="The worker stood still while it ran.", attempt=True)
    if isinstance(error, RunnerLost):
        return Interruption(
            cause="runner_lost", detail=telemetry.storable(f"The sandbox was lost: {error}"), attempt=True
        )
    log.error("a check failed", exc_info=error)
    return Interruption(cause="error", detail=telemetry.storable(f"The check failed with {error!r}."), attempt=True)


def _persist(action: Callable[[], T], seconds: float = float("inf")) -> T:
    """Repeat `action` while Redis is away. Once it is back, the task's hard limit bounds this too."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except RewardqError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)


@cache
def _child(app: Celery) -> tuple[WorkerStore, CheckCache]:
    """Set up on a child's first task, as billiard sets its own signal handlers after any initialiser."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for C code to return
    cpu_budget.ignore_soft_limit()
    work = WorkerStore(Link(app.conf.rewardq_address), app.conf.rewardq_settings)
    return work, CheckCache(work.fetch_check)
