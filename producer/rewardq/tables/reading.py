"""The rows of the input files. What a file holds is told from its first bytes, never from its name."""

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

from rewardq.errors import InvalidInput
from rewardq.tables import json_rows
from rewardq.tables.rows import InputRow

PIPE = "-"

_HEAD_BYTES = 8
_PARQUET = b"PAR1"
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_FOREIGN = {
    b"\x28\xb5\x2f\xfd": "compressed with zstd: pipe it in with `zstdcat FILE | rewardq ... -`",
    b"PK\x03\x04": "a zip archive or a spreadsheet: unpack it, or save it as JSONL",
    b"ARROW1": "an Arrow file: save it as Parquet",
    b"\xff\xff\xff\xff": "an Arrow stream: save it as Parquet",
    b"version ": "a Git LFS pointer: run `git lfs pull`",
}


class Inputs:
    """Several files, read as one. A file that is missing is refused before any is read."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        self._stats = [_stat(path) for path in paths]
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
                yield row
            before += found.st_size
        self._finished = True
        if not self._count:
            raise InvalidInput(f"there are no rows in {', '.join(map(_name, self.paths))}")

    def include(self, path: str) -> bool:
        """Whether `path` is one of these files, under any name."""
        return Path(path).is_file() and any(os.path.samestat(Path(path).stat(), found) for found in self._stats)

    def expected_rows(self) -> int | None:
        """Exact once all are read; until then an estimate, and for a pipe None."""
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
                if not head.startswith(_PARQUET):
                    for row in json_rows.read(name, stream, json.detect_encoding(head)):
                        yield row, file.tell() / found.st_size if regular and found.st_size else 0.0
                    return
                from rewardq.tables import parquet

                seekable: IO[bytes] = file  # Parquet is read from its end
                if decompress or not regular:
                    seekable = stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(stream, seekable)
                reader = parquet.Reader(name, seekable)
                for number, row in enumerate(reader, 1):
                    yield row, number / reader.count
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, UnicodeError) as error:
            raise InvalidInput(f"{name} is damaged or cut short: {error}") from None
        except OSError as error:
            raise InvalidInput(f"cannot read {name}: {error.strerror or error}") from None


def _name(path: str) -> str:
    return "standard input" if path == PIPE else path


def _stat(path: str) -> os.stat_result:
    try:
        found = os.fstat(0) if path == PIPE else Path(path).stat()
    except OSError as error:
        raise InvalidInput(f"cannot read {_name(path)}: {error.strerror}") from None
    if stat.S_ISDIR(found.st_mode):
        raise InvalidInput(f"{path} is a folder: name the files in it, as in {Path(path, '*.jsonl')}")
    return found


def _starting(head: bytes, table: dict[bytes, Any]) -> Any:
    return next((value for magic, value in table.items() if head.startswith(magic)), None)


def _peek(stream: io.BufferedIOBase) -> tuple[bytes, IO[bytes]]:
    """The first bytes, and the stream from its start. A pipe cannot seek, and its own `peek` may give one byte."""
    head = stream.read(_HEAD_BYTES)
    return head, cast(IO[bytes], io.BufferedReader(_Rewound(head, stream)))


class _Rewound(io.RawIOBase):
    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto1(buffer)
