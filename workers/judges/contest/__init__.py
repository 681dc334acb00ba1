"""Run a contest problem's tests, each at most once, and only while a subtask still depends on it."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from rewardq.checks import Contest
from rewardq.results import Result, Verdict
from workers.code.checkers.grading import grading
from workers.code.languages import Program, program_of, solution_of
from workers.code.tally import Attempt
from workers.judges.contest.communication import Communication
from workers.judges.contest.subtasks import Scoreboard
from workers.judges.stdio import run_batch
from workers.sandbox import Limits


def judge(check: Contest, completion: str) -> Result:
    board = Scoreboard(check)
    with ExitStack() as stack:
        grade = stack.enter_context(grading(check.checker, "line_tokens"))
        if check.manager:
            manager = program_of(check.manager, "manager")
            stack.enter_context(manager)
            run = Communication(check.manager, manager, grade if check.checker else None).run
        else:
            run = partial(run_batch, grade=grade)

        def run_test(program: Program, index: int, limits: Limits) -> Attempt:
            name = board.tests[index]
            if not board.needs(name):
                return Attempt(verdict=Verdict.SKIPPED)
            return board.record(name, run(program, check.tests[name], limits))

        # Which tests to leave out is the board's choice, so the tally must offer it all of them.
        every_test = replace(check, scoring="fraction")
        return board.result(solution_of(check, completion).tally(every_test, len(board.tests), run_test))
