"""verl's rows: `data_source` names the kind of check, and `reward_model.ground_truth` holds the gold or the tests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rewardq.checks import Check
from rewardq.datasets import Row, columns
from rewardq.datasets.routes import check_for
from rewardq.errors import InvalidInput


def recognises(row: Row) -> bool:
    return "data_source" in row and "reward_model" in row


def read(row: Row) -> Check:
    return check_for(row["data_source"], ground_truth(row))


def ground_truth(row: Row) -> Any:
    reward_model = columns.structured(row["reward_model"], "reward_model")
    if not isinstance(reward_model, Mapping) or "ground_truth" not in reward_model:
        raise InvalidInput(f"`reward_model` must be an object with a `ground_truth`, not {reward_model!r:.60}")
    return reward_model["ground_truth"]
