"""LeetCodeDataset, and the ground truths that Skywork-OR1 makes of it. Its tests are in HumanEval's form."""

from __future__ import annotations

from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.datasets import columns, labels
from rewardq.datasets.columns import Row
from rewardq.datasets.formats import humaneval

_SKYWORK_TIME_LIMIT = 20.0  # for all the asserts together


def recognises(row: Row) -> bool:
    if "test_code" in row:
        return "entry_point" in row and "def check(" in str(row["test_code"])
    return "test" in row and str(row.get("entry_point")).startswith("Solution()")


def read(row: Row) -> Check:
    if "test_code" in row:
        check = humaneval.read({"entry_point": row["entry_point"], "test": row["test_code"]})
        return replace(check, prelude=columns.text(row, "import_prefix", ""), time_limit=_SKYWORK_TIME_LIMIT)
    if labels.starts_as_code(row.get("prompt")):
        return humaneval.read(row)
    # A trainer has put its own prompt in place of the dataset's, which holds the imports and helpers.
    return replace(humaneval.read({**row, "prompt": ""}), preload="leetcode")


def solutions(row: Row) -> list[str]:
    solution = columns.text(row, "completion", "")
    return [solution] if solution.strip() else humaneval.solutions(row)
