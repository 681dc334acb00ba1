"""The rows of the input files. What a file holds is told from its first bytes, not from its name."""

from __future__ import annotations

import bz2
import gzip
import io
import json
import lzma
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from msgspec.structs import replace

from rewardq.errors import InvalidInput
from rewardq.tables import csv_rows, json_rows
from rewardq.tables.folders import shards_in
from rewardq.tables.rows import ARROW_FILE, ARROW_STREAM, PARQUET, PIPE, InputRow

_HEAD_BYTES = 8
_HEADER_BYTES = 1 << 16
_DELIMITERS = "\t,;"


def _open_zstd(stream: IO[bytes]) -> io.BufferedIOBase:
    from rewardq.tables import arrow

    return arrow.open_zstd(stream)


_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    b"\x50\x2a\x4d\x18": _open_zstd,  # pzstd starts with a frame that is to be skipped
}
_FOREIGN = {
    b"PK\x03\x04": "a zip archive or a spreadsheet: unpack it, or save it as JSONL or CSV",
    b"version ": "a Git LFS pointer: run `git lfs pull`",
}


class Inputs:
    """Several files and folders of shards, read as one. A file that is missing is refused before any is read."""

    def __init__(self, paths: Sequence[str], *, keep_text: bool = False) -> None:
        self._keep_text = keep_text
        self.paths = [file for path in paths for file in _files(path)]
        self._stats = [_stat(path) for path in self.paths]
        self.piped = not all(stat.S_ISREG(found.st_mode) for found in self._stats)
        self._count = 0
        self._bytes_read = 0.0
        self._finished = False

    def __iter__(self) -> Iterator[InputRow]:
        before = 0
        for path, found in zip(self.paths, self._stats, strict=True):
            for row, share in self._read(path, found):
                self._count += 1
                self._bytes_read = before + share * found.st_size
                yield row if self._keep_text or not row.text else replace(row, text=b"")
            before += found.st_size
        self._finished = True
        if not self._count:
            raise InvalidInput(f"there are no rows in {', '.join(map(_name, self.paths)):.200}")

    def include(self, path: str) -> bool:
        """Whether `path` is one of these files, under any name."""
        return Path(path).is_file() and any(os.path.samestat(Path(path).stat(), found) for found in self._stats)

    def expected_rows(self) -> int | None:
        """The number of rows: exact once all are read, an estimate until then, and None for a pipe."""
        if self._finished:
            return self._count
        if self.piped or not self._bytes_read:
            return None
        return round(self._count * sum(found.st_size for found in self._stats) / self._bytes_read)

    def _read(self, path: str, found: os.stat_result) -> Iterator[tuple[InputRow, float]]:
        """Each row, with the share of the file that has been read."""
        name, regular = _name(path), stat.S_ISREG(found.st_mode)
        try:
            with ExitStack() as stack:
                file = stack.enter_context(open(0 if path == PIPE else path, "rb", closefd=path != PIPE))
                head, stream = _peek(file)
                if decompress := _starting(head, _COMPRESSED):
                    head, stream = _peek(decompress(stream))
                if advice := _starting(head, _FOREIGN):
                    raise InvalidInput(f"{name} is {advice}")
                if head.startswith((PARQUET, ARROW_FILE)):  # these are read from their end
                    stream = _copy(stream, stack) if decompress or not regular else file
                for row, share in _rows(name, head, stream):
                    if share is None:
                        share = file.tell() / found.st_size if regular and found.st_size else 0.0
                    yield row, share
        except MemoryError:
            raise InvalidInput(f"{name} has a row that needs more memory than this process may use") from None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, UnicodeError) as error:
            raise InvalidInput(f"{name} is damaged or cut short: {error}") from None
        except OSError as error:
            raise InvalidInput(f"cannot read {name}: {error.strerror or error}") from None


def _rows(name: str, head: bytes, stream: IO[bytes]) -> Iterator[tuple[InputRow, float | None]]:
    """Each row, with the share of the file that has been read if the stream's position does not tell it."""
    if head.startswith((PARQUET, ARROW_FILE, ARROW_STREAM)):
        from rewardq.tables import arrow, parquet

        readers = {
            PARQUET: ("parquet", parquet.batches),
            ARROW_FILE: ("arrow", arrow.file_batches),
            ARROW_STREAM: ("arrow_stream", arrow.stream_batches),
        }
        kind, batches = _starting(head, readers)
        return arrow.rows(name, kind, batches(stream))
    return ((row, None) for row in _text_rows(name, head, stream))


def _text_rows(name: str, head: bytes, stream: IO[bytes]) -> Iterator[InputRow]:
    """The text is CSV if its first line has a delimiter, and neither that line nor the next starts as JSON."""
    encoding = json.detect_encoding(head)
    if not head.decode(encoding, "ignore").lstrip().startswith(("{", "[")):  # JSONL in a pipe is not kept waiting
        head, stream = _peek(cast(io.BufferedIOBase, stream), _HEADER_BYTES)
        first, second, *_ = [*filter(str.strip, head.decode(encoding, "replace").splitlines()), "", ""]
        delimiter = max(_DELIMITERS, key=first.count)
        is_json = first.lstrip().startswith(("{", "[")) or second.lstrip().startswith('{"')
        if not is_json and (delimiter in first or name.lower().endswith((".csv", ".tsv"))):
            return csv_rows.read(name, stream, encoding, first, delimiter)
    return json_rows.read(name, stream, encoding)


def _copy(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _files(path: str) -> list[str]:
    if path == PIPE or not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises for a forbidden path)
        return [path]
    if shards := shards_in(Path(path)):
        return list(map(str, shards))
    raise InvalidInput(f"the folder {path} has no JSON, Parquet, Arrow or CSV file")


def _name(path: str) -> str:
    return "standard input" if path == PIPE else path


def _stat(path: str) -> os.stat_result:
    try:
        return os.fstat(0) if path == PIPE else Path(path).stat()
    except OSError as error:
        raise InvalidInput(f"cannot read {_name(path)}: {error.strerror}") from None


def _starting(head: bytes, table: dict[bytes, Any]) -> Any:
    return next((value for magic, value in table.items() if head.startswith(magic)), None)


def _peek(stream: io.BufferedIOBase, size: int = _HEAD_BYTES) -> tuple[bytes, IO[bytes]]:
    """The first bytes, and the stream from its start. A pipe cannot seek, and its own `peek` may give one byte."""
    head = stream.read(size)
    return head, cast(IO[bytes], io.BufferedReader(_Rewound(head, stream)))


class _Rewound(io.RawIOBase):
    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # `readinto1` would wait for more of a pipe even when it has some bytes to give.
        data = self._head.read(len(buffer)) or self._rest.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)
