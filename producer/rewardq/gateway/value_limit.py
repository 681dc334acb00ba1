"""The limit on a request's JSON values. Parsed, each takes up to 100 bytes, however short its text."""

from __future__ import annotations

from typing import Any

from rewardq import wire
from rewardq.tables.json_size import PunctuationCounter

MOST_VALUES = 4_000_000
_CHUNK = 1 << 16


def value_counter() -> PunctuationCounter:
    """Counts the values and keys of a JSON text. An empty list or object counts twice."""
    return PunctuationCounter(b"[{,:")


def require_small_json_text(value: Any) -> Any:
    """A label, or a column of a row, may be JSON text that is parsed later. It has the same limit as a body."""
    if isinstance(value, dict):
        for item in value.values():
            require_small_json_text(item)
    elif isinstance(value, str) and len(value) > MOST_VALUES and value.lstrip().startswith(("[", "{")):
        counter = value_counter()
        for at in range(0, len(value), _CHUNK):
            if counter.add(wire.encode_text(value[at : at + _CHUNK])) > MOST_VALUES:
                raise ValueError(f"its text has more than the limit of {MOST_VALUES:,} JSON values")
    return value
