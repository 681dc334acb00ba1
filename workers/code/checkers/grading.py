"""Grade one test's output, by comparison or with the problem's checker."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from msgspec import Struct

from rewardq.checks.problem_programs import Checker, ProblemProgram
from rewardq.limits import MIB
from rewardq.results import Verdict
from rewardq.shortening import clipped
from rewardq.wire import encode_text
from workers.code.attempts import Attempt
from workers.code.checkers.compare import difference
from workers.code.checkers.protocols import EXPECTED, INPUT, OUTPUT, PROTOCOLS, message
from workers.code.languages import problem_program
from workers.code.program import Program
from workers.grading import BadCheck
from workers.sandbox import Box, Limit, Limits, Run

_SILENCE_SECONDS = 0.25
_PLAIN_OUTPUTS = (b"1\n" * 10_000, b"1 1\n", b"1\n", b"0\n", b"-1\n", b"NO\n")
"""Outputs that most checkers can read to a verdict."""


class Grade(Struct, frozen=True):
    score: float
    detail: str = ""
    seconds: float = 0.0
    """What grading took. It counts towards the total time limit, as an output can be made slow to grade."""
    expected: str | None = None
    actual: str | None = None

    @classmethod
    def given(cls, role: str, score: float, stderr: bytes, seconds: float = 0.0) -> Grade:
        said = message(stderr)
        return cls(score, f"the {role} gave {score:g}{': ' if said else ''}{said}", seconds)

    def attempt(self, cpu_seconds: float, wall_seconds: float, output: bytes) -> Attempt:
        return Attempt(
            verdict=Verdict.CORRECT if self.score == 1 else Verdict.PARTIAL if self.score else Verdict.WRONG,
            detail=self.detail,
            partial_score=self.score,
            cpu_seconds=cpu_seconds,
            wall_seconds=wall_seconds + self.seconds,
            output=output,
            expected=self.expected,
            actual=self.actual,
        )


GradeOutput = Callable[[str, str, bytes], Grade]
"""Takes the input, the expected output and the solution's."""


@contextmanager
def grading(checker: Checker | None, compare: str, tolerance: float | None = None) -> Iterator[GradeOutput]:
    if checker is None:
        yield partial(_compare, compare, tolerance)
    else:
        with closing(problem_program(checker, "checker")) as program:
            yield partial(_check, checker, program)


def limits_of(judge: ProblemProgram, wall: float | None) -> Limits:
    return Limits(cpu_seconds=judge.time_limit, wall_seconds=wall, memory_bytes=2048 * MIB, output_bytes=256 * MIB)


def silence_after(failed: Run) -> float:
    """The wall limit for running a checker or manager again with no input from the solution."""
    return 2 * failed.outcome.cpu_seconds + _SILENCE_SECONDS


def fault_of(role: str, program: Program, run: Run) -> str:
    """How a checker or manager came to give no verdict, as the rest of a sentence about it."""
    if not (failure := program.failure(run.outcome, run.stderr)):
        said = clipped(run.stdout[:200].decode(errors="replace").strip(), 80)
        return f"printed {said!r}, which is no verdict{': ' if run.stderr.strip() else ''}{message(run.stderr)}"
    if failure.verdict == Verdict.COMPILE_ERROR:  # Python is compiled by its first run
        raise BadCheck(f"The {role} {failure.reason}")
    return failure.reason


def _compare(rule: str, tolerance: float | None, given: str, expected: str, output: bytes) -> Grade:
    fault = difference(expected, output, rule, tolerance)
    return Grade(0.0, fault.detail, expected=fault.expected, actual=fault.actual) if fault else Grade(1.0)


def _check(checker: Checker, program: Program, given: str, expected: str, output: bytes) -> Grade:
    """Many checkers crash on a malformed output, which must not spare a solution its 0.

    So a checker that fails is run again on other outputs, and is blamed only if the output makes no difference.
    """
    wanted = encode_text(expected)
    score, failed = _run(checker, program, given, wanted, output)
    if score is not None:
        return Grade.given("checker", score, failed.stderr, failed.outcome.wall_seconds)
    fault, seconds = fault_of("checker", program, failed), failed.outcome.wall_seconds
    for other in _control_outputs(wanted):
        score, control = _run(checker, program, given, wanted, other, silence_after(failed) if other is None else None)
        seconds += control.outcome.wall_seconds
        waited_for_output = other is None and control.outcome.exceeded is Limit.WALL
        fails_otherwise = other == wanted and _ending(control) != _ending(failed)
        if score is not None or waited_for_output or fails_otherwise:
            return Grade(0.0, f"on this output the checker {fault}", seconds)
        if control.outcome.exceeded:  # more runs could take as long each
            break
    when = "even on the expected output" if wanted.strip() else "before it reads the output"
    raise BadCheck(f"The checker fails {when}: it {fault}")


def _control_outputs(expected: bytes) -> list[bytes | None]:
    """The expected output need not be a valid one: it may be blank, or hold only the best score."""
    return [expected, *_PLAIN_OUTPUTS] if expected.strip() else [None]


def _ending(run: Run) -> tuple[object, ...]:
    return (run.outcome.exceeded,) if run.outcome.exceeded else (run.outcome.status, run.stdout, run.stderr)


def _run(
    checker: Checker, program: Program, given: str, expected: bytes, output: bytes | None, wall: float | None = None
) -> tuple[float | None, Run]:
    """With no `output`, a checker that opens it waits there."""
    protocol = PROTOCOLS[checker.protocol]
    with Box(program.profile()) as box:
        box.put(INPUT, given)
        box.put(EXPECTED, protocol.prepare(expected))
        if output is None:
            os.mkfifo(box.path / OUTPUT, 0o600)
        else:
            box.put(OUTPUT, protocol.prepare(output))
        run = box.run(program.command(*protocol.paths), limits_of(checker, wall))
    failure = program.failure(run.outcome, run.stderr)
    if failure and (run.outcome.exceeded or failure.verdict != Verdict.RUNTIME_ERROR):
        return None, run
    return protocol.score(run.outcome.status, run.stdout, run.stderr), run
