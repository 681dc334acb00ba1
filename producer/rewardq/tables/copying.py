"""Write some of the input's rows unchanged, in the input's format unless the output's name asks for another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO, Any

from rewardq.errors import InvalidInput
from rewardq.tables.replacing import is_stdout
from rewardq.tables.rows import Format, InputRow
from rewardq.tables.writing import FORMATS, NEVER_WRITTEN, Write, output, row_writer, suffix_of

_TEXT_FORMATS = ("jsonl", "json", "csv")


@contextmanager
def copying(out: str, paths: Sequence[str], columns: Callable[[InputRow], Any]) -> Iterator[Copier]:
    """`paths` are the input files, and `columns` gives a row's values for another format than its own."""
    if suffix_of(out) in NEVER_WRITTEN:
        raise InvalidInput(f"cannot write {out}: name it {', '.join(FORMATS)}, with .gz or without")
    with output(out) as stream, ExitStack() as stack:
        yield Copier(out, paths, columns, stream, stack)


class Copier:
    """A line of JSONL or CSV is copied byte for byte, and Parquet and Arrow keep their schema."""

    def __init__(
        self, out: str, paths: Sequence[str], columns: Callable[[InputRow], Any], stream: IO[bytes], stack: ExitStack
    ) -> None:
        self._out, self._paths, self._columns, self._stream, self._stack = out, paths, columns, stream, stack
        self._kind: Format | None = None
        self._header: tuple[object, ...] = ()
        self._write: Write | None = None
        self._is_terminal = stream.isatty()  # it gets JSONL, in which what it would obey is escaped

    def expect(self, row: InputRow) -> None:
        """Call this for each row that is read, written or not. The first decides the format."""
        header = (row.header, row.csv.delimiter) if row.csv else ()
        if self._kind is None:
            self._kind, self._header = self._format_for(row), header
            if self._kind != "csv":
                self._write = self._writer(self._kind)
            elif row.csv:
                self._stream.write(row.csv.header_text)
        if self._kind == "csv" and not (header and header == self._header):
            raise InvalidInput(f"{row.where}: only CSV files with one header are copied to CSV; write .jsonl")

    def write(self, row: InputRow) -> None:
        if self._write and (row.format != self._kind or not row.text or self._is_terminal):
            self._write(self._columns(row))
        else:
            self._stream.write(row.text + b"\n" * (not row.text.endswith((b"\n", b"\r"))))
            if is_stdout(self._out):
                self._stream.flush()

    def _format_for(self, first: InputRow) -> Format:
        if self._is_terminal or (is_stdout(self._out) and first.format not in _TEXT_FORMATS):
            return "jsonl"
        suffix = suffix_of(self._out)
        return first.format if suffix == suffix_of(first.file) else FORMATS.get(suffix, first.format)

    def _writer(self, kind: Format) -> Write:
        if kind not in _TEXT_FORMATS:
            from rewardq.tables import parquet

            with suppress(InvalidInput):  # the inputs are of other formats, or their columns differ
                writer = parquet.Writer(self._stream, parquet.common_schema(self._paths), kind)
                return self._stack.enter_context(closing(writer)).write
        return self._stack.enter_context(row_writer(self._stream, kind, (), flush=is_stdout(self._out)))
