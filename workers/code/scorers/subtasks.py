"""The scorer for a contest problem."""

from __future__ import annotations

import math
from collections import defaultdict

from rewardq.checks.contest import Contest, Subtask
from rewardq.results import Result, SubtaskResult, Verdict
from workers.code.attempts import Attempt
from workers.grading import BadCheck


class SubtaskScorer:
    """The reward is the share of the points earned. A test runs at most once, and only while a subtask needs it."""

    def __init__(self, check: Contest) -> None:
        self._check = check
        self._subtasks = check.subtasks or [Subtask(name="all", points=100, tests=list(check.tests))]
        self._subtasks_with: dict[str, set[int]] = defaultdict(set)
        for index, subtask in enumerate(self._subtasks):
            if not subtask.tests:
                raise BadCheck(f"Subtask {subtask.name} has no tests." if check.tests else "The check has no tests.")
            for name in subtask.tests:
                self._subtasks_with[name].add(index)
        self.tests = list(self._subtasks_with)
        self._failed_subtasks: set[int] = set()
        self._attempts: dict[str, Attempt] = {}

    def needs(self, test: str) -> bool:
        return not self._subtasks_with[test] <= self._failed_subtasks

    def is_decisive(self, test: str) -> bool:
        return self._check.scoring == "all" and len(self._subtasks_with[test]) == len(self._subtasks)

    def record(self, test: str, attempt: Attempt) -> None:
        self._attempts[test] = attempt
        if self._check.scoring == "all" and not self._rounded(attempt.score):
            self._failed_subtasks |= self._subtasks_with[test]

    def result(self) -> Result:
        subtasks = tuple(map(self._scored, self._subtasks))
        # A problem with no points at all, such as an IOI row for the samples, weighs its subtasks alike.
        most = max(each.points for each in subtasks)
        weights = [each.points / most if most else 1.0 for each in subtasks]
        reward = math.fsum(each.score * weight for each, weight in zip(subtasks, weights, strict=True))
        reward /= math.fsum(weights)
        earned = math.fsum(each.score * each.points for each in subtasks)
        detail = f"Earned {earned:g} of {sum(each.points for each in subtasks):g} points."
        verdict = Verdict.CORRECT
        for subtask, scored, weight in zip(self._subtasks, subtasks, weights, strict=True):
            if weight and scored.score < 1:
                verdict = Verdict.PARTIAL if reward else scored.verdict
                test = self._worst_test(subtask)
                detail += f" Subtask {subtask.name}, test {test}: {self._attempts[test].detail}"
                break
        return Result(verdict=verdict, reward=reward, detail=detail, subtasks=subtasks)

    def result_without_program(self, verdict: Verdict, detail: str) -> Result:
        subtasks = tuple(_result(subtask, verdict, 0.0) for subtask in self._subtasks)
        return Result(verdict=verdict, reward=0.0, detail=detail, subtasks=subtasks)

    def _scored(self, subtask: Subtask) -> SubtaskResult:
        worst = self._attempts[self._worst_test(subtask)]
        if self._check.scoring == "all":
            score = self._rounded(worst.score)
        else:
            score = self._rounded(math.fsum(self._attempts[name].score for name in subtask.tests) / len(subtask.tests))
        if score:
            return _result(subtask, Verdict.CORRECT if score == 1 else Verdict.PARTIAL, score)
        return _result(subtask, Verdict.WRONG if worst.score else worst.verdict, 0.0)

    def _worst_test(self, subtask: Subtask) -> str:
        """A test is skipped only after each of its subtasks has failed on another, so at least one has run."""
        ran = (name for name in subtask.tests if name in self._attempts)
        return min(ran, key=lambda name: self._attempts[name].score)

    def _rounded(self, score: float) -> float:
        return score if self._check.score_precision is None else round(score, self._check.score_precision)


def _result(subtask: Subtask, verdict: Verdict, score: float) -> SubtaskResult:
    points, tests = float(subtask.points), tuple(subtask.tests)
    return SubtaskResult(name=subtask.name, verdict=verdict, score=score, points=points, tests=tests)
