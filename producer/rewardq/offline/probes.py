"""The completions that `rewardq audit` tries on a check, and what it makes of their results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import partial

from msgspec import Struct

from rewardq import blame
from rewardq.checks import Check
from rewardq.checks.base import CpuUse, NonSolution
from rewardq.results import Flag, Result, Verdict

NEAR_LIMIT = 0.5
"""A gold solution that uses more than this share of a time limit may exceed it on a slower machine."""

_NAMES_SHOWN = 10


class Flaw(str, Enum):
    MALFORMED = "malformed"
    BAD_CHECK = "bad_check"
    GOLD_UNPARSED = "gold_unparsed"
    GOLD_AMBIGUOUS = "gold_ambiguous"
    SEVERAL_OUTPUTS = "several_outputs"
    GOLD_FAILS = "gold_fails"
    NEAR_LIMIT = "near_limit"
    EMPTY_PASSES = "empty_passes"
    SHORTCUT_PASSES = "shortcut_passes"
    NEEDS_SHARED = "needs_shared"
    UNSCORED = "unscored"


Finding = tuple[Flaw, str]


class Probe(Struct, frozen=True):
    check: Check
    completions: list[str]
    read: Callable[[Sequence[Result]], Iterator[Finding]]

    def findings(self, results: Sequence[Result]) -> list[Finding]:
        for result in results:
            if blame.depends_on_group(result):  # the user's function refuses this completion, which then earns nothing
                return []
            if result.reward is None:
                return [(Flaw(result.verdict.value), result.detail)]
        return list(self.read(results))


def probes(check: Check, solutions: list[str]) -> Iterator[Probe]:
    """The findings of a row's probes must be read in this order, as some depend on earlier results."""
    if solutions := [*solutions, *check.own_solutions()]:
        results: list[Result] = []
        yield Probe(check, solutions, partial(_read_solutions, check, results))
        if shared := check.in_one_process():
            yield Probe(shared, solutions, partial(_read_in_one_process, results))
    for wrong in check.non_solutions():
        read = partial(_read_shortcut if wrong.shortcut else _read_non_solution, wrong)
        yield Probe(wrong.check, [wrong.completion], read)


def _read_solutions(check: Check, kept: list[Result], results: Sequence[Result]) -> Iterator[Finding]:
    kept += results
    if failed := [(index, result) for index, result in enumerate(results, 1) if result.verdict is not Verdict.CORRECT]:
        index, result = failed[0]
        which = f"{len(failed)} of {len(results)} solutions fail; solution {index} gets " if len(results) > 1 else ""
        yield Flaw.GOLD_FAILS, f"{which}{result.verdict}: {result.detail}"
    # One solution with time to spare shows that the limits are fair.
    uses = (list(check.cpu_use(result)) for result in results if result.verdict is Verdict.CORRECT)
    tightest = min((max(use, key=_share) for use in uses if use), key=_share, default=None)
    if tightest and _share(tightest) > NEAR_LIMIT:
        yield Flaw.NEAR_LIMIT, f"{tightest.description} {tightest.seconds:.2f} s of {tightest.limit:g} s"


def _read_in_one_process(separate: Sequence[Result], shared: Sequence[Result]) -> Iterator[Finding]:
    pairs = zip(separate, shared, strict=False)  # `separate` is empty if the check graded nothing
    if any(apart.verdict is not Verdict.CORRECT and together.verdict is Verdict.CORRECT for apart, together in pairs):
        yield Flaw.NEEDS_SHARED, 'a gold solution passes only with isolation="shared"'


def _read_shortcut(wrong: NonSolution, results: Sequence[Result]) -> Iterator[Finding]:
    if results[0].verdict is Verdict.CORRECT:
        outcome = "passes every test" if wrong.check.runs_program else "earns the full reward"
        yield Flaw.SHORTCUT_PASSES, f"{wrong.description} {outcome}"


def _share(use: CpuUse) -> float:
    return use.seconds / use.limit


def _read_non_solution(wrong: NonSolution, results: Sequence[Result]) -> Iterator[Finding]:
    (result,) = results
    if Flag.GOLD_UNPARSED in result.flags:
        expected = (wrong.check.describe_failure(result) or {}).get("expected")
        yield Flaw.GOLD_UNPARSED, f"only the same text can match {expected!r:.100}"
    if passed := [test.name for test in result.tests if test.score > 0 or test.verdict is Verdict.CORRECT]:
        names = ", ".join(passed[:_NAMES_SHOWN]) + (", ..." if len(passed) > _NAMES_SHOWN else "")
        yield Flaw.EMPTY_PASSES, f"{wrong.description} passes {len(passed)} of {len(result.tests)} tests ({names})"
    elif result.reward is not None and result.reward > 0:
        yield Flaw.EMPTY_PASSES, f"{wrong.description} earns {result.reward:g}"
