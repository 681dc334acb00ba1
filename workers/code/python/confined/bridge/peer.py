"""One end of the bridge between a test and a solution. Either may make a request, also while it serves one.

A message is a header and the JSON text of [what, values, changed links, dropped links, printed text].
"""

from __future__ import annotations

import json
import math
import os
import struct
import sys
from _thread import RLock
from collections.abc import Callable
from typing import Any, NoReturn

from workers.code.python.confined.bridge.encoding import Encoding
from workers.code.python.confined.bridge.proxies import SPECIAL

_HEADER = struct.Struct("<4sI")
_MAGIC = b"rq\x00\x01"
_RETURNED, _RAISED = "returned", "raised"
_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
# Bound now, as the program may replace what is in `os`.
_read, _write = os.read, os.write


def _constant(name: str) -> float:
    """A NaN arrives as the library's own object, since `[nan] == [nan]` holds only for one and the same."""
    return getattr(sys.modules.get("numpy"), "nan", math.nan) if name == "NaN" else float(name)


_loads = json.JSONDecoder(parse_constant=_constant).raw_decode


class Peer:
    def __init__(self, reader: int, writer: int, *, trusts_other: bool) -> None:
        self._reader = reader
        self._writer = writer
        self._encoding = Encoding(self, trusts_other=trusts_other)
        self._unread = bytearray()
        self._lock = RLock()
        self._derived: set[type] = set()
        self._operations: dict[str, Callable[..., Any]] = {
            "call": lambda function, count, *rest: function(*rest[:count], **dict(rest[count:])),
            "special": _special,
            "getattr": getattr,
            "method": getattr,
            "setattr": setattr,
            "delattr": delattr,
            "copy": _copy,
            "resume": lambda generator, step, value: (
                generator.send(value) if step == "send" else generator.throw(value)
            ),
        }

    def request(self, operation: str, *values: Any) -> Any:
        with self._lock:
            self._send(operation, self._encoding.encode_all(values))
            while True:
                what, received = self._receive()
                if what == _RETURNED:
                    return received[0]
                if what == _RAISED:
                    iterating = operation == "resume" or (operation == "special" and values[1] == "__next__")
                    raise self._raised(received[0], iterating=iterating)
                self._send(*self._answer(what, received))

    def call(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return self.request("call", function, len(args), *args, *keywords.items())

    def special(self, target: Any, name: str, args: tuple[Any, ...]) -> Any:
        return self.request("special", target, name, *args)

    def method(self, target: Any, name: str, owner: type) -> Any:
        return self.request("method" if name == "__init__" else "getattr", target, name)

    def set_on_class(self, cls: type, name: str, value: Any) -> None:
        self.request("setattr", cls, name, value)

    def derive(self, cls: type, members: dict[str, Any]) -> None:
        handle = self.request("derive", cls.__name__, cls.__bases__, members)
        self._encoding.adopt(handle, cls)
        self._derived.add(cls)

    def is_overridden(self, cls: type, name: str, owner: type) -> bool:
        """Whether a subclass that this side derived from `owner` has its own `name`."""
        below = cls.__mro__[: cls.__mro__.index(owner)] if self._derived else ()
        return any(other in self._derived and name in vars(other) for other in below)

    def _answer(self, operation: str, values: list[Any]) -> tuple[str, list[Any]]:
        try:
            what, result = _RETURNED, self._perform(operation, values)
        except BaseException as error:
            what, result = _RAISED, self._caught(error)
        return what, [self._encoding.encode(result)]

    def _perform(self, operation: str, values: list[Any]) -> Any:
        return self._operations[operation](*values)

    def _send(self, what: str, nodes: list[Any], *, prune: bool = False) -> None:
        encoding = self._encoding
        changes = encoding.encode_changes()
        dropped = encoding.links.prune() if prune else []
        body = _dumps((what, nodes, changes, dropped, self._printed())).encode("utf-8", "surrogatepass")
        data = memoryview(_HEADER.pack(_MAGIC, len(body)) + body)
        try:
            while data:
                data = data[_write(self._writer, data) :]
        except OSError:
            self._hang_up(None)

    def _receive(self) -> tuple[str, list[Any]]:
        encoding = self._encoding
        try:
            magic, size = _HEADER.unpack(self._read(_HEADER.size))
            if magic != _MAGIC:
                raise ValueError("stray bytes")
            what, nodes, changes, dropped, printed = _loads(self._read(size).decode("utf-8", "surrogatepass"))[0]
            values = encoding.decode_all(nodes)
            for link, parts in changes:
                encoding.links.refill(link, encoding.decode_all(parts))
            for link in dropped:
                encoding.links.drop(link)
        except BaseException as error:
            self._hang_up(error)
        self._print(printed)
        return what, values

    def _read(self, size: int) -> bytearray:
        while len(self._unread) < size:
            piece = _read(self._reader, 1 << 16)
            if not piece:
                self._hang_up(None)
            self._unread += piece
        data = self._unread[:size]
        del self._unread[:size]
        return data

    def _hang_up(self, error: BaseException | None) -> NoReturn:
        """End the process: the other side has gone, or sent nonsense. An exception could be caught by a test."""
        raise NotImplementedError

    def _caught(self, error: BaseException) -> BaseException:
        return error

    def _raised(self, error: BaseException, *, iterating: bool) -> BaseException:
        return error

    def _printed(self) -> list[str]:
        return []

    def _print(self, printed: list[str]) -> None:
        pass


def _special(target: Any, name: str, *args: Any) -> Any:
    if name not in SPECIAL:
        raise AttributeError(name)
    if name == "__getitem__":  # a class may have it by `__class_getitem__`
        return target[args[0]]
    cls = type(target)
    for owner in cls.__mro__:
        if name in vars(owner):
            member = vars(owner)[name]  # a mock's are not functions, and do not take the object
            return (member.__get__(target, cls) if hasattr(type(member), "__get__") else member)(*args)
    raise AttributeError(name)


def _copy(value: Any, deep: bool) -> Any:
    import copy

    return copy.deepcopy(value) if deep else copy.copy(value)
