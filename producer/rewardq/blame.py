"""Whose fault a failure is. The part that meets a failure gathers the evidence, and this module decides.

A 0 needs evidence against the completion, and `None` needs evidence that the cause lay elsewhere. So nothing outside a
completion can lower its reward, and no text can raise its reward by making grading fail. There are three kinds of
evidence: the CPU time that a completion used, what happens to other completions, and the room that the host had.
"""

from __future__ import annotations

import asyncio
import math
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from rewardq.results import Flag, Result, Verdict

_CONCLUSIVE_ROUNDS, _FEWEST_ROUNDS, _MOST_FAILED_CONTROLS = 8, 3, 3
_OF_A_SERVICE = (ConnectionError, TimeoutError, asyncio.TimeoutError, socket.gaierror)
_OF_THE_HOST = (OSError, MemoryError, ImportError, KeyboardInterrupt)


def past_time_limit(cpu_seconds: float, cpu_limit: float, waited: str) -> Result:
    """For a call that was stopped. Computing is the completion's doing. Waiting is not, and `waited` says so."""
    if cpu_seconds < cpu_limit:
        return Result.unscored(waited)
    detail = f"The check used more than its {cpu_limit:g} s of CPU time."
    return Result(verdict=Verdict.TIME_LIMIT, reward=0.0, detail=detail, cpu_seconds=cpu_seconds)


@dataclass(slots=True)
class Comparison:
    """Tells a completion that makes a grader fail from a grader that fails by itself.

    In each round the grader has failed on the completion, and is then given a control: something that it should be able
    to grade. Any success on the completion ends the comparison. A grader that fails at random on half of all calls gets
    a completion blamed about once in 10,000 times, and one that is down never does.
    """

    passed: int = 0
    failed: int = 0

    def add(self, *, control_passed: bool) -> None:
        self.passed += control_passed
        self.failed += not control_passed

    @property
    def blames_grader(self) -> bool:
        return self.failed >= _MOST_FAILED_CONTROLS

    @property
    def shows_grader_up(self) -> bool:
        return self.passed > self.failed and not self.blames_grader

    def blames_completion(self, *, out_of_time: bool = False, out_of_cpu: bool = False) -> bool:
        """Fewer rounds do if there is no room for more, or a completion could escape by making each of them slow."""
        if (out_of_time or out_of_cpu) and not self.failed:
            return self.passed >= (1 if out_of_cpu else _FEWEST_ROUNDS)
        return self.passed >= _CONCLUSIVE_ROUNDS and not self.blames_grader


def without_verdict(rejected: Result, comparison: Comparison, why: str) -> Result:
    """For an answer on which the judge model has given up. `rejected` is its result if it is to blame."""
    if not comparison.blames_completion(out_of_time=True):
        return _unscored_answer(rejected, why)
    return replace(rejected, detail=f"{why} It gives verdicts on other answers, so this one is the cause.")


def without_second_opinion(rejected: Result, comparison: Comparison, why: str) -> Result:
    """The rules' rejection is evidence against an answer, so it stands unless the judge model is down."""
    if not comparison.shows_grader_up:
        return _unscored_answer(rejected, why)
    return replace(rejected, detail=f"{rejected.detail}. {why}")


def is_ordinary(error: BaseException) -> bool:
    """Whether a scorer's error may come of the text that it was given, and not of a service or of the host."""
    return not any(isinstance(each, _OF_A_SERVICE + _OF_THE_HOST) for each in _with_causes(error))


def for_error(error: BaseException, detail: str) -> Result:
    """For a scorer that raised an error which has not been traced to the completion."""
    is_outage = any(isinstance(each, _OF_A_SERVICE) for each in _with_causes(error))
    return Result.unscored(detail) if is_outage else Result.bad_check(detail)


def for_repeated_error(detail: str, *, had_control: bool) -> Result:
    """For a scorer that raises on this completion every time. Its group then tells the completion from its row."""
    flags = (Flag.RAISED,) if had_control else (Flag.RAISED, Flag.NOTHING_GRADED)
    return replace(Result.bad_check(detail), flags=tuple(flag.value for flag in flags))


def for_judge_error(error: Exception, detail: str) -> Result:
    """For a judge that only computes, and so raises on this completion every time. Other workers are tried first."""
    return replace(Result.unscored(detail), flags=(Flag.RAISED.value,) if is_ordinary(error) else ())


def may_be_the_worker(result: Result) -> bool:
    """Whether another worker might grade the completion, and so should be given it."""
    return result.verdict is Verdict.UNSCORED or Flag.NOTHING_GRADED in result.flags


def may_be_the_host(result: Result) -> bool:
    """Whether the result falls if the host was short of something. A shortage cannot make a program pass."""
    return result.reward != 1


def depends_on_group(result: Result) -> bool:
    """Whether a scorer fails on this completion every time, so that either the completion or its row is at fault."""
    return result.reward is None and Flag.RAISED in result.flags


def made_scorer_fail(result: Result) -> bool:
    """Whether the scorer raised or ran out of CPU time, so that the reward is not its own."""
    return Flag.RAISED in result.flags or result.verdict is Verdict.TIME_LIMIT


def beside_graded(result: Result, lowest: float = 0.0) -> Result:
    """The result, given that its group has graded completions, which clears the row. `lowest` is their least reward.

    A user's function may give a wrong answer less than 0, and making it fail must not earn more than that.
    """
    if not made_scorer_fail(result):
        return result
    flags = tuple(flag for flag in result.flags if flag != Flag.NOTHING_GRADED)
    earned = math.fsum(part.points * part.score for part in result.subtasks)  # by a combined check's other parts
    if result.reward is None:
        result = replace(result, verdict=Verdict.RUNTIME_ERROR, reward=earned, flags=flags)
    return replace(result, reward=lowest) if lowest < 0 else result


def in_group(results: Sequence[Result]) -> list[Result]:
    """The results of one group, each in the light of the others."""
    graded = [result.reward for result in results if result.reward is not None]
    if not graded or ((lowest := min(graded)) >= 0 and len(graded) == len(results)):
        return list(results)
    return [beside_graded(result, lowest) for result in results]


def _unscored_answer(found: Result, detail: str) -> Result:
    return replace(Result.unscored(detail), answer=found.answer, found_in=found.found_in)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Clients of services wrap a socket's errors in types of their own."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
