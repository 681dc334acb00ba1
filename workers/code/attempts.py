"""Each of a check's tests gives an attempt, and a scorer adds them up."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from rewardq.limits import MIB
from rewardq.results import Result, Verdict
from workers.grading import BadCheck
from workers.sandbox import Limits, Outcome

KEPT_OUTPUT_BYTES = 1 * MIB
"""The most output that is kept for one test."""


class Attempt(Struct, frozen=True, kw_only=True):
    """How one test went."""

    verdict: Verdict
    detail: str = ""
    partial_score: float = 0.0
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    output: bytes = b""
    actual: str | None = None
    """What was graded, for people to read: the start of the output, unless the judge gives something else."""
    expected: str | None = None
    """What was expected where it went wrong, if that is too far in for the start to show it."""
    is_evidence: bool = True
    """False if the test ended before it had checked anything."""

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

    @property
    def failure_seconds(self) -> float:
        return 0.0 if self.score else self.wall_seconds


class Scorer(Protocol):
    """Chooses which tests to run for one solution, and adds up their attempts."""

    tests: list[str]
    """The tests' names, in the order in which they run."""

    def needs(self, test: str) -> bool:
        """Whether the test can still change the reward, given the attempts recorded so far."""

    def is_decisive(self, test: str) -> bool:
        """Whether a program that earns nothing on this test earns nothing at all."""

    def record(self, test: str, attempt: Attempt) -> None: ...

    def result(self) -> Result:
        """The verdict, reward and detail for the attempts recorded."""

    def result_without_program(self, verdict: Verdict, detail: str) -> Result:
        """The result for a completion that has no program, or one that does not compile."""


RunTest = Callable[[int, Limits], Attempt]
"""Takes the test's index in `Scorer.tests`."""


def count_tests(inputs: int, outputs: int) -> int:
    if inputs != outputs:
        raise BadCheck(f"The check has {inputs:,} inputs but {outputs:,} outputs.")
    if not inputs:
        raise BadCheck("The check has no tests.")
    return inputs
