"""The types that cross between tests and solution by value, each as a list of simpler parts.

Parts come from the other side, so `build` and `refill` may be given anything; they may raise, but run no foreign code.
"""

from __future__ import annotations

import builtins
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from functools import reduce
from itertools import chain
from operator import or_
from typing import Any, NamedTuple

from workers.code.python.confined.bridge.frames import (
    build_timestamp,
    pack_array,
    pack_dtype,
    pack_frame,
    pack_index,
    pack_series,
    pack_timestamp,
    refill_frame,
    refill_series,
    unpack_array,
    unpack_index,
)

_types: dict[tuple[str, str], Any] = {}


class Kind(NamedTuple):
    module: str
    name: str
    parts: Callable[[Any], list[Any]]
    build: Callable[..., Any]
    """Called with the class, then the parts; or, for a mutable kind, the class and then what `head` gave."""
    refill: Callable[[Any, list[Any]], object] | None = None
    """Replaces the content of a mutable value."""
    head: Callable[[Any], list[Any]] = lambda _: []
    packed: bool = False
    """Its parts are new objects each time, so a change shows only in their content."""

    @property
    def type(self) -> Any:
        if self.module not in sys.modules:
            __import__(self.module)
        return self.loaded_type

    @property
    def loaded_type(self) -> Any:
        """None until its module is imported. It is remembered, as a test may patch the module later."""
        key = self.module, self.name
        if _types.get(key) is None:
            _types[key] = getattr(sys.modules.get(self.module), self.name, None)
        return _types[key]


def _construct(base: Any) -> Callable[..., Any]:
    """A proxy class of a subclass must be built as its base is: calling it would ask the other side."""
    return lambda cls, *parts: base.__new__(cls, *parts)


def _collection(base: Any) -> Kind:
    return Kind(
        "builtins",
        base.__name__,
        lambda value: list(base.__iter__(value)),
        lambda cls, *parts: base.__new__(cls, parts),
    )


def _container(base: Any, add: Any, head: Callable[[Any], list[Any]] = lambda _: []) -> Kind:
    mapping = issubclass(base, dict)

    def parts(value: Any) -> list[Any]:
        return list(chain.from_iterable(base.items(value)) if mapping else base.__iter__(value))

    def build(cls: Any, *arguments: Any) -> Any:
        value = base.__new__(cls)
        base.__init__(value, *arguments)
        return value

    def refill(value: Any, parts: list[Any]) -> None:
        base.clear(value)
        add(value, zip(parts[::2], parts[1::2], strict=True) if mapping else parts)

    return Kind(base.__module__, base.__name__, parts, build, refill, head)


def _update_in_order(value: Any, pairs: Any) -> None:
    for key, item in pairs:
        OrderedDict.__setitem__(value, key, item)


def _fields(module: str, name: str, *fields: str) -> Kind:
    def build(cls: Any, *parts: Any) -> Any:
        return cls(*parts)

    return Kind(module, name, lambda value: [getattr(value, field) for field in fields], build)


def _text(module: str, name: str) -> Kind:
    return Kind(module, name, lambda value: [str(value)], lambda cls, text: cls(text))


def _view(name: str, build: Callable[[Any], Any]) -> Kind:
    return Kind("_collections_abc", name, list, lambda _, *parts: build(parts))


def _from_bytes(dtype: str, data: bytes) -> Any:
    # frombuffer refuses the object type, whose bytes would be taken for addresses.
    return sys.modules["numpy"].frombuffer(data, dtype)


def _zeros(_: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    # Uninitialised padding would show the other side what was in memory.
    return sys.modules["numpy"].zeros(shape, dtype)


def _array_parts(array: Any) -> list[Any]:
    return list(array.flat) if array.dtype.hasobject else [array.tobytes()]


def _refill_array(array: Any, parts: list[Any]) -> None:
    if array.dtype.hasobject:
        for index, part in enumerate(parts):
            array.flat[index] = part
    elif array.size:
        array[...] = _from_bytes(array.dtype, *parts).reshape(array.shape)


def _array_head(array: Any) -> list[Any]:
    return [array.shape, array.dtype.descr if array.dtype.names else array.dtype.str]


def _replace_slice(value: Any, parts: list[Any]) -> None:
    value[:] = type(value)(value.typecode, parts)


def _datetime_parts(value: Any) -> list[Any]:
    """A time zone that cannot cross, such as one of pytz's, crosses as its offset at that time."""
    *parts, zone = (getattr(value, field) for field in ("year", "month", "day", *_TIME))
    if zone is not None and not kind_of(type(zone)):
        zone = sys.modules["datetime"].timezone(value.utcoffset(), value.tzname() or "")
    return [*parts, zone]


def exception(cls: Any, args: tuple[Any, ...]) -> BaseException:
    """An exception of this class, built without calling any code but Python's own."""
    base: Any = next(base for base in cls.__mro__ if getattr(builtins, base.__name__, None) is base)
    error: BaseException = base.__new__(cls, *args)
    try:
        base.__init__(error, *args)
    except TypeError:  # a subclass's arguments, which its base does not take
        BaseException.__init__(error, *args)
    return error


_TIME = ("hour", "minute", "second", "microsecond", "tzinfo")
KINDS: tuple[Kind, ...] = (
    _container(list, list.extend),
    _container(dict, dict.update),
    _container(set, set.update),
    _container(bytearray, bytearray.extend),
    _container(deque, deque.extend, lambda value: [(), value.maxlen]),
    _container(OrderedDict, _update_in_order),
    _container(Counter, dict.update),
    _container(defaultdict, dict.update, lambda value: [value.default_factory]),
    _collection(tuple),
    _collection(frozenset),
    Kind("builtins", "int", lambda value: [hex(int.__int__(value))], lambda cls, text: int.__new__(cls, text, 16)),
    Kind("builtins", "float", lambda value: [float.__float__(value)], _construct(float)),
    Kind("builtins", "str", lambda value: [str.__str__(value)], _construct(str)),
    Kind("builtins", "bytes", lambda value: [str(value, "latin-1"), "latin-1"], _construct(bytes)),
    Kind("builtins", "complex", lambda value: [value.real, value.imag], _construct(complex)),
    _fields("builtins", "range", "start", "stop", "step"),
    _fields("builtins", "slice", "start", "stop", "step"),
    _fields("types", "NoneType"),
    _fields("types", "EllipsisType"),
    _fields("types", "NotImplementedType"),
    _view("dict_keys", lambda keys: dict.fromkeys(keys).keys()),
    _view("dict_values", lambda values: dict(enumerate(values)).values()),
    _view("dict_items", lambda pairs: dict(pairs).items()),
    _fields("fractions", "Fraction", "numerator", "denominator"),
    Kind("re", "Pattern", lambda value: [value.pattern, value.flags], lambda _, *parts: re.compile(*parts)),
    Kind("types", "UnionType", lambda union: list(union.__args__), lambda _, *parts: reduce(or_, parts)),
    Kind("types", "SimpleNamespace", lambda value: [vars(value)], lambda cls, fields: cls(**fields)),
    _text("decimal", "Decimal"),
    _text("uuid", "UUID"),
    _text("pathlib", "PosixPath"),
    _text("pathlib", "PurePosixPath"),
    _fields("datetime", "date", "year", "month", "day"),
    _fields("datetime", "time", *_TIME),
    Kind("datetime", "datetime", _datetime_parts, lambda cls, *parts: cls(*parts)),
    _fields("zoneinfo", "ZoneInfo", "key"),
    _fields("datetime", "timedelta", "days", "seconds", "microseconds"),
    Kind("datetime", "timezone", lambda zone: list(zone.__getinitargs__()), lambda cls, *parts: cls(*parts)),
    Kind(
        "array", "array", list, lambda cls, code: cls(code), _replace_slice, lambda value: [value.typecode], packed=True
    ),
    Kind("numpy", "ndarray", _array_parts, _zeros, _refill_array, _array_head, packed=True),
    Kind("numpy", "dtype", lambda dtype: [dtype.descr if dtype.names else dtype.str], lambda cls, name: cls(name)),
    Kind("pandas.api.extensions", "ExtensionDtype", pack_dtype, lambda _, *parts: unpack_array(*parts).dtype),
    Kind("pandas", "DataFrame", pack_frame, lambda cls: cls(), refill_frame, packed=True),
    Kind("pandas", "Series", pack_series, lambda cls: cls(dtype=object), refill_series, packed=True),
    Kind("pandas", "Index", lambda index: [*pack_index(index)], lambda _, *parts: unpack_index(*parts)),
    Kind(
        "pandas.api.extensions",
        "ExtensionArray",
        lambda array: [*pack_array(array)],
        lambda _, *parts: unpack_array(*parts),
    ),
    Kind("pandas", "Timestamp", pack_timestamp, build_timestamp),
    Kind("pandas", "Timedelta", lambda span: [span.to_timedelta64()], lambda cls, span: cls(span)),
    Kind("pandas", "Period", lambda span: [span.ordinal, span.freqstr], lambda cls, n, freq: cls(ordinal=n, freq=freq)),
    _fields("pandas", "Interval", "left", "right", "closed"),
    Kind("pandas.api.typing", "NaTType", lambda _: [], lambda _: sys.modules["pandas"].NaT),
    Kind("pandas.api.typing", "NAType", lambda _: [], lambda _: sys.modules["pandas"].NA),
    Kind(
        "numpy", "generic", lambda value: [value.dtype.str, value.tobytes()], lambda _, *parts: _from_bytes(*parts)[0]
    ),
)
_WITH_SUBCLASSES = 15
"""How many of the first kinds can be built as a proxy class. A subclass of any other crosses as its base."""

_found: dict[type, tuple[int, bool] | None] = {}


def kind_of(cls: type) -> tuple[int, bool] | None:
    """The index of the kind that a class crosses as, and whether it has an identity of its own as a subclass."""
    if cls not in _found:
        indexes = {kind.loaded_type: index for index, kind in enumerate(KINDS)}
        base = next((base for base in cls.__mro__ if base in indexes), None)
        if base is None:
            _found[cls] = None
        elif KINDS[-1].loaded_type in cls.__mro__:
            _found[cls] = len(KINDS) - 1, False  # numpy.str_ has `str` ahead of `generic`
        else:
            _found[cls] = indexes[base], base is not cls and indexes[base] < _WITH_SUBCLASSES
    return _found[cls]


def remember_types() -> None:
    """Call this before a module is patched."""
    for kind in KINDS:
        if kind.loaded_type:
            kind_of(kind.loaded_type)


prepare_runner = remember_types
