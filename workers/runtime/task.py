"""The Celery task: claim a lease, score, write the results."""

from __future__ import annotations

import logging
import os
import signal
import time
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from rewardq.errors import RewardqError
from rewardq.results import Result, Verdict
from rewardq.store import large_checks
from rewardq.store.connection import Link
from rewardq.store.for_worker import Claim, Interruption, Lease, NotClaimed, WorkerStore
from rewardq.store.records import FORMAT, QUEUES, token
from workers.code.mates import Mates
from workers.runtime import cpu_budget, telemetry
from workers.runtime.held_checks import HeldChecks
from workers.runtime.jobs import EVICTED, CheckCache, jobs_of, score_jobs
from workers.runtime.recovery import FROZEN, Interrupted, interruption_for, persist, recover
from workers.runtime.slot_board import board

if TYPE_CHECKING:
    from celery import Celery, Task

log = logging.getLogger("rewardq")

# A task that is not claimed is sent again, so there is no need to hold a slot for it.
_CLAIM_SECONDS = 1.0
_NOT_CLAIMED = {
    NotClaimed.GONE: "already scored, cancelled or expired",
    NotClaimed.TAKEN: "already running",
    NotClaimed.OTHER_FORMAT: "another format version",
    NotClaimed.PASSED_ON: "passed to another worker, as this one keeps failing at such checks",
}


def register(app: Celery) -> None:
    """Register the task under a name for each queue, since Flower groups tasks by name."""
    for queue in QUEUES:
        app.task(name=f"rewardq.{queue}", bind=True, Request="workers.runtime.request:Request")(score)


def score(self: Task[..., str], task_id: str) -> str:
    """Run a task, and return the outcome for Flower. It never raises: a MemoryError would end the whole worker."""
    if board.stopping:
        return "not started: the worker is stopping"
    work, checks = _child(self.app)
    lease = Lease(task_id, token(), self.app.conf.rewardq_worker_id)
    with board.holding(task_id, lease.token or ""):
        try:
            claim = persist(work, partial(work.claim, lease, os.getpid()), _CLAIM_SECONDS)
            if isinstance(claim, Claim):
                return _run(work, checks, claim, hard_limit=self.request.timelimit[0])  # type: ignore[arg-type, index]
            return _not_run(task_id, claim)
        except Exception as error:
            why = interruption_for(work, error)
            with suppress(RewardqError):  # the parent then recovers the lease, as no child holds it
                persist(work, partial(recover, work, lease, why))
            return f"interrupted: {why.detail or why.cause}"


def _run(work: WorkerStore, checks: CheckCache, claim: Claim, hard_limit: float) -> str:
    task = claim.task
    jobs = jobs_of(claim, checks)
    lacks_large_check = jobs[0].result is EVICTED and isinstance(claim.checks[0], int)
    if lacks_large_check and persist(work, partial(large_checks.recall, work.link, task)):
        return "not run: its client has been asked to send the check"
    start = time.monotonic()
    first = task.slices[0]  # a program has a task of its own
    with cpu_budget.backstop(hard_limit), Mates(first.check, first.group, first.generation) as mates:
        deferred = score_jobs(jobs, has_died=task.attempts > 0 or task.wall_factor > 1)
    if board.froze_since(start) and any(_ran_out_of_time(job.result) for job in jobs):
        raise Interrupted(FROZEN)
    if (result := jobs[0].result) and all(_could_not_score(job.result) for job in jobs):
        detail = telemetry.storable(result.detail)
        raise Interrupted(Interruption(cause="unable", detail=detail, result=result, worker_fault=True))
    mates.share_result()
    incidents = telemetry.incidents(task, jobs)
    scored = [(job.entries, job.result) for job in jobs if job.result]
    persist(work, partial(work.finish, task, scored, deferred, telemetry.samples(task, jobs), incidents))
    for incident in incidents:
        telemetry.log_incident(incident)
    outcome = ", ".join(f"{count} {verdict}" for verdict, count in telemetry.verdicts(jobs).most_common())
    return f"{outcome}: {incidents[0].detail}" if incidents else outcome


def _could_not_score(result: Result | None) -> bool:
    return result is not None and result.verdict is Verdict.UNSCORED and result is not EVICTED


def _ran_out_of_time(result: Result | None) -> bool:
    return result is not None and Verdict.TIME_LIMIT in (result.verdict, *(test.verdict for test in result.tests))


def _not_run(task_id: str, reason: NotClaimed) -> str:
    if reason is NotClaimed.OTHER_FORMAT:
        log.error(
            "task %s has another format version than this worker's, %d; run one version everywhere", task_id, FORMAT
        )
    elif reason is not NotClaimed.PASSED_ON:
        log.info("task %s is %s: a doubled message, or cancelled or expired work", task_id, _NOT_CLAIMED[reason])
    return f"not run: {_NOT_CLAIMED[reason]}"


@cache
def _child(app: Celery) -> tuple[WorkerStore, CheckCache]:
    """Set up on a child's first task, as billiard sets its own signal handlers after any initialiser."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for C code to return
    cpu_budget.ignore_soft_limit()
    work = WorkerStore(Link(app.conf.rewardq_address), app.conf.rewardq_settings)
    held = HeldChecks(work.link, app.conf.rewardq_worker_id, app.conf.rewardq_settings)
    return work, CheckCache(held.fetch)
