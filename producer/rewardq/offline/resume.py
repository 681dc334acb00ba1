"""Save results beside the output as they come, so that an interrupted run can resume."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import convert, structs, to_builtins

from rewardq import wire
from rewardq.checks import Check
from rewardq.errors import InvalidInput
from rewardq.results import Result

_TABLE = "results_v1"  # the format's version


class Journal:
    """Results by the digest of a row's check and completions, so that an edited or reordered input still resumes.

    Open it only while holding the output's lock (see `replacing`): it takes none of its own.
    """

    def __init__(self, path: Path, *, restart: bool = False) -> None:
        self._path = path
        self.reused = 0
        with self._reporting():
            if restart:
                self.remove()
            try:
                self._open()
            except sqlite3.OperationalError:  # a full disk, say, which is no reason to drop it
                raise
            except sqlite3.DatabaseError:  # damaged; all it held can be scored again
                self.remove()
                self._open()

    def find(self, digest: bytes, check: Check, completions: Sequence[str]) -> list[Result] | None:
        """The results that an earlier run saved for this check and these completions, whose digest is given."""
        found = self._select(digest, self._earlier)
        if found is None and self._without_question and getattr(check, "question", None):
            old_check = wire.encode(structs.replace(check, question=None))
            found = self._select(digest_of(old_check, wire.encode(completions)), self._without_question)
        if found is None:
            return None
        self.reused += 1
        return convert(json.loads(found[0]), list[Result])

    def save(self, digest: bytes, results: Sequence[Result]) -> None:
        with self._reporting():
            text = json.dumps(to_builtins(results))
            self._database.execute(f"INSERT OR IGNORE INTO {_TABLE} VALUES (?, ?)", (digest, text))
        self.empty = False

    def close(self) -> None:
        self._database.close()

    def remove(self) -> None:
        for suffix in ("-wal", "-journal", ""):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _select(self, digest: bytes, last_row: int) -> tuple[str] | None:
        if not last_row:
            return None
        with self._reporting():
            query = f"SELECT results FROM {_TABLE} WHERE digest = ? AND rowid <= ?"
            found: tuple[str] | None = self._database.execute(query, (digest, last_row)).fetchone()
        return found

    def _open(self) -> None:
        # Cluster file systems may have neither locks nor shared maps; in this mode SQLite needs neither.
        self._database = sqlite3.connect(f"{self._path.as_uri()}?vfs=unix-none", uri=True, isolation_level=None)
        self._database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"CREATE TABLE IF NOT EXISTS {_TABLE} (digest BLOB UNIQUE, results TEXT)"
        )
        self._earlier = self._database.execute(f"SELECT max(rowid) FROM {_TABLE}").fetchone()[0] or 0
        self.empty = not self._earlier
        # Versions that gave checks no `question` leave `user_version` at 0. We set it to the first row after theirs.
        first_new_row = self._database.execute("PRAGMA user_version").fetchone()[0] or self._earlier + 1
        self._database.execute(f"PRAGMA user_version = {first_new_row}")
        self._without_question = first_new_row - 1

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InvalidInput(f"cannot use {self._path}: {error}; --restart starts without it") from None


def digest_of(encoded_check: bytes, encoded_completions: bytes) -> bytes:
    digest = hashlib.sha256(encoded_check)
    digest.update(encoded_completions)
    return digest.digest()
