"""Run a check's tests in order, within its total time, and add them up to a result."""

from __future__ import annotations

import math
from collections.abc import Callable

from msgspec import Struct

from rewardq.checks import CodeCheck
from rewardq.limits import MIB
from rewardq.results import Result, TestResult, Verdict
from workers.grading import BadCheck
from workers.sandbox import Limits, Outcome

_ANSWER_CHARACTERS = 16_000
KEPT_OUTPUT_BYTES = 1 * MIB
"""The most output that is kept for one test."""
_ALL_OUTPUT_BYTES = 8 * MIB
# No other test could end differently.
_FINAL = (Verdict.NO_ANSWER, Verdict.COMPILE_ERROR)


class Attempt(Struct, frozen=True, kw_only=True):
    """How one test went."""

    verdict: Verdict
    detail: str = ""
    score: float | None = None
    """For a partial verdict. Otherwise 1 for `correct` and 0 for the rest."""
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    output: bytes = b""

    @classmethod
    def of(cls, verdict: Verdict, detail: str, outcome: Outcome, output: bytes) -> Attempt:
        return cls(
            verdict=verdict,
            detail=detail,
            cpu_seconds=outcome.cpu_seconds,
            wall_seconds=outcome.wall_seconds,
            output=output,
        )


RunTest = Callable[[int, Limits], Attempt]


def tally(check: CodeCheck, count: int, run_test: RunTest, answer: str | None) -> Result:
    """Call `run_test(index, limits)` for as many of the `count` tests as the check's scoring needs."""
    tests: list[TestResult] = []
    failure: tuple[Verdict, str] | None = None
    seconds_left, output_left, settled = check.total_time_limit, _ALL_OUTPUT_BYTES, False
    for index in range(count):
        name = str(index + 1)
        if settled:
            tests.append(TestResult(name=name, verdict=Verdict.SKIPPED))
            continue
        if seconds_left > 0:
            attempt = run_test(index, _limits(check, seconds_left))
        else:
            detail = f"the program had used its {check.total_time_limit:g} s for all tests"
            attempt = Attempt(verdict=Verdict.TIME_LIMIT, detail=detail)
        seconds_left -= attempt.wall_seconds
        kept = attempt.output[: min(KEPT_OUTPUT_BYTES, output_left)] if check.keep_output else b""
        output_left -= len(kept)
        tests.append(
            TestResult(
                name=name,
                verdict=attempt.verdict,
                score=float(attempt.verdict == Verdict.CORRECT) if attempt.score is None else attempt.score,
                cpu_seconds=round(attempt.cpu_seconds, 6),
                output=kept.decode(errors="replace") if check.keep_output else None,
            )
        )
        if attempt.verdict != Verdict.CORRECT:
            final = attempt.verdict in _FINAL
            detail = (
                f"{attempt.detail[:1].upper()}{attempt.detail[1:]}"
                if final
                else f"Test {name} of {count}: {attempt.detail}"
            )
            failure = failure or (attempt.verdict, detail)
            settled = final or (check.scoring == "all" and not tests[-1].score)
    return _result(check, tests, failure, answer)


def no_answer(check: CodeCheck, count: int) -> Result:
    attempt = Attempt(verdict=Verdict.NO_ANSWER, detail="the completion holds no program")
    return tally(check, count, lambda *_: attempt, None)


def count_tests(inputs: int, outputs: int) -> int:
    if inputs != outputs:
        raise BadCheck(f"The check has {inputs:,} inputs but {outputs:,} outputs.")
    if not inputs:
        raise BadCheck("The check has no tests.")
    return inputs


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def _limits(check: CodeCheck, seconds_left: float) -> Limits:
    return Limits(
        cpu_seconds=min(check.time_limit, seconds_left),
        wall_seconds=min(Limits(cpu_seconds=check.time_limit).wall, seconds_left),
        memory_bytes=check.memory_limit_mb * MIB,
    )


def _result(
    check: CodeCheck, tests: list[TestResult], failure: tuple[Verdict, str] | None, answer: str | None
) -> Result:
    scores = [test.score for test in tests]
    reward = math.fsum(scores) / len(scores) if check.scoring == "fraction" else min(scores)
    verdict, detail = failure or (Verdict.CORRECT, f"Passed {len(tests):,} of {len(tests):,} tests.")
    return Result(
        verdict=Verdict.PARTIAL if failure and reward else verdict,
        reward=reward,
        answer=None if answer is None or verdict == Verdict.NO_ANSWER else shorten(answer, _ANSWER_CHARACTERS),
        detail=detail,
        cpu_seconds=round(math.fsum(test.cpu_seconds for test in tests), 6),
        tests=tuple(tests),
    )
