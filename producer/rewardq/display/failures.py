"""Where a stored result went wrong: the input, and what was expected and given."""

from __future__ import annotations

from rewardq.checks import Check
from rewardq.results import Result, TestResult, Verdict

NOT_KEPT = "(not kept; `rewardq replay` shows it)"


def failure(check: Check, result: Result) -> dict[str, str] | None:
    """What was expected and what came instead, at the first test that failed."""
    if result.verdict is Verdict.CORRECT or result.reward is None:
        return None
    found = check.describe_failure(result)
    if found and (test := _test_in(found, result)) and test.expected is not None:
        return found | {"expected": test.expected, "actual": test.actual or ""}
    return found


def stored_failure(check: Check | int | None, result: Result | None) -> dict[str, str]:
    """The same, for a result that may keep only the start of one output. It takes what `Inspector.check` gives."""
    found = dict(failure(check, result) or {}) if result and isinstance(check, Check) else {}
    test = _test_in(found, result) if result else None
    if test and "expected" in found and (test.output is None or "actual" not in found):
        found["actual"] = NOT_KEPT if test.actual is None else test.actual
    return found


def _test_in(found: dict[str, str], result: Result) -> TestResult | None:
    return next((test for test in result.tests if test.name == found.get("test")), None)
