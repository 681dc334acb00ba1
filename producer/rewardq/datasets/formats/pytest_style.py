"""Tests that are a pytest module or a script, as KodCode and code-r1 have them."""

from __future__ import annotations

import re

from rewardq.checks import Asserts, Check
from rewardq.datasets import Row, columns

__all__ = ["read", "recognises", "solutions"]

_TIME_LIMIT = 10.0
_MODULE_COLUMNS = ("pytest", "test_code")
_TEST_FUNCTION = re.compile(r"^[ \t]{0,8}(?:async )?def test", re.MULTILINE)
_OF_OTHER_FORMATS = {"entry_point", "test_list", "input_output", "verification_info", "reward_model", "kind"}


def recognises(row: Row) -> bool:
    return not row.keys() & _OF_OTHER_FORMATS and ("functional" in row or _module_column(row) is not None)


def read(row: Row) -> Check:
    column = _module_column(row)
    return Asserts(
        tests=[columns.text(row, column or "functional")],
        framework="pytest" if column else "plain",
        fences="all",
        time_limit=_TIME_LIMIT,
    )


def solutions(row: Row) -> list[str]:
    solution = columns.text(row, "solution", "")
    return [solution] if solution.strip() else []


def _module_column(row: Row) -> str | None:
    """A column with so common a name as `test` counts only if it holds test functions."""
    test = row.get("test")
    if isinstance(test, str) and _TEST_FUNCTION.search(test):
        return "test"
    return next((column for column in _MODULE_COLUMNS if column in row), None)
