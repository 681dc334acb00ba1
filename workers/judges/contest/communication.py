"""Judge one test of a communication task."""

from __future__ import annotations

from msgspec.structs import replace

from rewardq.checks.problem_programs import Manager
from workers.code.attempts import Attempt
from workers.code.checkers.grading import Grade, GradeOutput, fault_of, limits_of, silence_after
from workers.code.checkers.protocols import cms_score
from workers.code.program import Program
from workers.grading import BadCheck
from workers.judges.contest.conversation import Conversation
from workers.sandbox import Limit, Limits, Run


class Communication:
    """Runs tests with one manager. With a `checker`, what the manager prints may be for that to grade."""

    def __init__(self, manager: Manager, program: Program, checker: GradeOutput | None) -> None:
        self._manager = manager
        self._program = program
        self._checker = checker

    def run(self, solution: Program, test: tuple[str, str], limits: Limits) -> Attempt:
        given, expected = test
        # When both sides wait for each other, it is the solution that must run out of time.
        wall_limit = self._manager.time_limit + limits.wall + 1
        with Conversation(self._manager, self._program) as conversation:
            managed, runs = conversation.run(given, limits_of(self._manager, wall_limit), solution, limits)
        if not runs and not self._has_verdict(managed):
            raise BadCheck(f"The manager never opened the solution's input: it {self._fault(managed)}")
        outcomes = [run.outcome for run in (*runs, managed)]
        attempt = self._grade(managed, given, expected).attempt(
            sum(run.outcome.cpu_seconds for run in runs),
            sum(each.cpu_seconds for each in outcomes) + max(each.wall_seconds - each.cpu_seconds for each in outcomes),
            managed.stdout,
        )
        if failure := next(filter(None, (solution.failure(run.outcome, run.stderr) for run in runs)), None):
            return replace(attempt, verdict=failure.verdict, detail=failure.detail)
        return attempt

    def _grade(self, managed: Run, given: str, expected: str) -> Grade:
        if not self._has_verdict(managed):
            return self._blame(managed, given)
        score = cms_score(0, managed.stdout, managed.stderr)
        if self._checker and (expected.strip() or score is None):
            return self._checker(given, expected, managed.stdout)
        return Grade.given("manager", score or 0.0, managed.stderr)

    def _blame(self, managed: Run, given: str) -> Grade:
        """Garbage or an early exit fails many a manager, which must not spare a solution its 0.

        So a manager that fails is run again and told nothing, and is blamed only if it fails then too.
        """
        with Conversation(self._manager, self._program) as conversation:
            control = conversation.run_with_silent_peers(given, limits_of(self._manager, silence_after(managed)))
        if not self._has_verdict(control) and control.outcome.exceeded is not Limit.WALL:
            raise BadCheck(f"The manager fails before it has heard from the solution: it {self._fault(control)}")
        return Grade(
            0.0, f"after what the program sent, the manager {self._fault(managed)}", control.outcome.wall_seconds
        )

    def _has_verdict(self, run: Run) -> bool:
        return not run.outcome.verdict and (bool(self._checker) or cms_score(0, run.stdout, run.stderr) is not None)

    def _fault(self, run: Run) -> str:
        return fault_of("manager", self._program, run)
