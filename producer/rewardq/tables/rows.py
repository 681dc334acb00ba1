"""A row as it was read from a file, with its location."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import UNSET, Struct

from rewardq.tables.decimal_marks import Marks

PIPE = "-"
Format = Literal["jsonl", "json", "csv", "parquet", "arrow", "arrow_stream"]
PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
"""How the binary formats start."""


class CsvFile(Struct, frozen=True):
    """How a CSV file is written, as far as it has been read."""

    delimiter: str
    header_text: bytes
    marks: Marks


class InputRow(Struct, frozen=True):
    """One row of an input file. One that could not be read still takes its place, with an `error`."""

    file: str
    place: str
    """`line 3`, `item 3` or `row 3`, counted from 1."""
    value: Any = UNSET
    """The columns. With an `error`, whatever value stood there, if one could be read."""
    error: str | None = None
    size: int = 0
    """Roughly the bytes that it takes in memory, or 0 if its whole file is in memory anyway."""
    header: tuple[str, ...] = ()
    """The columns of a CSV file. Its values are all text, and its empty cells are left out of `value`."""
    csv: CsvFile | None = None
    format: Format = "jsonl"
    text: bytes = b""
    """A row of JSONL or CSV as it was written, in UTF-8. `Inputs` keeps it only on request."""

    @property
    def where(self) -> str:
        return f"{self.file}, {self.place}"
