"""Rows in which `kind` and a check's other fields are columns, beside whatever else the row holds."""

from __future__ import annotations

from rewardq.checks import KINDS, Check, from_fields
from rewardq.datasets.columns import Row


def recognises(row: Row) -> bool:
    return "kind" in row


def read(row: Row) -> Check:
    kind = KINDS.get(str(row["kind"]))
    return from_fields({name: row[name] for name in ("kind", *(kind.__struct_fields__ if kind else ())) if name in row})
