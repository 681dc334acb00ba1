"""The items of ReVID's and dLLM-RL's `rl_execute.py`, which scores every test of every program on its own."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

from rewardq import limits
from rewardq.checks import Check, from_fields
from rewardq.checks.validation import require_seconds
from rewardq.datasets import columns
from rewardq.datasets.columns import Row
from rewardq.errors import InvalidInput
from rewardq.results import Result, TestResult, Verdict

METHODS = ("function", "stdio")

_FENCE = "~" * 16


def recognises(row: Row) -> bool:
    return "extracted_output" in row or "test_method" in row


def method_of(row: Row) -> Any:
    return row.get("test_method", "function")


def read(row: Row) -> Check:
    if method_of(row) not in METHODS:
        raise InvalidInput(f"`test_method` must be function or stdio, not {method_of(row)!r:.60}")
    tests, seconds = _tests(row), row.get("test_time_limit", 1)
    require_seconds("test_time_limit", seconds)
    # Room for every test to use its limit, so that one test's verdict never depends on another's.
    total = min(max(60.0, 2 * seconds * len(tests)), limits.SECONDS)
    common = {"time_limit": seconds, "total_time_limit": total, "scoring": "fraction"}
    if method_of(row) == "function":
        return from_fields({"kind": "asserts", "tests": tests, **common})
    outputs = _texts(row, "test_output")
    if len(outputs) != len(tests):
        raise InvalidInput(f"`test_input` has {len(tests)} entries and `test_output` has {len(outputs)}")
    return from_fields({"kind": "stdio", "inputs": tests, "outputs": outputs, "keep_output": True, **common})


def program(row: Row, extracted: str) -> str:
    """Wrap one of `extracted_output` as a completion. The fence is long, so that a fence in the code stays code."""
    code = textwrap.dedent(extracted) if method_of(row) == "function" else extracted
    return f"{_FENCE}python\n{code}\n{_FENCE}"


def outcome(row: Row, results: Sequence[Result]) -> dict[str, Any]:
    """The fields that `rl_execute.py` adds, indexed [program][test]. What could not be graded is null, not false."""
    count = len(_tests(row))
    tested = [(result, _each_test(result, count)) for result in results]
    correctness = [[test and test.verdict is Verdict.CORRECT for test in tests] for _, tests in tested]
    texts = [[test and _text(result, test) for test in tests] for result, tests in tested]
    return {"execution_result": correctness if method_of(row) == "function" else texts, "correctness": correctness}


def _each_test(result: Result, count: int) -> Sequence[TestResult | None]:
    if result.reward is None:
        return [None] * count
    # A program that did not load has run no test.
    return [*result.tests, *[TestResult(name="", verdict=result.verdict)] * (count - len(result.tests))]


def _text(result: Result, test: TestResult) -> str:
    if test.verdict in (Verdict.CORRECT, Verdict.WRONG):
        return test.output or ""
    if test.verdict is Verdict.TIME_LIMIT:
        return "Timeout Error"
    # A result explains its first failure only.
    first = next((other for other in result.tests if other.verdict is not Verdict.CORRECT), test)
    return f"error: {result.detail if test is first and result.detail else test.verdict}"


def _tests(row: Row) -> list[str]:
    return _texts(row, "test_list" if method_of(row) == "function" else "test_input")


def _texts(row: Row, column: str) -> list[str]:
    if column not in row:
        raise InvalidInput(f"a {method_of(row)} item needs `{column}`")
    return columns.texts(row, column)
