"""Measure JSON text before parsing it, since a few bytes of text can become a hundred bytes of objects."""

from __future__ import annotations

from collections.abc import Iterable

from rewardq.errors import InvalidInput

MOST_CONTAINERS = 16_000_000
"""The most lists and objects in one JSON text."""


def require_few_containers(chunks: Iterable[bytes], size: int, what: str) -> None:
    """Refuse a JSON text of this size if it has too many lists and objects. A short one is not even read."""
    containers = PunctuationCounter(b"[{")
    if size > MOST_CONTAINERS and any(containers.add(chunk) > MOST_CONTAINERS for chunk in chunks):
        raise InvalidInput(f"{what} is past the limit of {MOST_CONTAINERS:,} lists and objects")


class PunctuationCounter:
    """Counts the given marks outside the strings of a JSON text that arrives in chunks."""

    def __init__(self, marks: bytes) -> None:
        self._marks = marks
        self._count = 0
        self._in_string = False
        self._backslash = b""

    def add(self, chunk: bytes) -> int:
        """Take the next chunk, and return the count so far."""
        chunk = (self._backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._backslash = b"\\" if chunk.endswith(b"\\") else b""
        pieces = chunk.split(b'"')
        outside = b"".join(pieces[self._in_string :: 2])
        self._in_string ^= len(pieces) % 2 == 0
        self._count += sum(map(outside.count, self._marks))
        return self._count
