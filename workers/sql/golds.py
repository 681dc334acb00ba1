"""Run a gold query once for all the completions that need its rows.

Each slot keeps the latest results. A slow query is run by one slot of the host, and the others read what it found.
"""

from __future__ import annotations

import marshal
import time
from collections import OrderedDict
from collections.abc import Hashable

from msgspec.structs import replace

from rewardq import Sql
from rewardq.limits import MIB
from workers.code.build import cache
from workers.sandbox import Limit, NoSandbox
from workers.sql.databases import Database
from workers.sql.running import QueryFailed, Table, run

MOST_ROWS = 1_000_000

_QUICK_SECONDS = 0.05
_KEPT_BYTES, _LEAST_ENTRY_BYTES = 4 * MIB, 4096
_DAY_SECONDS = 86_400

_kept: OrderedDict[Hashable, tuple[Table | str, int]] = OrderedDict()
_kept_bytes = 0


def result_of(check: Sql, database: Database, query: str) -> Table | str:
    """The query's rows, or else words that can follow "the gold query" to say why it has none."""
    global _kept_bytes
    today = int(time.time()) // _DAY_SECONDS  # a query may ask for the date
    key = database, query, check.as_set, check.time_limit, check.memory_limit_mb, today
    if key in _kept:
        _kept.move_to_end(key)
        return _kept[key][0]
    try:
        stored = _run(replace(check, time_limit=min(check.time_limit, _QUICK_SECONDS)), database, query, is_trial=True)
    except QueryFailed:
        stored = cache.built_once(
            cache.key_of("sql", marshal.version, ascii(key)), lambda: _run(check, database, query)
        )
    value = marshal.loads(stored)
    result, size = value if isinstance(value, str) else Table(*value), len(stored) + _LEAST_ENTRY_BYTES
    # The three latest are kept however large they are: a gold, and the two that show its ties.
    while len(_kept) > 2 and _kept_bytes + size > _KEPT_BYTES:
        _kept_bytes -= _kept.popitem(last=False)[1][1]
    _kept[key] = result, size
    _kept_bytes += size
    return result


def _run(check: Sql, database: Database, query: str, *, is_trial: bool = False) -> bytes:
    try:
        table = run(check, database, query, most_rows=MOST_ROWS + 1, is_gold=True)
    except QueryFailed as failure:
        if is_trial:
            raise
        if failure.limit is Limit.WALL:
            raise NoSandbox(f"The gold query {failure.what}, so {database.path!r} is too slow to read.") from None
        return marshal.dumps(failure.what)
    return marshal.dumps(tuple(table) if len(table.rows) <= MOST_ROWS else f"returned more than {MOST_ROWS:,} rows")
