"""rewardq's own rows, which have a `check` column."""

from __future__ import annotations

from typing import Any

from rewardq.checks import Check, from_fields
from rewardq.datasets import columns
from rewardq.datasets.columns import Row


def recognises(row: Row) -> bool:
    return "check" in row


def read(row: Row) -> Check:
    return from_value(row["check"])


def from_value(value: Any) -> Check:
    """The check given as itself, as an object with a `kind`, or as the JSON text that a table keeps of one."""
    return value if isinstance(value, Check) else from_fields(columns.mapping(value, "check"))
