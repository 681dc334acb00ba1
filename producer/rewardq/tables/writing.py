"""Write rows in the format that the output's name asks for."""

from __future__ import annotations

import gzip
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import PurePath
from typing import IO, Any, Literal, cast

from rewardq.errors import InvalidInput
from rewardq.tables.replacing import is_stdout, replacing

Format = Literal["jsonl", "json", "parquet"]

_FORMATS: dict[str, Format] = {".json": "json", ".parquet": "parquet", ".pq": "parquet"}
_MISLEADING = {".csv", ".tsv", ".xlsx", ".arrow", ".zst", ".zip", ".bz2", ".xz"}


def format_of(out: str) -> Format:
    suffix = PurePath(out.lower().removesuffix(".gz")).suffix
    if suffix in _MISLEADING:
        raise InvalidInput(f"cannot write {out}: name it .jsonl, .json or .parquet, with .gz or without")
    return _FORMATS.get(suffix, "jsonl")


@contextmanager
def writing(out: str, schema: Any = None) -> Iterator[Callable[[Any], object]]:
    """A function that writes one row. `schema` is for Parquet rows other than `rewardq score`'s records."""
    kind = format_of(out)
    with replacing(out) as stream, ExitStack() as stack:
        if out.lower().endswith(".gz"):
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0)))
        if kind == "parquet":
            from rewardq.tables import parquet

            yield stack.enter_context(closing(parquet.Writer(stream, schema))).write
        elif kind == "json":
            yield stack.enter_context(closing(_Array(stream))).write
        else:
            yield partial(_write_line, stream, flush=is_stdout(out))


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
    if not text.isascii():
        # JSON allows these three raw, but `str.splitlines` and some editors break a line at them.
        text = text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    # Only a lone surrogate fails to encode, and its backslash form is JSON's own escape for it.
    return text.encode(errors="backslashreplace")
