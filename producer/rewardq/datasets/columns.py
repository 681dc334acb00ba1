"""Read a row's columns in the forms that tables and JSON files give them."""

from __future__ import annotations

import ast
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rewardq import limits, wire
from rewardq.errors import InvalidInput
from rewardq.tables.json_size import require_few_containers

Row = Mapping[str, Any]

_DIGITS_AT_ONCE = 4000  # Python refuses to read more than 4,300 in one piece
_MOST_DIGITS = 1_000_000
_LONGEST_LITERAL = 16 * limits.MIB
_PYTHON_LITERAL = re.compile(r"""\s*[\[{][\[{\s]*['"]""")
_STRING = re.compile(r"""'[^'\\]*(?:\\.[^'\\]*)*(?:'|\Z)|"[^"\\]*(?:\\.[^"\\]*)*(?:"|\Z)""", re.DOTALL)
_CHAT = re.compile(r"""[\[\s]{1,16}\{\s*["'](?:role|content)["']""")
_TWO_STRINGS = re.compile(r"S\s+S")
_LONG_INTEGER = re.compile(rf"(?<!\d)\d{{{_DIGITS_AT_ONCE}}}")


def is_null(value: Any) -> bool:
    # pandas pads a missing value with NaN.
    return value is None or (isinstance(value, float) and math.isnan(value))


def present(row: Row) -> dict[str, Any]:
    """The row without its null columns."""
    return {column: value for column, value in row.items() if not is_null(value)}


def listed(row: Row) -> str:
    """The row's column names, for a message."""
    return f"{', '.join(map(str, row)) or 'none':.200}"


def look_up(value: Any, path: str) -> Any:
    """The value of a column or of a dotted path into one, or None. The path may lead through lists and JSON text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(InvalidInput):
            value = structured(value, path)
    if isinstance(value := plain(value), list):
        return [look_up(item, path) for item in value]
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return None if is_null(value[path]) else value[path]
    column, _, rest = path.partition(".")
    return look_up(value.get(column), rest) if rest else None


def plain(value: Any) -> Any:
    """A Python value in place of the numpy array or scalar that pandas gives."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_chat_as_text(value: str) -> bool:
    """Whether `value` is chat messages, or lists of them, written as JSON or as Python prints them."""
    return _CHAT.match(value) is not None


def text(row: Row, column: str, default: str | None = None) -> str:
    value = row.get(column, default)
    if not isinstance(value, str):
        raise InvalidInput(f"`{column}` must be text, not {type_name(value)}")
    return value


def texts(row: Row, column: str) -> list[str]:
    """A list of strings, which is empty for a column that is missing or blank."""
    value = structured(row.get(column, ""), column)
    if value is None:
        return []
    if not isinstance(value, (list, tuple)) or not all(isinstance(item, str) for item in value):
        raise InvalidInput(f"`{column}` must be a list of strings")
    return list(value)


def mapping(value: Any, name: str) -> Row:
    """An object, without the nulls that a table pads it with."""
    value = structured(value, name)
    if not isinstance(value, Mapping):
        raise InvalidInput(f"`{name}` must be an object, not {type_name(value)}")
    return present(value)


def structured(value: Any, name: str) -> Any:
    """A list or object, given as itself, as an array, as JSON text, or as Python prints it. None for blank text."""
    if not isinstance(value, str):
        return plain(value)
    if not value or value.isspace():
        return None
    try:
        return from_json(value, name)
    except InvalidInput as error:
        if len(value) > _LONGEST_LITERAL or not _PYTHON_LITERAL.match(value):
            raise
        if _TWO_STRINGS.search(_STRING.sub("S", value)):  # Python would join them into one
            raise InvalidInput(f"`{name}` is a list as numpy prints it, with no commas; save it as JSON") from None
        try:
            return ast.literal_eval(value.strip())
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise error from None


def from_json(source: str, name: str) -> Any:
    if len(source) > limits.CHECK_BYTES:
        raise InvalidInput(f"`{name}` is larger than the limit of {limits.CHECK_BYTES // limits.MIB} MiB")
    chunks = (wire.encode_text(source[at : at + limits.MIB]) for at in range(0, len(source), limits.MIB))
    require_few_containers(chunks, len(source), f"`{name}`")
    try:
        try:
            return json.loads(source.removeprefix("\ufeff"))
        except ValueError:
            if not _LONG_INTEGER.search(source):
                raise
            return json.loads(source, parse_int=_long_integer)
    except RecursionError:
        raise InvalidInput(f"`{name}` is nested more than {limits.NESTING} levels deep") from None
    except ValueError as error:
        raise InvalidInput(f"`{name}` is not JSON: {error}") from None


def stream(value: Any, name: str) -> str:
    """A test's input or output, given as text or as a list of lines, without Windows line ends."""
    if isinstance(value := plain(value), (list, tuple)):
        value = "\n".join(" ".join(map(str, line)) if isinstance(line, (list, tuple)) else str(line) for line in value)
    elif isinstance(value, (int, float)):
        value = str(value)
    if not isinstance(value, str):
        raise InvalidInput(f"`{name}` must be text or a list of lines, not {type_name(value)}")
    return value.replace("\r\n", "\n")


def type_name(value: Any) -> str:
    return "nothing" if value is None else type(value).__name__


def _long_integer(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise ValueError(f"an integer has more than {_MOST_DIGITS:,} digits")
    if len(digits) <= _DIGITS_AT_ONCE:
        return int(digits)
    half = len(digits) // 2
    low = _long_integer(digits[-half:])
    return int(_long_integer(digits[:-half]) * 10**half + (-low if digits[0] == "-" else low))
