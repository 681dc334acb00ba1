"""The time limit that `rewardq audit --calibrate` gave a row, which replaces the limit of the row's format."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.checks.validation import require_seconds
from rewardq.datasets.columns import Row, is_null

COLUMN = "calibrated_time_limit"
"""It is not `time_limit`, which several datasets have, each with a meaning of its own."""
EXTRAS = "extra_info"
"""Of a row's other columns, verl gives a reward function only this one, so the limit goes inside it."""


def apply(check: Check, row: Row) -> Check:
    for holder in (row.get(EXTRAS), row):
        if isinstance(holder, Mapping) and not is_null(seconds := holder.get(COLUMN)):
            with suppress(ValueError):
                seconds = float(seconds) if isinstance(seconds, str) else seconds  # as in a CSV file
            require_seconds(COLUMN, seconds)
            return replace(check, time_limit=float(seconds))  # type: ignore[arg-type]
    return check
