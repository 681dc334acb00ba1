"""Score the completions of a claimed task. Knows nothing of Celery."""

from __future__ import annotations

import os
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

import msgspec

from rewardq import limits, wire
from rewardq.checks import Check, Choice, CodeCheck, Custom, Math
from rewardq.errors import InvalidInput
from rewardq.results import Result
from rewardq.store.for_worker import Claim, Entry
from rewardq.store.records import wall_limit_for
from workers.judges import custom, math
from workers.judges import programs as code
from workers.runtime.cpu_budget import Budget, OutOfTime, Usage, enforcing
from workers.runtime.slot_board import board

_EVICTED = Result.unscored("Redis lost the completion or its check; set its maxmemory-policy to noeviction.")
_CACHE_BYTES = 64 * limits.MIB
_CACHE_ENTRY_BYTES = 2048


@dataclass(slots=True)
class Job:
    """One distinct completion, and the entries that have it. After `score`, no result means that it was put off."""

    check: Check | None
    text: str
    entries: list[Entry] = field(default_factory=list)
    result: Result | None = None


class CheckCache:
    """The checks that this child used last. The very last is kept however large it is."""

    def __init__(self, fetch: Callable[[str, int], bytes | None]) -> None:
        self._fetch = fetch
        self._checks: OrderedDict[str, tuple[Check, int]] = OrderedDict()
        self._bytes = 0

    def get(self, digest: str, body_or_length: bytes | int | None) -> Check | Result:
        """The check, or the result for its completions if it cannot be had."""
        if digest in self._checks:
            self._checks.move_to_end(digest)
            return self._checks[digest][0]
        size = _CACHE_ENTRY_BYTES + (body_or_length if isinstance(body_or_length, int) else len(body_or_length or b""))
        while self._checks and self._bytes + size > _CACHE_BYTES:
            self._bytes -= self._checks.popitem(last=False)[1][1]
        body = self._fetch(digest, body_or_length) if isinstance(body_or_length, int) else body_or_length
        if body is None:
            return _EVICTED
        try:
            check = wire.decode_check(body)
        except (InvalidInput, msgspec.DecodeError) as error:
            return Result.unscored(f"The worker cannot read the check, and may be older than the client: {error}")
        self._checks[digest] = check, size
        self._bytes += size
        return check


def jobs_of(claim: Claim, checks: CheckCache) -> list[Job]:
    jobs: dict[Hashable, Job] = {}
    for place, (piece, texts, stored) in enumerate(zip(claim.task.slices, claim.texts, claim.checks, strict=True)):
        check = checks.get(piece.check, stored)
        for index, text in zip(piece.indexes, texts, strict=True):
            if (job := jobs.get((piece.check, text))) is None:
                if isinstance(check, Result) or text is None:
                    job = Job(None, "", result=check if isinstance(check, Result) else _EVICTED)
                else:
                    job = Job(check, wire.decode_text(text))
                jobs[piece.check, text] = job
            job.entries.append((place, index))
    return list(jobs.values())


def score(jobs: list[Job], *, has_died: bool) -> None:
    """Give a result to each job that can have one here.

    Whatever may run long, or may be what killed this batch before, is put off to a task of its own: it must not be in
    front of its batch-mates, and only a completion that is alone can be blamed.
    """
    waiting = [(job, job.check) for job in jobs if job.check is not None]
    if has_died and len(waiting) > 1:
        return
    with board.checking(None):
        for job, check in waiting:
            if isinstance(check, Math | Choice):
                start = time.process_time()
                if result := math.judge(check, job.text):
                    job.result = msgspec.structs.replace(result, cpu_seconds=time.process_time() - start)
    if len(waiting) == 1:
        ((job, check),) = waiting
        job.result = job.result or _alone(check, job.text)


def _alone(check: Check, text: str) -> Result:
    if isinstance(check, Custom):
        return _within_budget(check, partial(custom.judge, check, text))
    with board.checking(None):
        if isinstance(check, CodeCheck):  # the sandbox keeps its limits
            return code.judge(check, text)
        _load_sympy()
    assert isinstance(check, Math)
    return _within_budget(check, partial(math.judge_slowly, check, text))


def _within_budget(check: Check, judge: Callable[[], Result]) -> Result:
    pid = os.getpid()
    budget = Budget(check.time_limit, wall_limit_for(check), Usage.of(pid))
    result = Result.unscored("The check was interrupted.")
    with suppress(OutOfTime), board.checking(budget), enforcing(budget):
        result = judge()
    # Also for a check that returned late, so that the verdict does not depend on when a signal was handled.
    return budget.overspent(pid) or msgspec.structs.replace(result, cpu_seconds=time.process_time() - budget.start.cpu)


@cache
def _load_sympy() -> None:
    """On no completion's budget. Not before the fork: so few answers need it that most children never do."""
    math.warm()
