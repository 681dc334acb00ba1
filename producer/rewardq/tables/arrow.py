"""Read Arrow files, Arrow streams and zstd, and turn batches into rows. Importing this needs the `parquet` extra."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.tables.rows import Format, InputRow

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise InvalidInput("Parquet, Arrow and zstd files need pyarrow: pip install pyarrow") from None

__all__ = ["BATCH_ROWS", "batch_size", "file_batches", "open_zstd", "pa", "pq", "rows", "stream_batches"]

BATCH_ROWS = 256
_BATCH_BYTES = 4 * limits.MIB


def open_zstd(stream: IO[bytes]) -> io.BufferedReader:
    return io.BufferedReader(pa.CompressedInputStream(stream, "zstd"))


def file_batches(stream: IO[bytes]) -> Iterator[tuple[Any, float]]:
    """Each batch of an Arrow or Feather file, with the share of its batches that have been read."""
    file = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(use_threads=False))
    for index in range(file.num_record_batches):
        yield file.get_batch(index), (index + 1) / file.num_record_batches


def stream_batches(stream: IO[bytes]) -> Iterator[tuple[Any, None]]:
    """Each batch of an Arrow stream, as `datasets` saves them. Its length is not known beforehand."""
    for batch in pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False)):
        yield batch, None


def batch_size(count: int, size: int) -> int:
    """How many rows to turn into Python objects at once, out of `count` that take `size` bytes."""
    return min(max(_BATCH_BYTES * count // max(size, 1), 1), BATCH_ROWS)


def rows(
    file: str, kind: Format, batches: Iterable[tuple[Any, float | None]]
) -> Iterator[tuple[InputRow, float | None]]:
    """The rows of the batches, each with its batch's share of the file."""
    number = 0
    try:
        for batch, share in batches:
            batch.validate()
            size = batch.nbytes // max(batch.num_rows, 1)
            for value in _values(batch):
                number += 1
                if isinstance(value, Exception):
                    yield InputRow(file, f"row {number}", error=f"a value cannot be read: {value}"), share
                else:
                    yield InputRow(file, f"row {number}", value, size=size, format=kind), share
    except MemoryError:  # pyarrow's is also an ArrowException
        raise
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput(f"{file} is damaged or cut short: {error}") from None


def _values(batch: Any) -> Iterator[dict[str, Any] | Exception]:
    """Each row of the batch, or why it cannot be read: text that is not UTF-8, or a date that Python cannot hold."""
    step = batch_size(batch.num_rows, batch.nbytes)
    for start in range(0, batch.num_rows, step):
        part = batch.slice(start, step)
        try:
            yield from part.to_pylist()
        except (ValueError, OverflowError):
            yield from (_value(part.slice(index, 1)) for index in range(part.num_rows))


def _value(one_row: Any) -> dict[str, Any] | Exception:
    try:
        return dict(one_row.to_pylist()[0])
    except (ValueError, OverflowError) as error:
        return error
