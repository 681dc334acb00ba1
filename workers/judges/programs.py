"""The way in: one completion against one code check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rewardq.checks import Asserts, Call, CodeCheck, Contest, Stdio
from rewardq.results import Result
from workers.code.tally import BadCheck
from workers.judges.asserts import judge_asserts
from workers.judges.call import judge_call
from workers.judges.contest import judge_contest
from workers.judges.stdio import judge_stdio
from workers.sandbox import NoSandbox

__all__ = ["judge"]

_JUDGES: dict[type[CodeCheck], Callable[[Any, str], Result]] = {
    Asserts: judge_asserts,
    Call: judge_call,
    Stdio: judge_stdio,
    Contest: judge_contest,
}


def judge(check: CodeCheck, completion: str) -> Result:
    """Raises `RunnerLost` if something outside ended the run. Whatever is raised, nothing is left running."""
    try:
        return _JUDGES[type(check)](check, completion)
    except BadCheck as error:
        return Result.bad_check(str(error))
    except NoSandbox as error:
        return Result.unscored(str(error))
