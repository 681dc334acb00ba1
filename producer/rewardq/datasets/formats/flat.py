"""Rows in which `kind` and a check's other fields are columns, beside whatever else the row holds."""

from __future__ import annotations

from typing import Any

from msgspec import ValidationError, convert, structs

from rewardq.checks import KINDS, Check, from_fields
from rewardq.datasets import columns
from rewardq.datasets.columns import Row


def recognises(row: Row) -> bool:
    return "kind" in row


def read(row: Row) -> Check:
    kind = KINDS.get(str(row["kind"]))
    fields = [field for field in (structs.fields(kind) if kind else ()) if field.name in row]
    return from_fields({"kind": row["kind"], **{field.name: _typed(row[field.name], field) for field in fields}})


def _typed(value: Any, field: structs.FieldInfo) -> Any:
    """Text, as in a CSV file, stands for a number, a flag or a list where the field is not text."""
    if not isinstance(value, str):
        return value
    try:
        return convert(value, field.type, strict=False)
    except (ValidationError, UnicodeError):
        return columns.structured(value, field.name) if value.startswith(("[", "{")) else value
