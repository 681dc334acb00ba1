"""Compare a query's rows with those that are expected. `1` equals `1.0`, and floats may differ by rounding noise."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from workers.sql.running import Row

# Adding a million floats in another order moves the sum by about 1e-13. A cent in a billion is 1e-11.
_NOISE = 1e-12
_EXACT_BELOW = 2.0**53
_MOST_CELLS_SEARCHED = 20_000_000


class Expected(NamedTuple):
    """Rows of one rank may come in any order. A rank may have more rows than places, if a LIMIT cuts through a tie."""

    rows: Sequence[Row]
    ranks: Sequence[int]
    """The rank of each of `rows`."""
    places: Sequence[int]
    """The rank that belongs at each place of the result."""

    @classmethod
    def in_any_order(cls, rows: Sequence[Row]) -> Expected:
        return cls(rows, same := [0] * len(rows), same)

    @classmethod
    def in_order(cls, rows: Sequence[Row]) -> Expected:
        return cls(rows, range(len(rows)), range(len(rows)))


def matches(rows: Sequence[Row], expected: Expected, *, any_column_order: bool = False) -> bool:
    """`rows` must have as many columns as the expected ones, and fill all the places."""
    if _fits(rows, expected):
        return True
    if nearest := _nearest(chain(expected.rows, rows)):
        expected, rows = expected._replace(rows=_with(nearest, expected.rows)), _with(nearest, rows)
        if _fits(rows, expected):
            return True
    return any_column_order and _fits_rearranged(rows, expected)


def _fits(rows: Sequence[Row], expected: Expected) -> bool:
    """Only the gold's rows are put in a table, so that an answer cannot fill it with colliding hashes."""
    left = Counter(zip(expected.ranks, expected.rows, strict=True))
    for key in zip(expected.places, rows, strict=True):
        if not left[key]:
            return False
        left[key] -= 1
    return True


def _nearest(rows: Iterable[Row]) -> dict[float, float]:
    """For each number that is within noise of a smaller one, the least of them. Whole numbers have no noise."""
    numbers = sorted({value for row in rows for value in row if isinstance(value, int | float)})
    nearest, least, has_whole = {}, math.nan, False
    for number in numbers:
        is_whole = isinstance(number, int) or (number.is_integer() and abs(number) < _EXACT_BELOW)
        if math.isclose(number, least, rel_tol=_NOISE) and not (is_whole and has_whole):
            nearest[number] = least
            has_whole |= is_whole
        else:
            least, has_whole = number, is_whole
    return nearest


def _with(nearest: dict[float, float], rows: Sequence[Row]) -> list[Row]:
    return [tuple(map(nearest.get, row, row)) for row in rows]


def _fits_rearranged(rows: Sequence[Row], expected: Expected) -> bool:
    """Choose a column of `rows` for each expected one in turn, and go on only while those chosen so far fit."""
    columns, cells = list(zip(*rows, strict=True)), 0
    stack = [_longer((), columns)]
    while stack and cells < _MOST_CELLS_SEARCHED:
        if (chosen := next(stack[-1], None)) is None:
            stack.pop()
            continue
        cells += (len(expected.rows) + len(columns)) * len(chosen)
        so_far = list(zip(*(columns[at] for at in chosen), strict=True))
        if _fits(so_far, expected._replace(rows=[row[: len(chosen)] for row in expected.rows])):
            if len(chosen) == len(columns):
                return True
            stack.append(_longer(chosen, columns))
    return False


def _longer(chosen: tuple[int, ...], columns: list[Row]) -> Iterator[tuple[int, ...]]:
    """`chosen` with each other column in turn. Of equal columns, one is enough."""
    others = {columns[at]: at for at in sorted(set(range(len(columns))).difference(chosen))}
    return ((*chosen, at) for at in others.values())
