"""Open LiveCodeBench's base64(zlib(pickle(...))) wrapping, running nothing and within a size limit."""

from __future__ import annotations

import base64
import pickletools
import re
import zlib
from typing import Any

from rewardq import limits
from rewardq.errors import InvalidInput

_ZLIB_IN_BASE64 = re.compile(r"\s*e[A-Za-z0-9+/]{7}")
_STRINGS = frozenset(("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"))
_STRUCTURE = frozenset(
    ("PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT", "STOP", "MARK", "EMPTY_DICT", "DICT", "SETITEM")
) | {"SETITEMS"}
_MOST_OPERATIONS = 100


def is_wrapped(value: Any) -> bool:
    return isinstance(value, str) and _ZLIB_IN_BASE64.match(value) is not None


def unwrap(value: Any, name: str) -> Any:
    """The JSON text inside a wrapped value. Any other value is given back as it is."""
    if not is_wrapped(value):
        return value
    inflater = zlib.decompressobj()
    try:
        pickled = inflater.decompress(base64.b64decode(value), limits.CHECK_BYTES)
    except (ValueError, zlib.error) as error:
        raise InvalidInput(f"`{name}` is neither JSON nor compressed tests: {error}") from None
    if len(pickled) >= limits.CHECK_BYTES:
        raise InvalidInput(f"`{name}` unpacks to more than the limit of {limits.CHECK_BYTES // limits.MIB} MiB")
    if not inflater.eof:
        raise InvalidInput(f"`{name}` is cut short")
    return _only_string(pickled, name)


def _only_string(pickled: bytes, name: str) -> str:
    """The pickle is read as a list of operations and never loaded: even one with no globals can exhaust memory."""
    strings = []
    try:
        for count, (operation, argument, _) in enumerate(pickletools.genops(pickled)):
            if operation.name in _STRINGS:
                strings.append(str(argument))
            elif operation.name not in _STRUCTURE or count > _MOST_OPERATIONS:
                raise ValueError(f"it has the operation {operation.name}")
    except (ValueError, OverflowError, MemoryError) as error:
        raise InvalidInput(f"`{name}` must be a pickle of one string: {error}") from None
    if len(strings) == 1:
        return strings[0]
    # SandboxFusion pickles an object of strings.
    fields = dict(zip(strings[::2], strings[1::2], strict=False))
    if "input_output" not in fields:
        raise InvalidInput(f"`{name}` must be a pickle of one string")
    return fields["input_output"]
