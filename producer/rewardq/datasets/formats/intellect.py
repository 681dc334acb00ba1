"""INTELLECT-3-RL: an `answer`, with `info` or the pass rates of other models. A code row's tests are in `info`."""

from __future__ import annotations

from rewardq.checks import Check
from rewardq.datasets import columns, labels, program_tests
from rewardq.datasets.columns import Row
from rewardq.datasets.errors import NoCheck

_OF_A_PUZZLE = ("task", "task_name", "game_data", "game_data_str")


def recognises(row: Row) -> bool:
    if "answer" in row:
        return "info" in row or any(str(column).startswith("avg@") for column in row)
    return "info" in row and "question" in row


def read(row: Row) -> Check:
    info = columns.mapping(columns.structured(row.get("info"), "info") or {}, "info")
    if "tests" in info:
        return program_tests.read(info["tests"], "info.tests")
    if "answer" not in row or any(key in info for key in _OF_A_PUZZLE):
        raise NoCheck(
            f"the row is neither math nor code, so it needs its own verifier: `info` has {columns.listed(info)}"
        )
    return labels.math_check(row["answer"])
