"""`rewardq audit --calibrate`: a row's time limit from the CPU time of its gold solutions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from rewardq.checks import Check
from rewardq.checks.validation import require_seconds
from rewardq.datasets import calibrated
from rewardq.datasets.formats import flat, own
from rewardq.datasets.resolve import format_of
from rewardq.errors import InvalidInput
from rewardq.results import Result, Verdict

_STEPS_PER_SECOND = 10
_IN_CHECK, _IN_EXTRAS = ("check", "time_limit"), (calibrated.EXTRAS, calibrated.COLUMN)


class Calibration(Struct, frozen=True, kw_only=True):
    factor: float
    floor: float

    def __post_init__(self) -> None:
        if not 1 <= self.factor < math.inf:
            raise InvalidInput(f"--factor must be a number, 1 or more, not {self.factor:g}")
        require_seconds("--floor", self.floor)

    def limit(self, check: Check, solutions: Sequence[Result]) -> float | None:
        """The new limit, or None if no solution has passed tests or the check's own limit is as low."""
        seconds = [test.cpu_seconds for each in solutions if each.verdict is Verdict.CORRECT for test in each.tests]
        if not seconds:
            return None
        wanted = min(self.factor * max(seconds), check.time_limit)
        limit = max(self.floor, math.ceil(wanted * _STEPS_PER_SECOND) / _STEPS_PER_SECOND)
        return limit if limit < check.time_limit else None


def with_limit(row: dict[str, Any], limit: float) -> dict[str, Any]:
    """The row with the limit where every reader of it will look."""
    dataset = format_of(row)
    if dataset is flat:
        return row | {"time_limit": limit}
    column, field = _IN_CHECK if dataset is own and isinstance(row["check"], dict) else _IN_EXTRAS
    if isinstance(row.get(column), dict):
        return row | {column: row[column] | {field: limit}}
    return row | {calibrated.COLUMN: limit}


def with_room_for_limits(schema: Any) -> Any:
    """The Parquet schema with each field that `with_limit` may write in one of its rows."""
    from rewardq.tables.arrow import pa

    added = {name: pa.float64() for name in (calibrated.COLUMN, *(["time_limit"] if "kind" in schema.names else []))}
    for column, field in (_IN_CHECK, _IN_EXTRAS):
        if column in schema.names and pa.types.is_struct(schema.field(column).type):
            added[column] = pa.struct({field: pa.float64()})
    try:
        # A dataset's description of its columns, in the metadata, would no longer match them.
        return pa.unify_schemas([schema, pa.schema(added)], promote_options="permissive").remove_metadata()
    except pa.ArrowException as error:
        raise InvalidInput(f"the time limits do not fit these Parquet columns; write .jsonl ({error})") from None
