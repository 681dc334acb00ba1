"""The Celery task: claim a lease, score, write the results."""

from __future__ import annotations

import logging
import os
import signal
import time
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from rewardq import blame
from rewardq.errors import RewardqError
from rewardq.results import Result, Verdict
from rewardq.store import records
from rewardq.store.connection import Link
from rewardq.store.constants import QUEUES
from rewardq.store.for_worker import RETRIES, Claim, Deferral, Finished, Lease, NotClaimed, WorkerStore
from rewardq.store.tokens import token
from workers.code.group_memory import GroupMemory
from workers.code.slot import Slot
from workers.runtime import cpu_budget, telemetry
from workers.runtime.jobs import EVICTED, CheckCache, ScoringJob, jobs_of, score_jobs
from workers.runtime.program_batch import ProgramBatch
from workers.runtime.recovery import FROZEN, Interrupted, interruption_for, persist, recover, unable, write
from workers.runtime.routing import PassedOn, Router
from workers.runtime.slot_board import board

if TYPE_CHECKING:
    from celery import Celery, Task

log = logging.getLogger("rewardq")

# A task that is not claimed is sent again, so there is no need to hold a slot for it.
_CLAIM_SECONDS = 1.0
_NOT_CLAIMED = {
    NotClaimed.GONE: "already scored, cancelled or expired",
    NotClaimed.TAKEN: "already running",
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
    work, checks, router = _child(self.app)
    lease = Lease(task_id, token(), self.app.conf.rewardq_worker_id)
    with board.holding(task_id, lease.token or ""):
        try:
            claim = persist(work, partial(work.claim, lease, os.getpid()), _CLAIM_SECONDS)
            if isinstance(claim, Claim):
                return _run(work, checks, router, claim, hard_limit=self.request.timelimit[0])  # type: ignore[arg-type, index]
            return _not_run(task_id, claim)
        except PassedOn as lacking:
            return f"not run: left to another worker, as this one lacks {lacking}"
        except Exception as error:
            why = interruption_for(work, error)
            with suppress(RewardqError):  # the parent then recovers the lease, as no child holds it
                persist(work, partial(recover, work, lease, why))
            return f"interrupted: {why.detail or why.cause}"


def _run(work: WorkerStore, checks: CheckCache, router: Router, claim: Claim, hard_limit: float) -> str:
    task = claim.task
    router.require_kind(task)
    if task.in_turn:
        with cpu_budget.backstop(hard_limit), ProgramBatch(work, claim, checks) as batch:
            for completion, job in batch:
                router.require_for_job(task, job, batch.keep_only_running)
                _score([job], completion.piece, task)
        jobs, finished = batch.scored, batch.finished()
    else:
        jobs = jobs_of(claim, checks)
        router.require_for_job(task, jobs[0])
        with cpu_budget.backstop(hard_limit):
            deferred = _score(jobs, task.slices[0], task)
        finished = telemetry.finished(task, jobs)._replace(deferred=deferred)
    write(work, finished)
    return _outcome(jobs, finished)


def _score(jobs: list[ScoringJob], piece: records.Slice, task: records.Task) -> list[Deferral]:
    """Score the jobs, and raise `Interrupted` if this worker may have had a part in their results."""
    start = time.monotonic()
    group = GroupMemory(piece.check, piece.group, piece.generation)
    slot = Slot(group=group, borrow=board.borrow, is_last_attempt=task.attempts >= RETRIES)
    deferred = score_jobs(jobs, slot, has_died=task.was_killed)
    if board.froze_since(start) and any(_ran_out_of_time(job.result) for job in jobs):
        raise Interrupted(FROZEN)
    if (result := jobs[0].result) and all(_could_not_score(job.result) for job in jobs):
        raise Interrupted(unable(result))
    group.share_result()
    return deferred


def _outcome(jobs: list[ScoringJob], finished: Finished) -> str:
    if not jobs:
        return "not run: each of its programs was given a task of its own"
    outcome = ", ".join(f"{count} {verdict}" for verdict, count in telemetry.verdicts(jobs).most_common())
    return f"{outcome}: {finished.incidents[0].detail}" if finished.incidents else outcome


def _could_not_score(result: Result | None) -> bool:
    return result is not None and blame.may_be_the_worker(result) and result is not EVICTED


def _ran_out_of_time(result: Result | None) -> bool:
    if result is None:
        return False
    verdicts = (result.verdict, *(test.verdict for test in result.tests))
    return Verdict.TIME_LIMIT in verdicts or result.verdict is Verdict.UNSCORED  # which a wall limit gives


def _not_run(task_id: str, reason: NotClaimed) -> str:
    if reason is not NotClaimed.PASSED_ON:
        log.info("task %s is %s: a doubled message, or cancelled or expired work", task_id, _NOT_CLAIMED[reason])
    return f"not run: {_NOT_CLAIMED[reason]}"


@cache
def _child(app: Celery) -> tuple[WorkerStore, CheckCache, Router]:
    """Set up on a child's first task, as billiard sets its own signal handlers after any initialiser."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for C code to return
    cpu_budget.ignore_soft_limit()
    work = WorkerStore(Link(app.conf.rewardq_address), app.conf.rewardq_settings)
    return work, CheckCache(work.fetch_check), Router(work, app.conf.rewardq_kinds, app.conf.rewardq_packages)
