"""Judge completions in this process, under the limits that their kind calls for."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from rewardq import blame
from rewardq.checks import Check
from rewardq.checks.base import Execution
from rewardq.results import Result, Verdict
from workers import judges
from workers.code.slot import Slot
from workers.grading import Deferred, Waiting
from workers.runtime.cpu_budget import Clocks, CpuBudget, OutOfTime, enforcing
from workers.runtime.slot_board import board

T = TypeVar("T")

# A batched judge takes milliseconds, but may load a module on first need, which a tiny `time_limit` must not cut short.
_LEAST_BATCHED_SECONDS = 2.0


def together(batch: Sequence[tuple[Check, str]]) -> list[Result | Waiting | None]:
    """The outcomes of those that are quick, and None for each that must run alone.

    The batch shares the budget of one completion. When that is spent nobody is blamed, and the rest run alone.
    """
    outcomes: list[Result | Waiting | None] = [None] * len(batch)
    budget = _batched_budget(min((check.time_limit for check, _ in batch), default=0))
    with suppress(OutOfTime), board.checking(None), enforcing(budget):
        for place, (check, text) in enumerate(batch):
            outcomes[place] = _if_quick(check, text)
    return outcomes


def alone(check: Check, text: str, slot: Slot) -> Result | Waiting:
    if check.execution is Execution.ALONE:
        return _within(_budget(check), partial(judges.judge_until_waiting, check, text, slot))
    if check.execution is Execution.SANDBOXED:
        with board.checking(None):
            return judges.judge_now(check, text, slot)
    outcome = _within(_batched_budget(check.time_limit), partial(_guarded, check, partial(judges.judge, check, text)))
    if not isinstance(outcome, Deferred):
        return outcome
    with board.checking(None):
        outcome.warm_up()
    return _within(_budget(check), partial(_guarded, check, outcome.judge))


def _if_quick(check: Check, text: str) -> Result | Waiting | None:
    if check.execution is not Execution.BATCHED:
        return None
    start = time.thread_time()
    outcome = _guarded(check, partial(judges.judge, check, text))
    if isinstance(outcome, Result):
        return None if outcome.verdict is Verdict.UNSCORED else replace(outcome, cpu_seconds=time.thread_time() - start)
    return None if isinstance(outcome, Deferred) else outcome


def _guarded(check: Check, judge: Callable[[], T]) -> T | Result:
    """A judge's error must not cost a batch its results."""
    try:
        return judge()
    except Exception as error:
        return blame.for_judge_error(error, f"The {check.kind} judge failed with {error!r:.200}")


def _budget(check: Check) -> CpuBudget:
    return CpuBudget(check.time_limit, check.wall_limit, Clocks.of(os.getpid()))


def _batched_budget(time_limit: float) -> CpuBudget:
    return _budget(Check(time_limit=max(time_limit, _LEAST_BATCHED_SECONDS)))


def _within(budget: CpuBudget, judge: Callable[[], T]) -> T | Result:
    outcome: T | Result = Result.unscored("The check was interrupted.")
    overspent: list[Result] = []
    with suppress(OutOfTime), board.checking(budget), enforcing(budget, overspent.append):
        outcome = judge()
    if overspent:
        return overspent[0]
    # Also for a check that has returned, so that the verdict does not depend on when a signal was handled.
    if (cpu := time.thread_time() - budget.start.cpu) >= budget.cpu:
        return budget.overspent(os.getpid()) or outcome
    return replace(outcome, cpu_seconds=cpu) if isinstance(outcome, Result) else outcome
