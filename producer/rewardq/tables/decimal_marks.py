"""Tell whether a CSV file writes one and a half as 1.5 or, as spreadsheets in many countries do, as 1,5.

There 1.500 is fifteen hundred, and the cells are separated by semicolons.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from enum import Enum, auto

from rewardq.errors import InvalidInput

_LONGEST = 60
_NUMBER = re.compile(r"[-+−]?([0-9][0-9., \xa0\u202f]*(?<=[0-9]))(?:[ \xa0\u202f]?[%€])?")
_THOUSANDS = r"[1-9]\d{0,2}(?:[. \xa0\u202f]\d{3})"
_POINT_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_WITH_POINT = re.compile(r"\d+\.\d+|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+|,\d{3})")
_WITH_COMMA = re.compile(rf"(?:{_THOUSANDS}+|\d+),\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+")
_ONLY_WITH_COMMA = re.compile(rf"{_THOUSANDS}+,\d+|[1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}")
_UNLIKELY_LIST = re.compile(r"0,\d+|\d+,0\d(?:\d\d+)?|\d\d+,\d")
_ROUND_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d\d0")


class Mark(Enum):
    """The decimal mark that a cell shows."""

    POINT = auto()
    COMMA = auto()
    LIKELY_COMMA = auto()
    """As in 0,5, which may also be a list. Between semicolons, a second number that fits a comma confirms it."""
    EITHER = auto()
    """As in 1.500 or 2,5."""


_PROOFS = frozenset({Mark.POINT, Mark.COMMA})

Marks = Mapping[str, frozenset[Mark]]
"""For each column, what its cells have shown."""


def with_marks_of(cells: Mapping[str, str], marks: Marks) -> Marks:
    """`marks`, and those that the cells show."""
    for column, cell in cells.items():
        if (digits := _digits(cell)) and (mark := _mark(digits)) and mark not in marks.get(column, ()):
            marks = {**marks, column: marks.get(column, frozenset()) | {mark}}
    return marks


def has_two_readings(cell: str) -> bool:
    return _WITH_COMMA.fullmatch(_digits(cell)) is not None


def with_point(cell: str, column: str, marks: Marks, delimiter: str, ignored: Collection[str | None]) -> str:
    """A cell that has two readings, written with a decimal point. Raises `InvalidInput` if the file leaves it open.

    The column's own cells decide, and else those of the other columns that are not `ignored`.
    """
    own, digits = marks.get(column, frozenset()), _digits(cell)
    shown, has_semicolons = own & _PROOFS, delimiter == ";"
    if has_semicolons and not shown:
        seen = {mark for name, its in marks.items() if name not in ignored for mark in its}
        shown = frozenset({Mark.COMMA} if Mark.LIKELY_COMMA in seen and Mark.EITHER in own else ()) | seen & _PROOFS
    number = re.sub(r"[^\d,]", "", digits).replace(",", ".")
    if shown == {Mark.COMMA}:
        return cell.replace(digits, number)
    if Mark.POINT in own or shown == {Mark.POINT} or _ROUND_THOUSANDS.fullmatch(digits):
        return cell
    if has_semicolons or (Mark.LIKELY_COMMA in own and _POINT_OR_THOUSANDS.fullmatch(digits)):
        raise InvalidInput(
            f"`{column}` is {cell!r}, which is {number} if the file has decimal commas, and its other numbers do not"
            f" settle that; write {number}, or ${digits}$ to have it read as it stands"
        )
    return cell


def _digits(cell: str) -> str:
    """The cell without its sign and unit, or nothing if it is more than a number."""
    found = len(cell) <= _LONGEST and _NUMBER.fullmatch(cell.strip())
    return found[1] if found else ""


def _mark(digits: str) -> Mark | None:
    if _ONLY_WITH_COMMA.fullmatch(digits):
        return Mark.COMMA
    if _UNLIKELY_LIST.fullmatch(digits):
        return Mark.LIKELY_COMMA
    if _WITH_POINT.fullmatch(digits) and not _POINT_OR_THOUSANDS.fullmatch(digits):
        return Mark.POINT
    return Mark.EITHER if _WITH_COMMA.fullmatch(digits) and not _ROUND_THOUSANDS.fullmatch(digits) else None
