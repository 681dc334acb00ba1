"""The completions that `rewardq audit` tries on a check, and what it makes of their results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import partial
from typing import Any

from msgspec import Struct, structs

from rewardq.checks import Check, Choice, CodeCheck, Math
from rewardq.results import Result, Verdict

NEAR_LIMIT = 0.5
"""A gold solution that uses more than this share of a time limit may pass it on a slower machine."""

# It equals no gold as text or as a number, so the gold has to be parsed.
_DECOY = r"\boxed{\sqrt{982451653} + 7\pi}"
_UNPARSED = "the gold does not parse"
_EMPTY_PROGRAMS = {"python": "pass", "cpp": "int main() {}", "c": "int main(void) { return 0; }"}
_NAMES_SHOWN = 10


class Problem(str, Enum):
    MALFORMED = "malformed"
    BAD_CHECK = "bad_check"
    GOLD_UNPARSED = "gold_unparsed"
    GOLD_FAILS = "gold_fails"
    NEAR_LIMIT = "near_limit"
    EMPTY_PASSES = "empty_passes"
    UNSCORED = "unscored"


Finding = tuple[Problem, str]


class Probe(Struct, frozen=True):
    check: Check
    completions: list[str]
    judge: Callable[[Sequence[Result]], Iterator[Finding]]

    def findings(self, results: Sequence[Result]) -> list[Finding]:
        for result in results:
            if result.reward is None:
                return [(Problem(result.verdict.value), result.detail)]
        return list(self.judge(results))


def probes(check: Check, solutions: list[str]) -> Iterator[Probe]:
    if solutions:
        yield Probe(check, solutions, partial(_judge_solutions, check))
    if isinstance(check, Math | Choice):
        has_alternatives = isinstance(check, Math) and isinstance(check.gold, list) and check.gold
        golds: Any = check.gold if has_alternatives else [check.gold]
        for gold in golds:
            alone = structs.replace(check, gold=gold, answer="boxed", thinking=False)
            yield Probe(alone, [_DECOY], partial(_judge_gold, gold))
    elif isinstance(check, CodeCheck):
        language = getattr(check, "language", "python")
        program = f"```{language}\n{_EMPTY_PROGRAMS[language]}\n```"
        yield Probe(structs.replace(check, scoring="fraction"), [program], _judge_empty)
    else:
        yield Probe(check, [""], _judge_empty)


def _judge_gold(gold: object, results: Sequence[Result]) -> Iterator[Finding]:
    if _UNPARSED in results[0].detail:
        yield Problem.GOLD_UNPARSED, f"only the same text can match {gold!r:.100}"


def _judge_solutions(check: Check, results: Sequence[Result]) -> Iterator[Finding]:
    if failed := [(index, result) for index, result in enumerate(results, 1) if result.verdict is not Verdict.CORRECT]:
        index, result = failed[0]
        which = f"{len(failed)} of {len(results)} solutions fail; solution {index} gets " if len(results) > 1 else ""
        yield Problem.GOLD_FAILS, f"{which}{result.verdict}: {result.detail}"
    passed = [result for result in results if result.verdict is Verdict.CORRECT]
    if not passed or not isinstance(check, CodeCheck):
        return
    # One solution with time to spare shows that the limits are fair.
    share, what = min(max(_shares(check, result)) for result in passed)
    if share > NEAR_LIMIT:
        yield Problem.NEAR_LIMIT, what


def _shares(check: CodeCheck, result: Result) -> Iterator[tuple[float, str]]:
    spent = [(f"test {test.name} takes", test.cpu_seconds, check.time_limit) for test in result.tests]
    total = ("the tests together take", sum(test.cpu_seconds for test in result.tests), check.total_time_limit)
    for what, seconds, limit in (*spent, total):
        yield seconds / limit, f"{what} {seconds:.2f} s of {limit:g} s"


def _judge_empty(results: Sequence[Result]) -> Iterator[Finding]:
    (result,) = results
    if passed := [test.name for test in result.tests if test.score > 0 or test.verdict is Verdict.CORRECT]:
        names = ", ".join(passed[:_NAMES_SHOWN]) + (", ..." if len(passed) > _NAMES_SHOWN else "")
        yield Problem.EMPTY_PASSES, f"an empty program passes {len(passed)} of {len(result.tests)} tests ({names})"
    elif result.reward is not None and result.reward > 0:
        yield Problem.EMPTY_PASSES, f"an empty completion earns {result.reward:g}"
