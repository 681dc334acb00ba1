"""Turn a dataset's row into a check.

Each module in `formats` is one format, and is found by being there. It defines:

    recognises(row) -> bool     whether the row has this format's columns; no two formats claim one row
    read(row) -> Check          raises InvalidInput, naming the column, for a row that is malformed
    solutions(row) -> list[str] optional: the row's own reference solutions, as completions

A row reaches them with its null columns removed.
"""

from __future__ import annotations

import importlib
import json
import pkgutil
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

from rewardq.checks import Check, from_fields
from rewardq.datasets import formats
from rewardq.errors import InvalidInput

Row = Mapping[str, Any]


def check_from(row: Row | Check) -> Check:
    """The check for `{"kind": ...}`, for a row with a `check`, or for a row of a dataset format that we know."""
    if isinstance(row, Check):
        return row
    if not isinstance(row, Mapping):
        raise InvalidInput(f"a row must be an object, not {type(row).__name__}")
    row = _present(row)
    if "check" in row:
        return _own_check(row["check"])
    if dataset := _format_of(row):
        check: Check = dataset.read(row)
        return check
    if "kind" in row:
        return from_fields(row)
    raise InvalidInput(
        f"the row has no `check`, and its columns ({', '.join(map(str, row)):.200}) are not those of a known format"
        f" ({', '.join(_formats())})"
    )


def solutions_from(row: Row) -> list[str]:
    """The reference solutions that a row carries, if its format has any."""
    row = _present(row)
    solutions = getattr(_format_of(row), "solutions", None)
    return solutions(row) if solutions else []


def _own_check(value: object) -> Check:
    if isinstance(value, Check):
        return value
    if isinstance(value, str):  # a table keeps a column of mixed objects as JSON text
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"`check` is text that is not JSON: {error}") from None
    if not isinstance(value, Mapping):
        raise InvalidInput(f"`check` must be an object with a `kind`, not {type(value).__name__}")
    return from_fields(value)


def _present(row: Row) -> Row:
    return {column: value for column, value in row.items() if value is not None}


def _format_of(row: Row) -> ModuleType | None:
    return next((dataset for dataset in _formats().values() if dataset.recognises(row)), None)


@cache
def _formats() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(formats.__path__)]
    return {name: importlib.import_module(f"{formats.__name__}.{name}") for name in names}
