"""Find which rows of an ordered gold are tied, so that an answer may break the ties in its own way.

The sort keys need not be among the columns, so SQLite is asked. The gold is run twice more, with its ties broken by all
its columns: rising, and then falling. A tie ends wherever both runs have returned the same rows so far.
"""

from __future__ import annotations

from collections import Counter

from rewardq import Sql
from workers.sql import golds
from workers.sql.comparing import Expected, matches
from workers.sql.databases import Database
from workers.sql.running import Row, Table
from workers.sql.syntax import Ordering

_ROWS_PAST_LIMIT = 1000


def with_ties(check: Sql, database: Database, gold: Table, ordering: Ordering) -> Expected | None:
    """None if the ties cannot be told, so that only the gold's own order is known to be right."""
    if (start := ordering.offset) is None:
        return None
    end = start + len(gold.rows)
    limit = f"LIMIT {end + _ROWS_PAST_LIMIT}"
    runs = []
    for direction in ("ASC", "DESC"):
        terms = "".join(f", {column + 1} COLLATE BINARY {direction}" for column in range(gold.width))
        if isinstance(table := golds.result_of(check, database, f"{ordering.head}{terms} {limit}"), str):
            return None
        runs.append(table.rows)
    rising, falling = runs
    if not len(rising) == len(falling) >= end:
        return None
    ranks, unmatched = _ranks(rising, falling)
    is_whole = len(rising) < end + _ROWS_PAST_LIMIT
    if unmatched and is_whole:
        return None  # the gold's rows depend on its plan, or on chance
    expected = Expected([*rising, *unmatched], [*ranks, *[ranks[-1]] * len(unmatched)], ranks[start:end])
    return expected if matches(gold.rows, expected) else None


def _ranks(rising: list[Row], falling: list[Row]) -> tuple[list[int], list[Row]]:
    """The rank of each place, and the rows of the last tie that only `falling` reached before its limit."""
    ranks, rank = [], 0
    surplus = Counter[Row]()
    for one, other in zip(rising, falling, strict=True):
        for row, change in ((one, -1), (other, 1)):
            surplus[row] += change
            if not surplus[row]:
                del surplus[row]
        ranks.append(rank)
        rank += not surplus
    return ranks, list(surplus.elements())
