"""Add up a contest problem's tests by subtask."""

from __future__ import annotations

import math
from collections import defaultdict

from msgspec.structs import replace

from rewardq.checks.contest import Contest, Subtask
from rewardq.results import Result, SubtaskResult, TestResult, Verdict
from workers.code.tally import Attempt
from workers.grading import BadCheck

_NOTHING_RAN = (Verdict.NO_ANSWER, Verdict.COMPILE_ERROR)


class Scoreboard:
    """One solution's way through the subtasks."""

    def __init__(self, check: Contest) -> None:
        self._check = check
        self._subtasks = check.subtasks or [Subtask(name="all", points=100, tests=list(check.tests))]
        self._holders: dict[str, set[int]] = defaultdict(set)
        for index, subtask in enumerate(self._subtasks):
            if not subtask.tests:
                raise BadCheck(f"Subtask {subtask.name} has no tests." if check.tests else "The check has no tests.")
            for name in subtask.tests:
                self._holders[name].add(index)
        self.tests = list(self._holders)
        """Their names, in the order in which the subtasks first give them."""
        self._lost: set[int] = set()
        self._details: dict[str, str] = {}

    def needs(self, test: str) -> bool:
        return not self._holders[test] <= self._lost

    def record(self, test: str, attempt: Attempt) -> Attempt:
        self._details[test] = attempt.detail
        if self._check.scoring == "all" and not self._rounded(attempt.score or 0.0):
            self._lost |= self._holders[test]
        return attempt

    def result(self, tallied: Result) -> Result:
        """From the tally of `tests`, which knows them only by their places."""
        tests = {name: replace(test, name=name) for name, test in zip(self.tests, tallied.tests, strict=True)}
        tallied = replace(tallied, tests=tuple(tests.values()))
        if tallied.verdict in _NOTHING_RAN:
            return replace(tallied, subtasks=tuple(_result(each, tallied.verdict, 0.0) for each in self._subtasks))
        worst = [_worst([tests[name] for name in subtask.tests]) for subtask in self._subtasks]
        subtasks = tuple(self._scored(each, tests, test) for each, test in zip(self._subtasks, worst, strict=True))
        # A problem with no points at all, such as an IOI row for the samples, weighs its subtasks alike.
        most = max(each.points for each in subtasks)
        weights = [each.points / most if most else 1.0 for each in subtasks]
        reward = math.fsum(each.score * weight for each, weight in zip(subtasks, weights, strict=True))
        reward /= math.fsum(weights)
        earned = math.fsum(each.score * each.points for each in subtasks)
        detail = f"Earned {earned:g} of {sum(each.points for each in subtasks):g} points."
        verdict = Verdict.CORRECT
        for subtask, test, weight in zip(subtasks, worst, weights, strict=True):
            if weight and subtask.score < 1:
                verdict = Verdict.PARTIAL if reward else subtask.verdict
                out_of_time = f"the program had used its {self._check.total_time_limit:g} s for all tests"
                detail += f" Subtask {subtask.name}, test {test.name}: {self._details.get(test.name, out_of_time)}"
                break
        return replace(tallied, verdict=verdict, reward=reward, detail=detail, subtasks=subtasks)

    def _scored(self, subtask: Subtask, tests: dict[str, TestResult], worst: TestResult) -> SubtaskResult:
        mean = math.fsum(tests[name].score for name in subtask.tests) / len(subtask.tests)
        score = self._rounded(worst.score if self._check.scoring == "all" else mean)
        if score:
            return _result(subtask, Verdict.CORRECT if score == 1 else Verdict.PARTIAL, score)
        return _result(subtask, Verdict.WRONG if worst.score else worst.verdict, 0.0)

    def _rounded(self, score: float) -> float:
        return score if self._check.score_precision is None else round(score, self._check.score_precision)


def _worst(tests: list[TestResult]) -> TestResult:
    """A test is skipped only after another of each of its subtasks has failed, so one of them has run."""
    return min((test for test in tests if test.verdict != Verdict.SKIPPED), key=lambda test: test.score)


def _result(subtask: Subtask, verdict: Verdict, score: float) -> SubtaskResult:
    points, tests = float(subtask.points), tuple(subtask.tests)
    return SubtaskResult(name=subtask.name, verdict=verdict, score=score, points=points, tests=tests)
