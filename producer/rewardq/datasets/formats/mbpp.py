"""MBPP, in its full and its sanitized form, and MBPP+, whose `test` holds many more cases."""

from __future__ import annotations

import re

from rewardq.checks import Asserts, Check
from rewardq.datasets import columns
from rewardq.datasets.columns import Row

__all__ = ["read", "recognises", "solutions"]

# The slowest reference solution takes about 5 s of CPU on one test.
_SECONDS = 15.0
_FUNCTION = re.compile(r"^def[ \t]+(\w+)", re.MULTILINE)
_WORD = re.compile(r"\w+")


def recognises(row: Row) -> bool:
    return "test_list" in row


def read(row: Row) -> Check:
    tests = columns.texts(row, "test_list") + columns.texts(row, "challenge_test_list")
    setup = "\n".join([*columns.texts(row, "test_imports"), columns.text(row, "test_setup_code", "")]).strip()
    # Only the reference solution shows that a name such as `sum` is the task's, and not the builtin.
    used = set(_WORD.findall("\n".join([setup, *tests])))
    functions = {name for code in solutions(row) for name in _FUNCTION.findall(code)}
    if (extended := columns.text(row, "test", "")).strip():
        tests.append(extended)
    return Asserts(tests=tests, setup=setup, time_limit=_SECONDS, entry_points=tuple(sorted(functions & used)))


def solutions(row: Row) -> list[str]:
    code = columns.text(row, "code", "")
    return [code] if code.strip() else []
