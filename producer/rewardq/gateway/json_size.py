"""Count the values of a JSON text without parsing it. Parsed, each takes up to 100 bytes, however short its text."""

from __future__ import annotations

from typing import Any

from rewardq import wire

MOST_VALUES = 4_000_000
_CHUNK = 1 << 16


class ValueCounter:
    """Counts the values and keys of a JSON text that arrives in chunks, by the punctuation outside its strings."""

    def __init__(self) -> None:
        self._count = 0
        self._in_string = False
        self._backslash = b""

    def add(self, chunk: bytes) -> int:
        """The count so far, in which an empty list or object counts twice."""
        chunk = (self._backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._backslash = b"\\" if chunk.endswith(b"\\") else b""
        pieces = chunk.split(b'"')
        outside = b"".join(pieces[self._in_string :: 2])
        self._in_string ^= len(pieces) % 2 == 0
        self._count += sum(map(outside.count, b"[{,:"))
        return self._count


def require_small_json_text(value: Any) -> Any:
    """A label, or a column of a row, may be JSON text that is parsed later. It has the same limit as a body."""
    if isinstance(value, dict):
        for item in value.values():
            require_small_json_text(item)
    elif isinstance(value, str) and len(value) > MOST_VALUES and value.lstrip().startswith(("[", "{")):
        counter = ValueCounter()
        for at in range(0, len(value), _CHUNK):
            if counter.add(wire.encode_text(value[at : at + _CHUNK])) > MOST_VALUES:
                raise ValueError(f"its text has more than the limit of {MOST_VALUES:,} JSON values")
    return value
