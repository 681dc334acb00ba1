"""A small cache in memory that a worker's pool children share."""

from __future__ import annotations

import mmap
import struct
from hashlib import blake2b

_HEADER = struct.Struct("16sI")  # the digest of key and value together, and the value's length


class SharedTable:
    """Make it before the pool forks. A value may be lost at any time, but a wrong one is never read.

    It has no lock, which a killed child could leave held: a cell that is half written fails its digest.
    """

    def __init__(self, cells: int, cell_bytes: int) -> None:
        self._cells, self._cell_bytes = cells, cell_bytes
        self._memory = mmap.mmap(-1, cells * cell_bytes)

    def get(self, key: bytes) -> bytes | None:
        key, start = self._locate(key)
        digest, length = _HEADER.unpack_from(self._memory, start)
        start += _HEADER.size
        value = self._memory[start : start + min(length, self._cell_bytes)]
        return value if _digest(key + value) == digest else None

    def put(self, key: bytes, value: bytes) -> None:
        """A value that is too large for a cell is dropped."""
        key, start = self._locate(key)
        cell = _HEADER.pack(_digest(key + value), len(value)) + value
        if len(cell) <= self._cell_bytes:
            self._memory[start : start + len(cell)] = cell

    def _locate(self, key: bytes) -> tuple[bytes, int]:
        key = _digest(key)
        return key, int.from_bytes(key, "little") % self._cells * self._cell_bytes


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
