"""A module for each kind of check, named for the kind's tag. It defines:

judge(check, completion) -> Result    it may raise `BadCheck`, return `Waiting`, or for a batched kind return `Deferred`
set_up(settings)                      optional: runs once, before the pool forks

A judge that may return `Waiting` also defines:

async wait(check, completion, so_far) -> Result
waits_for() -> list[str]              the workloads that this worker can wait for
"""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Iterable
from functools import partial

from rewardq.checks import KINDS, Check
from rewardq.checks.base import Execution
from rewardq.results import Result
from rewardq.settings import Settings
from workers.grading import BadCheck, Deferred, Waiting
from workers.sandbox import NoSandbox, rule_out_host

__all__ = ["judge", "judge_now", "judge_until_waiting", "set_up", "wait", "waits_for"]

_MODULES = {kind: importlib.import_module(f"{__name__}.{kind}") for kind in KINDS}


def set_up(settings: Settings, *kinds: str) -> None:
    """Set up the judges of these kinds, or of all. Raises `InvalidInput` for a setting that one of them cannot use."""
    for kind in kinds or KINDS:
        if hasattr(_MODULES[kind], "set_up"):
            _MODULES[kind].set_up(settings)


def judge(check: Check, completion: str) -> Result | Deferred | Waiting:
    """Raises `RunnerLost` if something outside ended a sandboxed run. Whatever is raised, nothing is left running."""
    run = partial(_MODULES[check.kind].judge, check, completion)
    try:
        outcome: Result | Deferred | Waiting = rule_out_host(run) if check.execution is Execution.SANDBOXED else run()
    except BadCheck as error:
        return Result.bad_check(str(error))
    except NoSandbox as error:
        return Result.unscored(str(error))
    return outcome


async def wait(check: Check, completion: str, so_far: Result | None = None) -> Result:
    """Finish a completion that waits on a service. Past the check's `wait_limit` it is `unscored`."""
    call = asyncio.ensure_future(_MODULES[check.kind].wait(check, completion, so_far))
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
    waiting = [_MODULES[kind] for kind in kinds if hasattr(_MODULES[kind], "waits_for")]
    return sorted({workload for module in waiting for workload in module.waits_for()})


def judge_until_waiting(check: Check, completion: str) -> Result | Waiting:
    """Like `judge`, but go on with a deferred completion at once, however long that takes."""
    outcome = judge(check, completion)
    return outcome.judge() if isinstance(outcome, Deferred) else outcome


def judge_now(check: Check, completion: str) -> Result:
    """Like `judge`, but always give a result, however long that takes."""
    outcome = judge_until_waiting(check, completion)
    return asyncio.run(wait(check, completion, outcome.so_far)) if isinstance(outcome, Waiting) else outcome
