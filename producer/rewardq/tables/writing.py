"""Write rows in the format that the output's name asks for."""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import PurePath
from typing import IO, Any, cast

from rewardq.errors import InvalidInput
from rewardq.tables.replacing import is_stdout, replacing
from rewardq.tables.rows import Format

Write = Callable[[Any], object]

FORMATS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow_stream",
    ".feather": "arrow",
}
NEVER_WRITTEN = {".xlsx", ".zst", ".zip", ".bz2", ".xz"}
# JSON allows these raw, but a terminal obeys them, an editor breaks a line at them, or UTF-8 cannot encode them.
_UNSAFE = re.compile(r"[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def format_of(out: str) -> Format:
    found = FORMATS.get(suffix_of(out), "jsonl")
    if suffix_of(out) in NEVER_WRITTEN or found not in ("jsonl", "json", "parquet"):
        raise InvalidInput(f"cannot write {out}: name it .jsonl, .json or .parquet, with .gz or without")
    return found


@contextmanager
def writing(out: str, schema: Any = None) -> Iterator[Write]:
    """A function that writes one row. `schema` is for Parquet rows other than `rewardq score`'s records."""
    if format_of(out) != "parquet":
        with writing_any(out) as write:
            yield write
        return
    from rewardq.tables import parquet

    with output(out) as stream, closing(parquet.Writer(stream, schema)) as writer:
        yield writer.write


@contextmanager
def writing_any(out: str, like: Sequence[str] = ()) -> Iterator[Write]:
    """The same for rows with any columns. In Parquet they keep the types that they have in the files `like`."""
    kind = format_of(out)
    with output(out) as stream, row_writer(stream, kind, like, flush=is_stdout(out)) as write:
        yield write


@contextmanager
def output(out: str) -> Iterator[IO[bytes]]:
    with replacing(out) as stream, ExitStack() as stack:
        if out.lower().endswith(".gz"):
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0)))
        yield stream


@contextmanager
def row_writer(stream: IO[bytes], kind: Format, like: Sequence[str], *, flush: bool) -> Iterator[Write]:
    if kind == "jsonl":
        yield partial(_write_line, stream, flush=flush)
    elif kind == "json":
        with closing(_Array(stream)) as array:
            yield array.write
    else:
        from rewardq.tables.any_columns import any_columns

        with any_columns(stream, kind, like) as write:
            yield write


def _write_line(stream: IO[bytes], row: Any, *, flush: bool) -> None:
    stream.write(_json(row) + b"\n")
    if flush:
        stream.flush()


class _Array:
    """Writes a JSON array, laid out as `json.dump(rows, indent=2)` would, which is how ReVID writes."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._separator = b"\n  "
        stream.write(b"[")

    def write(self, row: Any) -> None:
        self._stream.write(self._separator + _json(row, indent=2).replace(b"\n", b"\n  "))
        self._separator = b",\n  "

    def close(self) -> None:
        self._stream.write(b"\n]\n")


def _json(row: Any, indent: int | None = None) -> bytes:
    text = json.dumps(row, ensure_ascii=False, indent=indent, default=str)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
