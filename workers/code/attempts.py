"""Run a check's tests in order and within its total time. Each gives an attempt, and a scorer adds them up."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks import CodeCheck
from rewardq.limits import MIB
from rewardq.results import Result, TestResult, Verdict
from rewardq.shortening import clipped
from workers.grading import BadCheck
from workers.sandbox import Limits, Outcome

KEPT_OUTPUT_BYTES = 1 * MIB
"""The most output that is kept for one test."""
_ALL_OUTPUT_BYTES = 8 * MIB
_ANSWER_CHARACTERS = 16_000


class Attempt(Struct, frozen=True, kw_only=True):
    """How one test went."""

    verdict: Verdict
    detail: str = ""
    partial_score: float = 0.0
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

    @property
    def score(self) -> float:
        return self.partial_score if self.verdict == Verdict.PARTIAL else float(self.verdict == Verdict.CORRECT)


class Scorer(Protocol):
    """Chooses which tests to run for one solution, and adds up their attempts."""

    tests: list[str]
    """The tests' names, in the order in which they run."""

    def needs(self, test: str) -> bool:
        """Whether the test can still change the reward, given the attempts recorded so far."""

    def record(self, test: str, attempt: Attempt) -> None: ...

    def result(self) -> Result:
        """The verdict, reward and detail for the attempts recorded."""

    def result_without_program(self, verdict: Verdict, detail: str) -> Result:
        """The result for a completion that has no program, or one that does not compile."""


RunTest = Callable[[int, Limits], Attempt]
"""Takes the test's index in `Scorer.tests`."""


def run_tests(check: CodeCheck, scorer: Scorer, run_test: RunTest, answer: str | None) -> Result:
    """Run the tests that the scorer needs. `answer` is the program's text."""
    ran: dict[str, TestResult] = {}
    seconds_left, output_left = check.total_time_limit, _ALL_OUTPUT_BYTES
    time_outs = 0
    for index, name in enumerate(scorer.tests):
        if not scorer.needs(name):
            continue
        if time_outs == check.max_time_outs:
            attempt = Attempt(
                verdict=Verdict.TIME_LIMIT, detail=f"the program had run out of time on {time_outs:,} tests"
            )
        elif seconds_left > 0:
            attempt = run_test(index, _limits(check, seconds_left))
            time_outs += attempt.verdict is Verdict.TIME_LIMIT
        else:
            detail = f"the program had used its {check.total_time_limit:g} s for all tests"
            attempt = Attempt(verdict=Verdict.TIME_LIMIT, detail=detail)
        seconds_left -= attempt.wall_seconds
        kept = attempt.output[: min(KEPT_OUTPUT_BYTES, output_left)] if check.keep_output else b""
        output_left -= len(kept)
        ran[name] = TestResult(
            name=name,
            verdict=attempt.verdict,
            score=attempt.score,
            cpu_seconds=round(attempt.cpu_seconds, 6),
            output=kept.decode(errors="replace") if check.keep_output else None,
        )
        if attempt.verdict in (Verdict.NO_ANSWER, Verdict.COMPILE_ERROR):  # every other test would end the same way
            detail = attempt.detail[:1].upper() + attempt.detail[1:]
            return _with_tests(scorer.result_without_program(attempt.verdict, detail), scorer, ran, answer)
        scorer.record(name, replace(attempt, output=b""))
    return _with_tests(scorer.result(), scorer, ran, answer)


def count_tests(inputs: int, outputs: int) -> int:
    if inputs != outputs:
        raise BadCheck(f"The check has {inputs:,} inputs but {outputs:,} outputs.")
    if not inputs:
        raise BadCheck("The check has no tests.")
    return inputs


def _limits(check: CodeCheck, seconds_left: float) -> Limits:
    return Limits(
        cpu_seconds=min(check.time_limit, seconds_left),
        wall_seconds=min(Limits(cpu_seconds=check.time_limit).wall, seconds_left),
        memory_bytes=check.memory_limit_mb * MIB,
    )


def _with_tests(result: Result, scorer: Scorer, ran: Mapping[str, TestResult], answer: str | None) -> Result:
    return replace(
        result,
        answer=None if answer is None or result.verdict == Verdict.NO_ANSWER else clipped(answer, _ANSWER_CHARACTERS),
        cpu_seconds=round(math.fsum(test.cpu_seconds for test in ran.values()), 6),
        tests=tuple(ran.get(name) or TestResult(name=name, verdict=Verdict.SKIPPED) for name in scorer.tests),
    )
