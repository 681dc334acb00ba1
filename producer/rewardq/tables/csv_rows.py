"""Rows from CSV or TSV with a header line. Every value stays text, so that a gold such as 007 or 1.10 is unchanged.

This uses `csv` and not pyarrow, whose reader holds dozens of blocks ahead, each as large as the longest row allowed.
"""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.tables.rows import InputRow

CELL_LENGTH = 64 * limits.MIB
"""The most characters in a cell, and in a line."""

_BAD_BYTE = re.compile("[\udc80-\udcff]")


def read(file: str, stream: IO[bytes], encoding: str, header_line: str, delimiter: str) -> Iterator[InputRow]:
    records = _records(file, stream, encoding, delimiter, spaced=f"{delimiter} " in header_line)
    header: tuple[str, ...] = ()
    for place, cells in records:
        if not header:
            header = _header(f"{file}, {place}", cells)
        elif len(cells) != len(header):
            yield InputRow(file, place, error=f"the row has {len(cells)} cells, and the header {len(header)}")
        elif any(not cell.isascii() and _BAD_BYTE.search(cell) for cell in cells):
            yield InputRow(file, place, error="the text is not UTF-8; save the file as UTF-8")
        else:
            value = {name: cell for name, cell in zip(header, cells, strict=True) if cell}
            yield InputRow(file, place, value, size=sum(map(len, cells)), header=header)


def _header(where: str, cells: list[str]) -> tuple[str, ...]:
    names = tuple(cell.strip() for cell in cells)
    if twice := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InvalidInput(f"{where}: the header has the column `{twice[0]:.60}` twice")
    return names


def _records(
    file: str, stream: IO[bytes], encoding: str, delimiter: str, *, spaced: bool
) -> Iterator[tuple[str, list[str]]]:
    """The cells of each row that is not blank, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), CELL_LENGTH))
    reader = csv.reader(_lines(file, stream, encoding), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    place = "line 1"
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield place, cells
            place = f"line {reader.line_num + 1}"
    except csv.Error as error:  # after a stray or missing quote, no later row can be trusted
        raise InvalidInput(f"{file}, {place}: the row is not valid CSV: {error}") from None


def _lines(file: str, stream: IO[bytes], encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    for number, line in enumerate(iter(lambda: text.readline(CELL_LENGTH + 1), ""), 1):
        if len(line) > CELL_LENGTH:
            raise InvalidInput(f"{file}, line {number}: the line is past the limit of {CELL_LENGTH:,} characters")
        yield line
