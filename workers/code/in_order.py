"""Add up a program's attempts in the order of its tests and within its total time, wherever and whenever they ran."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import closing

from msgspec.structs import replace

from rewardq.checks import CodeCheck
from rewardq.limits import MIB
from rewardq.results import Result, TestResult, Verdict
from rewardq.shortening import clipped
from workers.code.attempts import KEPT_OUTPUT_BYTES, Attempt, RunTest, Scorer
from workers.code.quick_tests import QuickTests, RunTogether
from workers.code.slot import NO_SLOT, Slot
from workers.code.spreading.lookahead import Lookahead
from workers.sandbox import Limits

_ALL_OUTPUT_BYTES = 8 * MIB
_ANSWER_CHARACTERS = 16_000
_ACTUAL_CHARACTERS = 1000
_MOST_TESTS_AHEAD = 512
_PROCESS_SECONDS = 0.002
"""About what a test costs at least, for a program whose tests cannot share a process."""


def run_tests(
    check: CodeCheck,
    scorer: Scorer,
    run_test: RunTest,
    answer: str | None,
    together: RunTogether | None = None,
    slot: Slot = NO_SLOT,
) -> Result:
    """Run the tests that the scorer needs. `answer` is the program's text."""
    tally = _Tally(check, scorer, run_test, together, slot)
    result = tally.run()
    return replace(
        result,
        answer=None if answer is None or result.verdict == Verdict.NO_ANSWER else clipped(answer, _ANSWER_CHARACTERS),
        cpu_seconds=round(math.fsum(test.cpu_seconds for test in tally.ran.values()), 6),
        tests=tuple(tally.ran.get(name) or TestResult(name=name, verdict=Verdict.SKIPPED) for name in scorer.tests),
    )


def _actual(attempt: Attempt) -> str | None:
    if attempt.verdict is Verdict.CORRECT:
        return None
    printed = attempt.output[: 4 * _ACTUAL_CHARACTERS + 1].decode(errors="replace")
    return clipped(printed if attempt.actual is None else attempt.actual, _ACTUAL_CHARACTERS)


class _Tally:
    def __init__(
        self, check: CodeCheck, scorer: Scorer, run_test: RunTest, together: RunTogether | None, slot: Slot
    ) -> None:
        self.ran: dict[str, TestResult] = {}
        self._check, self._scorer = check, scorer
        self._turn = 0
        self._has_failed = False
        self._seconds_left = check.cpu_limit
        self._failure_seconds_left = check.failure_time_limit
        self._time_outs_left = check.max_time_outs or math.inf
        self._output_left = _ALL_OUTPUT_BYTES
        self._full_limits = self._limits()
        self._group = slot.group if check.order == "any" else None
        self._most_output = KEPT_OUTPUT_BYTES if check.keep_output else 0
        self._tests = Lookahead(
            lambda *test: self._trimmed(run_test(*test)), self._full_limits, self._upcoming, slot.borrow
        )
        self._quick_tests = together and QuickTests(
            lambda tests: together(tests, self._full_limits, check.scoring == "all"),
            lambda test: self._tests.attempt(test, self._full_limits),
        )

    def run(self) -> Result:
        with closing(self._tests):
            for index, name in enumerate(self._scorer.tests):
                self._turn = index
                if not self._scorer.needs(name) or self._fails_where_another_did():
                    continue
                attempt = self._forfeit() or self._attempt(index)
                self._tell_group(attempt)
                self._count(name, attempt)
                if attempt.verdict in (Verdict.NO_ANSWER, Verdict.COMPILE_ERROR):  # every test would end the same way
                    detail = attempt.detail[:1].upper() + attempt.detail[1:]
                    return self._scorer.result_without_program(attempt.verdict, detail)
        return self._scorer.result()

    def _attempt(self, index: int) -> Attempt:
        ahead = self._tests.ahead
        if index not in ahead and self._quick_tests and self._quick_tests.may_run(index) and not self._tests.is_spread:
            for test, attempt in self._quick_tests.attempts(self._upcoming(ahead)).items():
                ahead[test] = self._trimmed(attempt) if attempt.verdict is Verdict.CORRECT else attempt
        return self._tests.attempt(index, self._limits())

    def _trimmed(self, attempt: Attempt) -> Attempt:
        return replace(attempt, output=attempt.output[: self._most_output], actual=_actual(attempt))

    def _limits(self) -> Limits:
        return Limits(
            cpu_seconds=min(self._check.time_limit, self._seconds_left),
            wall_seconds=min(Limits(cpu_seconds=self._check.time_limit).wall, self._seconds_left),
            memory_bytes=self._check.memory_limit_mb * MIB,
        )

    def _forfeit(self) -> Attempt | None:
        """The attempt for a test that the program has no time left for."""
        if self._seconds_left <= 0:
            detail = f"the program had used its {self._check.cpu_limit:g} s for all tests"
        elif self._failure_seconds_left <= 0:
            detail = f"the program had spent {self._check.failure_time_limit:g} s on tests that it failed"
        elif self._time_outs_left <= 0:
            detail = f"the program had reached `max_time_outs`, {self._check.max_time_outs:,}"
        else:
            return None
        return Attempt(verdict=Verdict.TIME_LIMIT, detail=detail)

    def _count(self, name: str, attempt: Attempt) -> None:
        self._seconds_left -= attempt.wall_seconds
        self._failure_seconds_left -= attempt.failure_seconds
        self._time_outs_left -= attempt.verdict is Verdict.TIME_LIMIT
        kept = attempt.output[: self._output_left]
        self._output_left -= len(kept)
        self.ran[name] = TestResult(
            name=name,
            verdict=attempt.verdict,
            score=attempt.score,
            cpu_seconds=round(attempt.cpu_seconds, 6),
            output=kept.decode(errors="replace") if self._check.keep_output else None,
            actual=None if self._has_failed else attempt.actual,
            expected=None if self._has_failed else attempt.expected,
        )
        self._has_failed |= attempt.verdict is not Verdict.CORRECT
        self._scorer.record(name, replace(attempt, output=b""))

    def _upcoming(self, ahead: Mapping[int, Attempt]) -> Iterator[int]:
        """The tests still to run, up to where the attempts made ahead show that the rest may not be needed."""
        seconds, time_outs, output = self._seconds_left, self._time_outs_left, 0
        failure_seconds = self._failure_seconds_left
        for index, name in enumerate(self._scorer.tests[self._turn : self._turn + _MOST_TESTS_AHEAD], self._turn):
            if min(seconds, failure_seconds, time_outs) <= 0 or output > _ALL_OUTPUT_BYTES:
                return
            if not self._scorer.needs(name):
                continue
            if not (attempt := ahead.get(index)):
                yield index
            elif not attempt.score and self._check.scoring == "all":
                return
            else:
                seconds -= attempt.wall_seconds
                failure_seconds -= attempt.failure_seconds
                time_outs -= attempt.verdict is Verdict.TIME_LIMIT
                output += len(attempt.output)

    def _fails_where_another_did(self) -> bool:
        """Once the first test has passed, try those that other programs failed. A pass is counted in its turn."""
        if not (self._group and self._turn):
            return False
        ahead = self._tests.ahead
        for index in sorted(self._group.failed_tests()):
            if index <= self._turn or (index in ahead and ahead[index].score):
                continue
            if sum(attempt.wall_seconds for attempt in ahead.values()) >= self._seconds_left:
                break
            ahead[index] = attempt = self._tests.attempt(index, self._full_limits)
            if not attempt.score:
                self._count(self._scorer.tests[index], attempt)
                return True
        return False

    def _tell_group(self, attempt: Attempt) -> None:
        """Pass on a failure that settles the reward, unless it takes longer to find than the tests that it saves."""
        if self._group and not attempt.score and self._scorer.is_decisive(self._scorer.tests[self._turn]):
            seconds_before = max(self._check.cpu_limit - self._seconds_left, self._turn * _PROCESS_SECONDS)
            if 0 < attempt.wall_seconds < min(seconds_before, self._seconds_left):
                self._group.note_failure(self._turn)
