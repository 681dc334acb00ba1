"""The one way to write a scored group as JSON, for result files, the HTTP gateway and the experience log."""

from __future__ import annotations

from enum import Enum
from typing import Any

from msgspec import Struct, structs

from rewardq.results import Group, Result

PRIVATE_FIELDS = ("run",)
"""Of a result. No reward has them."""


def group_json(group: Group) -> dict[str, Any]:
    return {"id": group.id, "complete": group.complete, **scores_json(group)}


def scores_json(group: Group) -> dict[str, Any]:
    return {
        "rewards": group.rewards,
        "advantages": group.advantages(),
        "results": list(map(result_json, group.results)),
    }


def result_json(result: Result) -> dict[str, Any]:
    """Every field, even one at its default, so that all results have one shape."""
    return _fields(result)


def _fields(record: Struct) -> dict[str, Any]:
    return {name: _plain(value) for name, value in structs.asdict(record).items() if name not in PRIVATE_FIELDS}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_fields(item) if isinstance(item, Struct) else _plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value
