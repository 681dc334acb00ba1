"""Rows from JSON text: one to a line, or the items of an array, whatever the file is called."""

from __future__ import annotations

import codecs
import io
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.tables import experience
from rewardq.tables.json_size import require_few_containers
from rewardq.tables.rows import InputRow

ROW_BYTES = limits.CHECK_BYTES + 128 * limits.MIB
"""The longest line of JSONL: the largest check, with room for its completions."""
DOCUMENT_BYTES = 1024 * limits.MIB
"""The largest JSON file that is not JSONL. It is parsed all at once."""

_PIECE = limits.MIB
_TOO_DEEP = f"the JSON is nested past the limit of {limits.NESTING} levels"
_BLANK = b" \t\n\x1a"  # DOS tools end a file with Ctrl-Z
_GAP = re.compile(r"[ \t\n\x1a\ufeff]*")
_DECODER = json.JSONDecoder()

_Line = tuple[int, bytes]


def read(file: str, stream: IO[bytes], encoding: str) -> Iterator[InputRow]:
    lines = _lines(file, stream, encoding)
    start = list(islice(lines, 1))
    if start and (start[0][1].startswith(b"[") or start[0][1] == b"{"):
        start += islice(lines, 1)
        if _opens_document(*(line for _, line in start)):
            return _document(file, chain(start, lines))
    return (_line_row(file, number, line) for number, line in chain(start, lines))


def _lines(file: str, stream: IO[bytes], encoding: str) -> Iterator[_Line]:
    """The lines that are not blank, stripped, as UTF-8."""
    # Latin-1 hands UTF-8 over byte for byte, so that a bad byte spoils only its own line.
    read_as, written_as = ("latin-1", "latin-1") if encoding.startswith("utf-8") else (encoding, "utf-8")
    text = io.TextIOWrapper(stream, read_as, errors="surrogatepass")
    pieces = iter(lambda: text.readline(_PIECE).encode(written_as, "surrogatepass"), b"")
    in_log = False
    for number, line in enumerate(pieces, 1):
        in_log = in_log or line.startswith(experience.LINE_START)
        if not line.endswith(b"\n"):
            limit = DOCUMENT_BYTES if _stripped(line).startswith(b"[") else ROW_BYTES
            line = _joined(chain([line], _rest_of_line(pieces)), limit, f"{file}, line {number}")
            if in_log and not line.endswith(b"\n") and experience.is_torn(line):
                return  # its writer was killed, or is still at work
        if line := _stripped(line):
            yield number, line


def _rest_of_line(pieces: Iterator[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        yield piece
        if piece.endswith(b"\n"):
            return


def _stripped(line: bytes) -> bytes:
    # Files joined by `cat` have a byte order mark each.
    return line.removeprefix(codecs.BOM_UTF8).strip(_BLANK)


def _joined(pieces: Iterable[bytes], limit: int, where: str) -> bytes:
    """Join the pieces of a JSON text. A long one waits on disk until it is known to be within the limits."""
    with tempfile.SpooledTemporaryFile(32 * _PIECE) as spool:
        size = 0
        for piece in pieces:
            if (size := size + len(piece)) > limit:
                raise InvalidInput(
                    f"{where}: the JSON is past the limit of {limit // limits.MIB:,} MiB; use JSONL, with smaller rows"
                )
            spool.write(piece)
        spool.seek(0)
        require_few_containers(iter(lambda: spool.read(_PIECE), b""), size, f"{where}: the JSON")
        spool.seek(0)
        return spool.read()


def _opens_document(first: bytes, second: bytes = b"") -> bool:
    """Whether the file is one JSON document. If not, it is JSONL whose first line is malformed."""
    if not second:
        return True
    return not first.endswith(b"]") and (first.endswith((b"[", b",")) or not second.startswith(b"{"))


def _line_row(file: str, number: int, line: bytes) -> InputRow:
    place = f"line {number}"
    try:
        value = _DECODER.decode(_decoded(line))
    except (ValueError, RecursionError) as error:
        return InputRow(file, place, error=_fault(error))
    return _row(file, place, value, line)


def _document(file: str, lines: Iterator[_Line]) -> Iterator[InputRow]:
    """An array, or values one after another as `jq` prints them. No row is given until all of it has parsed."""
    whole = _joined(_with_line_breaks(lines), DOCUMENT_BYTES, file)
    items: list[Any] = []
    try:
        text, end = _decoded(whole), 0
        while (start := _GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = _DECODER.raw_decode(text, start)
            items += value if isinstance(value, list) else [value]
    except UnicodeDecodeError as error:
        number = whole.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{file}, line {number}: {_fault(error)}") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{file}, line {error.lineno}: {_fault(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{file}: {_fault(error)}") from None
    return (_row(file, f"item {number}", item) for number, item in enumerate(items, 1))


def _with_line_breaks(lines: Iterator[_Line]) -> Iterator[bytes]:
    """The lines, each after as many line breaks as keep its number."""
    last = 1
    for number, line in lines:
        yield b"\n" * (number - last) + line
        last = number


def _decoded(text: bytes) -> str:
    # ReVID writes a lone surrogate as its three bytes.
    return text.decode(errors="surrogatepass")


def _row(file: str, place: str, value: Any, line: bytes = b"") -> InputRow:
    if not isinstance(value, dict):
        return InputRow(file, place, value, f"a row must be a JSON object, not {json.dumps(value):.40}")
    error = _TOO_DEEP if _too_deep(value) else None
    return InputRow(file, place, value, error, len(line), format="jsonl" if line else "json", text=line)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        inside = chain.from_iterable(outer.values() if type(outer) is dict else outer for outer in level)
        if not (level := [inner for inner in inside if type(inner) in (dict, list)]):
            return False
    return True


def _fault(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return f"byte 0x{error.object[error.start]:02x} is not UTF-8; save the file as UTF-8"
    if isinstance(error, json.JSONDecodeError):
        near = error.doc[error.pos : error.pos + 20]
        return f"not JSON: {error.msg.removesuffix(' at')} at {repr(near) if near else 'the end'}"
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    return f"a number is past the limit of {sys.get_int_max_str_digits():,} digits"
