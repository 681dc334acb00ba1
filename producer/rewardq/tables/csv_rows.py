"""Rows from CSV or TSV with a header line. Every value stays text, so that a gold such as 007 or 1.10 is unchanged."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import IO, Any

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.tables.arrow import pa, pc, values
from rewardq.tables.rows import InputRow

ROW_BYTES = 16 * limits.MIB


def read(file: str, stream: IO[bytes], encoding: str, first_line: str, delimiter: str) -> Iterator[InputRow]:
    """Rows are numbered as a spreadsheet does, with the header as row 1."""
    written = next(csv.reader(io.StringIO(first_line), delimiter=delimiter))
    header = tuple(name.strip() for name in written)
    if twice := [name for name, times in Counter(header).items() if name and times > 1]:
        raise InvalidInput(f"{file}: the header has the column `{twice[0]}` twice")
    ragged: dict[int, str] = {}

    def skip(row: Any) -> str:
        ragged[row.number] = f"the row has {row.actual_columns} cells, and the header {row.expected_columns}"
        return "skip"

    try:
        reader = pc.open_csv(
            stream,
            pc.ReadOptions(
                use_threads=False, block_size=ROW_BYTES, encoding="utf8" if encoding.startswith("utf-8") else encoding
            ),
            pc.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip),
            pc.ConvertOptions(column_types=dict.fromkeys(written, pa.string()), check_utf8=False),
        )
        numbers = count(2)
        for batch in reader:
            size = batch.nbytes // max(batch.num_rows, 1)
            for value in values(batch):
                while (number := next(numbers)) in ragged:
                    yield InputRow(file, f"row {number}", error=ragged.pop(number))
                if isinstance(value, Exception):
                    yield InputRow(file, f"row {number}", error="the text is not UTF-8; save the file as UTF-8")
                elif cells := {name.strip(): cell for name, cell in value.items() if cell}:
                    yield InputRow(file, f"row {number}", cells, size=size, header=header)
    except pa.ArrowInvalid as error:
        raise InvalidInput(
            f"{file} cannot be read as CSV, in which a row has a limit of {ROW_BYTES // limits.MIB} MiB: {error}"
        ) from None
    for number, fault in ragged.items():
        yield InputRow(file, f"row {number}", error=fault)
