"""A module for each kind of check, named for the kind's tag. It defines:

judge(check, completion) -> Result    it may raise `BadCheck`, and for a batched kind return `Deferred`
set_up(settings)                      optional: runs once, before the pool forks
"""

from __future__ import annotations

import importlib
from functools import partial

from rewardq.checks import KINDS, Check
from rewardq.checks.base import Execution
from rewardq.results import Result
from rewardq.settings import Settings
from workers.grading import BadCheck, Deferred
from workers.sandbox import NoSandbox, rule_out_host

__all__ = ["judge", "judge_now", "set_up"]

_MODULES = {kind: importlib.import_module(f"{__name__}.{kind}") for kind in KINDS}


def set_up(settings: Settings, *kinds: str) -> None:
    """Set up the judges of these kinds, or of all. Raises `InvalidInput` for a setting that one of them cannot use."""
    for kind in kinds or KINDS:
        if hasattr(_MODULES[kind], "set_up"):
            _MODULES[kind].set_up(settings)


def judge(check: Check, completion: str) -> Result | Deferred:
    """Raises `RunnerLost` if something outside ended a sandboxed run. Whatever is raised, nothing is left running."""
    run = partial(_MODULES[check.kind].judge, check, completion)
    try:
        outcome: Result | Deferred = rule_out_host(run) if check.execution is Execution.SANDBOXED else run()
    except BadCheck as error:
        return Result.bad_check(str(error))
    except NoSandbox as error:
        return Result.unscored(str(error))
    return outcome


def judge_now(check: Check, completion: str) -> Result:
    """Like `judge`, but finish a deferred completion at once, however long that takes."""
    outcome = judge(check, completion)
    return outcome.judge() if isinstance(outcome, Deferred) else outcome
