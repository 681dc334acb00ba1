"""DeepScaleR, and the other math sets with a `problem` and its `answer`."""

from __future__ import annotations

from typing import Any

from rewardq.datasets import columns
from rewardq.datasets.columns import Row


def recognises(row: Row) -> bool:
    return "problem" in row and "answer" in row


def source(row: Row) -> str:
    """DeepScaleR's own name for its source is the empty one."""
    return columns.text(row, "data_source", "")


def ground_truth(row: Row) -> Any:
    return row["answer"]
