"""Open the base64(zlib(pickle(...))) wrapping of LiveCodeBench and Dolci, running nothing and within a size limit."""

from __future__ import annotations

import base64
import pickle
import pickletools
import re
import zlib
from typing import Any

from rewardq import limits
from rewardq.errors import InvalidInput

_ZLIB_IN_BASE64 = re.compile(r"\s*e[AFJN][A-Za-z0-9+/]{14}")
# These operations build only text, numbers, lists and dicts. None of them imports or calls anything.
_PUTS = {"PUT", "BINPUT", "LONG_BINPUT"}
_PLAIN_DATA = _PUTS | {
    *("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"),
    *("NONE", "NEWTRUE", "NEWFALSE", "BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT"),
    *("EMPTY_LIST", "LIST", "APPEND", "APPENDS", "EMPTY_DICT", "DICT", "SETITEM", "SETITEMS"),
    *("PROTO", "FRAME", "MARK", "STOP", "MEMOIZE", "GET", "BINGET", "LONG_BINGET"),
}
_MOST_VALUES = 1_000_000


def is_wrapped(value: Any) -> bool:
    return isinstance(value, str) and _ZLIB_IN_BASE64.match(value) is not None


def unwrap(value: Any, name: str) -> Any:
    """The tests, or their JSON text, inside a wrapped value. Any other value is returned as it is."""
    if not is_wrapped(value):
        return value
    inflater = zlib.decompressobj()
    try:
        pickled = inflater.decompress(base64.b64decode(value), limits.CHECK_BYTES)
    except (ValueError, zlib.error) as error:
        raise InvalidInput(f"`{name}` is neither JSON nor compressed tests: {error}") from None
    if len(pickled) >= limits.CHECK_BYTES:
        raise _too_large(name)
    if not inflater.eof:
        raise InvalidInput(f"`{name}` is cut short")
    tests = _load(pickled, name)
    _require_bounded(tests, name)
    # SandboxFusion pickles an object that has the tests as one of its fields.
    return tests.get("input_output", tests) if isinstance(tests, dict) else tests


def _load(pickled: bytes, name: str) -> Any:
    """Load a pickle, once every operation in it is known to build plain data."""
    try:
        for count, (operation, argument, _) in enumerate(pickletools.genops(pickled)):
            if operation.name not in _PLAIN_DATA:
                raise ValueError(f"it has the operation {operation.name}")
            # The loader would allocate a table as long as the highest index.
            if count > _MOST_VALUES or (operation.name in _PUTS and int(argument or 0) > count):
                raise ValueError("it has too many values")
        return pickle.loads(pickled)
    except (
        pickle.UnpicklingError,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        EOFError,
        OverflowError,
    ) as error:
        raise InvalidInput(f"`{name}` must be a pickle of text, numbers, lists and dicts: {error}") from None
    except MemoryError:
        raise _too_large(name) from None


def _require_bounded(value: Any, name: str) -> None:
    """A small pickle can refer to one value many times, or to itself, and so stand for endless tests."""
    waiting, values, size = [value], 1, 0
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, list | dict):
            inside = [*item, *item.values()] if isinstance(item, dict) else item
            values += len(inside)
            waiting += inside
        if size > limits.CHECK_BYTES or values > _MOST_VALUES:
            raise _too_large(name)


def _too_large(name: str) -> InvalidInput:
    return InvalidInput(
        f"`{name}` unpacks to more than the limit of {limits.CHECK_BYTES // limits.MIB} MiB or {_MOST_VALUES:,} values"
    )
