"""A program that is ready to run, in any language."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from rewardq.checks import CodeCheck
from rewardq.results import Result, Verdict
from rewardq.shortening import clipped
from workers.code.attempts import Attempt, Scorer, run_tests
from workers.sandbox import Command, Limits, Outcome, Profile


class Failure(NamedTuple):
    """Why a program did not run, or did not end well."""

    verdict: Verdict
    reason: str
    """The rest of a sentence about the program, as in "exited with status 1"."""

    @classmethod
    def of_run(cls, verdict: Verdict, outcome: Outcome, stderr: bytes) -> Failure:
        said = "" if outcome.exceeded else last_line(stderr)
        return cls(verdict, f"{outcome.detail}{': ' if said else ''}{said}")

    @classmethod
    def of_compiling(cls, message: str, *, fenced: bool) -> Failure:
        """Text outside a code block that does not compile is taken for prose."""
        if fenced:
            return cls(Verdict.COMPILE_ERROR, f"does not compile: {message}")
        return cls(Verdict.NO_ANSWER, f"has no code block, and is not a program: {message}")

    @property
    def detail(self) -> str:
        return f"the {'completion' if self.verdict == Verdict.NO_ANSWER else 'program'} {self.reason}"


class Program(Protocol):
    """It can be run in the sandbox many times. Close it after use."""

    def profile(self) -> Profile:
        """What it needs of the sandbox."""

    def command(self, *argv: str) -> Command: ...

    def failure(self, outcome: Outcome, stderr: bytes) -> Failure | None:
        """None for a run that ended well."""

    def close(self) -> None: ...


AnyProgram = TypeVar("AnyProgram", bound=Program, covariant=True)


class Submission(Generic[AnyProgram]):
    """The program found in a completion, or the reason why there is none to run."""

    def __init__(self, program: AnyProgram | Failure, text: str | None = None) -> None:
        self._program = program
        self._text = text

    def run(self, check: CodeCheck, scorer: Scorer, run_test: Callable[[AnyProgram, int, Limits], Attempt]) -> Result:
        """Run the tests, and then close the program."""
        program = self._program
        if isinstance(program, Failure):
            attempt = Attempt(verdict=program.verdict, detail=program.detail)
            return run_tests(check, scorer, lambda *_: attempt, self._text)
        try:
            return run_tests(check, scorer, partial(run_test, program), self._text)
        finally:
            program.close()


NO_PROGRAM = Failure(Verdict.NO_ANSWER, "holds no program")


def last_line(stderr: bytes) -> str:
    return clipped(stderr.strip().rpartition(b"\n")[2][:2000].decode(errors="replace").strip(), 300)
