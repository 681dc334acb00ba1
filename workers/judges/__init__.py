"""A module for each kind of check, named for the kind's tag. It, or another package's judge module, defines:

judge(check, completion) -> Result    it may raise `BadCheck`, return `Waiting`, or for a batched kind return `Deferred`
set_up(settings)                      optional: runs before the first completion; see `loading.set_up`
needs() -> str | None                 optional: what the worker must be given before it can judge the kind at all
lacks(check) -> str | None            optional: what the worker lacks for this one check, which another may have

A `judge` that has a parameter `slot` is given the `Slot`, with which a program's tests spread over idle slots.

A judge that may return `Waiting` also defines these. In another package, its kind must be `Execution.WAITING`.

async wait(check, completion, so_far) -> Result
waits_for() -> list[str]              the workloads that this worker can wait for
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Iterable
from functools import cache, partial
from types import ModuleType

from rewardq.checks import Check
from rewardq.checks.base import Execution
from rewardq.results import Result
from workers.code.slot import NO_SLOT, Slot
from workers.grading import BadCheck, Deferred, Waiting
from workers.judges.loading import available, lacking, load, loaded, set_up
from workers.sandbox import NoSandbox, rule_out_host

__all__ = [
    "available",
    "judge",
    "judge_now",
    "judge_until_waiting",
    "lacking",
    "lacks",
    "load",
    "set_up",
    "wait",
    "waits_for",
]


def judge(check: Check, completion: str, slot: Slot = NO_SLOT) -> Result | Deferred | Waiting:
    """Raises `RunnerLost` if something outside ended a sandboxed run. Whatever is raised, nothing is left running."""
    if (module := load(check.kind)) is None:
        return Result.unscored(str(lacking(check.kind)))
    run = partial(module.judge, check, completion, **({"slot": slot} if _takes_slot(module) else {}))
    try:
        outcome: Result | Deferred | Waiting = rule_out_host(run) if check.execution is Execution.SANDBOXED else run()
    except BadCheck as error:
        return Result.bad_check(str(error))
    except NoSandbox as error:
        return Result.unscored(str(error))
    return outcome


def lacks(check: Check) -> str | None:
    """What this worker lacks for the check, such as a file, in words that can follow "it lacks"."""
    module = load(check.kind)
    return module.lacks(check) if module and hasattr(module, "lacks") else None


@cache
def _takes_slot(module: ModuleType) -> bool:
    return "slot" in inspect.signature(module.judge).parameters


async def wait(check: Check, completion: str, so_far: Result | None = None) -> Result:
    """Finish a completion that waits on a service. Past the check's `wait_limit` it is `unscored`."""
    if (module := load(check.kind)) is None:
        return Result.unscored(str(lacking(check.kind)))
    call = asyncio.ensure_future(module.wait(check, completion, so_far))
    try:
        await asyncio.wait([call], timeout=check.wait_limit)  # `wait_for` would hang on a call that ignores `cancel`
        if not call.done():
            limits = f"{check.wait_limit:g} s, the wait limit for a `time_limit` of {check.time_limit:g} s"
            return Result.unscored(f"The check was still waiting after {limits}.")
        if call.cancelled():
            raise BadCheck("The check raised CancelledError.")
        result: Result = call.result()
    except BadCheck as error:
        return Result.bad_check(str(error))
    finally:
        call.cancel()
    return result


def waits_for(kinds: Iterable[str]) -> list[str]:
    """The workloads of these kinds that this worker can wait for."""
    waiting = [module for module in map(loaded, kinds) if module and hasattr(module, "waits_for")]
    return sorted({workload for module in waiting for workload in module.waits_for()})


def judge_until_waiting(check: Check, completion: str, slot: Slot = NO_SLOT) -> Result | Waiting:
    """Like `judge`, but go on with a deferred completion at once, however long that takes."""
    outcome = judge(check, completion, slot)
    return outcome.judge() if isinstance(outcome, Deferred) else outcome


def judge_now(check: Check, completion: str, slot: Slot = NO_SLOT) -> Result:
    """Like `judge`, but always give a result, however long that takes."""
    outcome = judge_until_waiting(check, completion, slot)
    return asyncio.run(wait(check, completion, outcome.so_far)) if isinstance(outcome, Waiting) else outcome
