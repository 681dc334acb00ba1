"""Hold values on disk until the input ends, so that memory does not grow with it."""

from __future__ import annotations

import hashlib
import pickle
import sqlite3
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from rewardq.errors import InvalidInput

T = TypeVar("T")
Key = bytes | int


def key_of(*parts: object) -> bytes:
    """A short key that is equal for equal parts."""
    return hashlib.blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=16).digest()


class Spool(Generic[T]):
    """Values under keys, any number to a key. They are in a temporary database, which has no name and no other user."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(  # no file is made until the cache is full
            "PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF;"
            "CREATE TABLE items (key, value BLOB); CREATE INDEX by_key ON items (key)"
        )

    def __enter__(self) -> Spool[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def __contains__(self, key: Key) -> bool:
        return any(self._column("SELECT 1 FROM items WHERE key = ? LIMIT 1", key))

    def add(self, key: Key, value: T) -> None:
        try:
            self._database.execute("INSERT INTO items VALUES (?, ?)", (key, pickle.dumps(value)))
        except sqlite3.Error as error:
            raise _no_room(error) from None
        except RecursionError:
            raise InvalidInput("a row is nested too deeply to be kept") from None

    def count(self, key: Key) -> int:
        return sum(self._column("SELECT count(*) FROM items WHERE key = ?", key))

    def get(self, key: Key) -> Iterator[T]:
        return map(pickle.loads, self._column("SELECT value FROM items WHERE key = ? ORDER BY rowid", key))

    def distinct_keys(self) -> Iterator[Key]:
        """Each key once, in the order in which they first came."""
        return self._column("SELECT key FROM items GROUP BY key ORDER BY min(rowid)")

    def values(self, *, by_key: bool = False) -> Iterator[T]:
        """All values, in the order in which they came or in that of their keys."""
        return map(pickle.loads, self._column(f"SELECT value FROM items ORDER BY {'key' if by_key else 'rowid'}"))

    def _column(self, query: str, *arguments: Key) -> Iterator[Any]:
        try:
            for (cell,) in self._database.execute(query, arguments):
                yield cell
        except sqlite3.Error as error:
            raise _no_room(error) from None


def _no_room(error: sqlite3.Error) -> InvalidInput:
    return InvalidInput(f"cannot keep rows in a temporary file: {error}; set TMPDIR to a folder with room")
