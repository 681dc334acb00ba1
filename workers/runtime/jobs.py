"""Score the completions of a claimed task. Knows nothing of Celery."""

from __future__ import annotations

import os
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec.structs import replace

from rewardq import limits, wire
from rewardq.checks import Check
from rewardq.checks.base import Execution
from rewardq.errors import InvalidInput
from rewardq.results import Result, Verdict
from rewardq.store.for_worker import Claim, Deferral, EntryRef
from workers import judges
from workers.grading import Deferred, Waiting
from workers.runtime.cpu_budget import Clocks, CpuBudget, OutOfTime, enforcing
from workers.runtime.slot_board import board

EVICTED = Result.unscored("Redis lost the completion or its check; set its maxmemory-policy to noeviction.")
_CACHE_BYTES = 64 * limits.MIB
_CACHE_ENTRY_BYTES = 2048


@dataclass(slots=True)
class ScoringJob:
    """One distinct completion, and the entries that have it."""

    check: Check | None
    text: str
    entries: list[EntryRef] = field(default_factory=list)
    result: Result | None = None


class CheckCache:
    """The checks that this child used last. The latest is kept however large it is."""

    def __init__(self, fetch: Callable[[str, int], bytes | None]) -> None:
        self._fetch = fetch
        self._checks: OrderedDict[str, tuple[Check, int]] = OrderedDict()
        self._bytes = 0

    def get(self, digest: str, body_or_length: bytes | int | None) -> Check | Result:
        """The check, or the result for its completions if it cannot be fetched or decoded."""
        if digest in self._checks:
            self._checks.move_to_end(digest)
            return self._checks[digest][0]
        size = _CACHE_ENTRY_BYTES + (body_or_length if isinstance(body_or_length, int) else len(body_or_length or b""))
        while self._checks and self._bytes + size > _CACHE_BYTES:
            self._bytes -= self._checks.popitem(last=False)[1][1]
        body = self._fetch(digest, body_or_length) if isinstance(body_or_length, int) else body_or_length
        if body is None:
            return EVICTED
        try:
            check = wire.decode_check(body)
        except (InvalidInput, msgspec.DecodeError) as error:
            return Result.unscored(f"The worker cannot read the check, and may be older than the client: {error}")
        self._checks[digest] = check, size
        self._bytes += size
        return check


def jobs_of(claim: Claim, checks: CheckCache) -> list[ScoringJob]:
    jobs: dict[Hashable, ScoringJob] = {}
    for place, (piece, texts, stored) in enumerate(zip(claim.task.slices, claim.texts, claim.checks, strict=True)):
        check = checks.get(piece.check, stored)
        for index, text in zip(piece.indexes, texts, strict=True):
            if (job := jobs.get((piece.check, text))) is None:
                if isinstance(check, Result) or text is None:
                    job = ScoringJob(None, "", result=check if isinstance(check, Result) else EVICTED)
                else:
                    job = ScoringJob(check, wire.decode_text(text))
                jobs[piece.check, text] = job
            job.entries.append((place, index))
    return list(jobs.values())


def score_jobs(jobs: list[ScoringJob], *, has_died: bool) -> list[Deferral]:
    """Give a result to each job that can have one here, and return the others, which are deferred.

    A deferred job gets a task of its own. That is for one that may run long or must wait, which must not hold up its
    batch; for one that this worker could not score, which another may; and for all the jobs of a batch that has died
    before, since only a completion that runs alone can be blamed for a crash.
    """
    pending = [(job, job.check) for job in jobs if job.check is not None]
    outcomes: list[Result | Waiting | None]
    if len(pending) == 1:
        outcomes = [_alone(check, job.text) for job, check in pending]
    else:
        with board.checking(None):
            outcomes = [None if has_died else _if_quick(check, job.text) for job, check in pending]
    deferrals: dict[Hashable, Deferral] = {}
    for (job, check), outcome in zip(pending, outcomes, strict=True):
        if isinstance(outcome, Result):
            job.result = outcome
            continue
        workload, so_far = outcome or (None, None)
        identity = (id(check), so_far) if so_far else id(job)
        deferrals.setdefault(identity, Deferral([], check, workload, so_far)).entries.extend(job.entries)
    return list(deferrals.values())


def _if_quick(check: Check, text: str) -> Result | Waiting | None:
    if check.execution is not Execution.BATCHED:
        return None
    outcome = _in_batch(check, text)
    if isinstance(outcome, Result):
        return None if outcome.verdict is Verdict.UNSCORED else outcome
    return None if isinstance(outcome, Deferred) else outcome


def _in_batch(check: Check, text: str) -> Result | Deferred | Waiting:
    start = time.process_time()
    try:
        outcome = judges.judge(check, text)
    except Exception as error:  # our fault, which must cost neither the model its reward nor the batch its results
        return Result.unscored(f"The {check.kind} judge failed with {error!r:.200}")
    return replace(outcome, cpu_seconds=time.process_time() - start) if isinstance(outcome, Result) else outcome


def _alone(check: Check, text: str) -> Result | Waiting:
    if check.execution is Execution.ALONE:
        return _within_budget(check, partial(judges.judge_until_waiting, check, text))
    with board.checking(None):
        if check.execution is Execution.SANDBOXED:
            return judges.judge_now(check, text)
        outcome = _in_batch(check, text)
        if not isinstance(outcome, Deferred):
            return outcome
        outcome.warm_up()
    return _within_budget(check, outcome.judge)


def _within_budget(check: Check, judge: Callable[[], Result | Waiting]) -> Result | Waiting:
    pid = os.getpid()
    budget = CpuBudget(check.time_limit, check.wall_limit, Clocks.of(pid))
    outcome: Result | Waiting = Result.unscored("The check was interrupted.")
    with suppress(OutOfTime), board.checking(budget), enforcing(budget):
        outcome = judge()
    if isinstance(outcome, Result):
        outcome = replace(outcome, cpu_seconds=time.process_time() - budget.start.cpu)
    # Also for a check that returned late, so that the verdict does not depend on when a signal was handled.
    return budget.overspent(pid) or outcome
