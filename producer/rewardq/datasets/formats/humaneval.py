"""HumanEval, and the datasets that borrow its columns."""

from __future__ import annotations

import re

from rewardq.checks import Asserts, Check
from rewardq.datasets import Row, columns
from rewardq.errors import InvalidInput

__all__ = ["read", "recognises", "solutions"]

_TIME_LIMIT = 3.0
# HumanEval+ has hundreds of cases in each `test`, where HumanEval has a few.
_LONG_TEST, _LONG_TIME_LIMIT = 10_000, 20.0
_DEFINES_CHECK = re.compile(r"^def check\(", re.MULTILINE)
_RUNS_CHECK = re.compile(r"^(?:test_)?check\(", re.MULTILINE)
_ENTRY_POINT = re.compile(r"(\w+)(?:\(\)\.\w+)?")  # a function, or `Solution().method`


def recognises(row: Row) -> bool:
    return "entry_point" in row and "test" in row and not row.keys() & {"test_list", "input_output"}


def read(row: Row) -> Check:
    entry_point, test = columns.text(row, "entry_point").strip(), columns.text(row, "test")
    name = _ENTRY_POINT.fullmatch(entry_point)
    if not name:
        raise InvalidInput(f"`entry_point` must be a name, not {entry_point!r:.60}")
    if _DEFINES_CHECK.search(test) and not _RUNS_CHECK.search(test):
        test = f"{test}\n\ncheck({entry_point})\n"
    return Asserts(
        tests=[test],
        prompt=columns.text(row, "prompt", ""),
        entry_points=(name[1],),
        time_limit=_TIME_LIMIT if len(test) < _LONG_TEST else _LONG_TIME_LIMIT,
    )


def solutions(row: Row) -> list[str]:
    body = columns.text(row, "canonical_solution", "")
    return [columns.text(row, "prompt", "") + body] if body.strip() else []
