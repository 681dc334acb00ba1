"""Run queries on a database that is open only for reading. This module runs in the sandbox.

Three things each keep a query from changing a file: the authorizer, the read-only connection and the sandbox.
"""

from __future__ import annotations

import marshal
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from itertools import islice
from typing import Any

ROWS, FAILED, TOO_LARGE, NO_MEMORY, NOT_A_DATABASE, UNREADABLE = range(6)
RESULT_BYTES = 32 << 20

_RECURSIVE, _IO_ERROR = 33, 10  # Python 3.10 names neither on every platform
# Virtual tables, such as json_each and R*Trees, compile writes that a query never runs. A real one fails as read-only.
_ACTIONS = {sqlite3.SQLITE_SELECT, _RECURSIVE, sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_PRAGMAS = {"data_version", "page_size", "table_info", "table_xinfo", "foreign_key_list", "index_list", "index_info"}
_FUNCTIONS_WITH_EFFECTS = {"load_extension", "fts3_tokenizer"}
_OTHER_QUERIES = "sqlite_stmt"


def run(path: str, version: tuple[int, ...], has_log: bool, query: str, most: int, distinct: bool) -> tuple[int, Any]:
    """`ROWS` and (width, the first `most` rows, the tables read), or another status and a message."""
    try:
        connection = _connect(path, version, has_log)
    except (OSError, sqlite3.OperationalError) as error:
        return UNREADABLE, str(error)
    except sqlite3.DatabaseError as error:
        return NOT_A_DATABASE, str(error)
    tables: set[str] = set()
    connection.set_authorizer(partial(_authorize, tables))
    try:
        with closing(connection.cursor()) as cursor:
            cursor.execute(query)
            rows = list(islice(_without_duplicates(cursor) if distinct else cursor, most))
            width = len(cursor.description or ())
        if len(marshal.dumps(rows, 2)) > RESULT_BYTES:  # in this version equal rows have one size
            return TOO_LARGE, ""
    except MemoryError:
        return NO_MEMORY, ""
    except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError) as error:
        return UNREADABLE if getattr(error, "sqlite_errorcode", 0) & 0xFF == _IO_ERROR else FAILED, str(error)[:300]
    return ROWS, (width, rows, tables)


@lru_cache(maxsize=16)
def _connect(path: str, version: tuple[int, ...], has_log: bool) -> sqlite3.Connection:
    """Open it without locks, and without the files that a reader would make beside a database in WAL mode."""
    if os.stat(path).st_ino != version[0]:  # noqa: PTH116 - bubblewrap still shows a folder that has been replaced
        raise OSError("the file has been replaced")
    escaped = "".join(f"%{byte:02x}" for byte in os.fsencode(path))
    how = "vfs=unix-none" if has_log else "immutable=1"  # an immutable database's log would be ignored
    connection = sqlite3.connect(f"file:{escaped}?mode=ro&{how}", uri=True, isolation_level=None, cached_statements=0)
    connection.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
    if sys.version_info >= (3, 12):  # Spider writes strings in double quotes, which some builds refuse by default
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_DQS_DML, True)
    # An exclusive connection keeps the log's index in its own memory.
    connection.executescript(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA query_only = ON; PRAGMA temp_store = MEMORY;"
        "SELECT 1 FROM sqlite_master LIMIT 1"
    )
    return connection


def _authorize(tables: set[str], action: int, first: str, second: str, *_: object) -> int:
    if action == sqlite3.SQLITE_READ:
        tables.add(first.lower())
        is_allowed = first.lower() != _OTHER_QUERIES
    elif action == sqlite3.SQLITE_FUNCTION:
        is_allowed = second.lower() not in _FUNCTIONS_WITH_EFFECTS
    else:
        is_allowed = action in _ACTIONS or (action == sqlite3.SQLITE_PRAGMA and first in _PRAGMAS)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _without_duplicates(rows: Iterator[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    seen = set()
    for row in rows:
        if row not in seen:
            seen.add(row)
            yield row
