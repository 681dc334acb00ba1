"""Rows from CSV or TSV with a header line. Every value stays text, so that a gold such as 007 or 1.10 is unchanged.

This uses `csv` and not pyarrow, whose reader holds dozens of blocks ahead, each as large as the longest row allowed.
"""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, tee
from typing import IO

from msgspec.structs import replace

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.tables import decimal_marks
from rewardq.tables.rows import CsvFile, InputRow

CELL_LENGTH = 64 * limits.MIB
"""The most characters in a cell, and in a line."""

ROW_CELLS = 100_000
"""The most cells in a row. A line of short cells takes twenty times its size once it is split."""

_LOOK_AHEAD_ROWS = 1000
_LOOK_AHEAD_BYTES = 4 * limits.MIB
_QUOTES = re.compile('"+')
_BAD_BYTE = re.compile("[\udc80-\udcff]")


def read(file: str, stream: IO[bytes], encoding: str, header_line: str, delimiter: str) -> Iterator[InputRow]:
    """A number that has two readings waits for some more rows, which may show the file's decimal mark."""
    rows = _rows(file, stream, encoding, header_line, delimiter)
    for row in rows:
        if row.csv and any(map(decimal_marks.has_two_readings, row.value.values())):
            held, size, latest = [row], 0, row.csv
            for later in islice(rows, _LOOK_AHEAD_ROWS):
                held.append(later)
                latest = later.csv or latest
                if (size := size + later.size) > _LOOK_AHEAD_BYTES:
                    break
            yield from (replace(one, csv=one.csv and latest) for one in held)
        else:
            yield row


def _rows(file: str, stream: IO[bytes], encoding: str, header_line: str, delimiter: str) -> Iterator[InputRow]:
    records = _records(file, stream, encoding, delimiter, spaced=f"{delimiter} " in header_line)
    header: tuple[str, ...] = ()
    for place, cells, text in records:
        if not header and cells == ["sep=", ""]:  # a hint for Excel
            continue
        if not header:
            header = _header(f"{file}, {place}", cells)
            about = CsvFile(delimiter, codecs.BOM_UTF8 * (encoding != "utf-8") + text, {})  # Excel needs the mark
        elif len(cells) != len(header):
            yield InputRow(file, place, error=f"the row has {len(cells)} cells, and the header {len(header)}")
        elif any(not cell.isascii() and _BAD_BYTE.search(cell) for cell in cells):
            yield InputRow(file, place, error="the text is not UTF-8; save the file as UTF-8")
        else:
            value = {name: cell for name, cell in zip(header, cells, strict=True) if cell}
            about = replace(about, marks=decimal_marks.with_marks_of(value, about.marks))
            yield InputRow(file, place, value, size=len(text), header=header, csv=about, format="csv", text=text)


def _header(where: str, cells: list[str]) -> tuple[str, ...]:
    names = tuple(cell.strip() for cell in cells)
    if twice := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InvalidInput(f"{where}: the header has the column `{twice[0]:.60}` twice")
    return names


def _records(
    file: str, stream: IO[bytes], encoding: str, delimiter: str, *, spaced: bool
) -> Iterator[tuple[str, list[str], bytes]]:
    """The cells of each row that is not blank, with the line on which it starts and its text."""
    csv.field_size_limit(max(csv.field_size_limit(), CELL_LENGTH))
    counter = _CellCounter(delimiter, spaced=spaced)
    lines, texts = tee(map(counter.admit, _lines(file, stream, encoding)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    place, done = "line 1", 0
    try:
        for cells in reader:
            counter.start_row(len(cells))
            text = "".join(islice(texts, reader.line_num - done))
            if any(map(str.strip, cells)):
                yield place, cells, text.encode(errors="surrogateescape")
            place, done = f"line {reader.line_num + 1}", reader.line_num
    except csv.Error as error:  # after a stray or missing quote, no later row can be trusted
        raise InvalidInput(f"{file}, {place}: the row is not valid CSV: {error}") from None


class _CellCounter:
    """Refuses a row of too many cells before `csv` has split it."""

    def __init__(self, delimiter: str, *, spaced: bool) -> None:
        self._delimiter = delimiter
        self._opening = re.compile(' *"' if spaced else '"')
        self.start_row(0)

    def start_row(self, cells_of_last: int) -> None:
        self._require_few(cells_of_last)
        self._lines = self._delimiters = self._cells = 0

    def admit(self, line: str) -> str:
        self._delimiters += line.count(self._delimiter)
        if self._delimiters > ROW_CELLS:  # most may be inside quotes, and telling that is slow
            self._count(line)
        self._lines += 1
        return line

    def _count(self, line: str) -> None:
        at = _after_closing_quote(line, 0) if self._lines else 0  # only a quoted cell goes on to another line
        while True:
            if opening := self._opening.match(line, at):
                at = _after_closing_quote(line, opening.end())
            if not (at := line.find(self._delimiter, at) + 1):
                return
            self._cells += 1
            self._require_few(self._cells)

    @staticmethod
    def _require_few(cells: int) -> None:
        if cells > ROW_CELLS:
            raise csv.Error(f"it is past the limit of {ROW_CELLS:,} cells")


def _after_closing_quote(line: str, start: int) -> int:
    return next((run.end() for run in _QUOTES.finditer(line, start) if len(run[0]) % 2), len(line))


def _lines(file: str, stream: IO[bytes], encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    for number, line in enumerate(iter(lambda: text.readline(CELL_LENGTH + 1), ""), 1):
        if len(line) > CELL_LENGTH:
            raise InvalidInput(f"{file}, line {number}: the line is past the limit of {CELL_LENGTH:,} characters")
        yield line
