"""Tests that are a pytest module or a script, as KodCode and code-r1 have them."""

from __future__ import annotations

import re

from rewardq.checks import Asserts, Check
from rewardq.datasets import columns
from rewardq.datasets.columns import Row

_TIME_LIMIT = 10.0
_MODULE_COLUMNS = ("pytest", "test_code")
_TEST_FUNCTION = re.compile(r"^[ \t]{0,8}(?:async )?def test", re.MULTILINE)


def recognises(row: Row) -> bool:
    return "functional" in row or _module_column(row) is not None


def read(row: Row) -> Check:
    column = _module_column(row)
    source = columns.text(row, column or "functional")
    return Asserts(
        tests=[source],
        framework="pytest" if column else "plain",
        fences="all",
        time_limit=_TIME_LIMIT,
        # LeetCode gives every solution its imports and classes, and such tests count on them.
        preload="leetcode" if not column and "Solution()" in source else "none",
    )


def solutions(row: Row) -> list[str]:
    solution = columns.text(row, "solution", "")
    return [solution] if solution.strip() else []


def is_module(source: object) -> bool:
    """Whether `source` defines test functions, which only pytest would call."""
    return isinstance(source, str) and _TEST_FUNCTION.search(source) is not None


def _module_column(row: Row) -> str | None:
    """The column that holds a pytest module. `test` is a common name, so it counts only with test functions in it."""
    if is_module(row.get("test")):
        return "test"
    return next((column for column in _MODULE_COLUMNS if column in row), None)
