"""The solution's side of an `Asserts` test: load the program, then do what the test asks of it.

Nothing here is trusted. A program that tampers with it gains no more than it could by returning other values.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections import UserString
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from types import FunctionType, MemberDescriptorType
from typing import Any, NoReturn

from workers.code.python.confined.bridge.peer import Peer
from workers.code.python.confined.descriptors import FROM_TESTS, TO_TESTS
from workers.code.python.confined.program import FILE_NAME, flush, last_line, load, new_module, report

_PRINTED_BYTES = 1 << 20


def main() -> int:
    parts = load()
    namespace = new_module("solution")
    peer = Solution(FROM_TESTS, TO_TESTS, namespace)
    try:
        while not peer.may_load:  # the tests first lend the classes of their setup
            peer.serve_one()
        for code in parts:
            exec(code, namespace)
        builtins.input = lambda *prompt: peer.request("input", *prompt)  # tests patch their own
        while True:
            peer.serve_one()
    except BaseException as error:
        flush(sys.stdout)
        return report(error)


class Solution(Peer):
    def __init__(self, reader: int, writer: int, namespace: dict[str, Any]) -> None:
        super().__init__(reader, writer, trusts_other=True)
        self._forwarded = {1: 0, 2: 0}
        self._line = 0
        self.may_load = False
        self._loop: Any = None
        self._operations |= {
            "load": lambda: setattr(self, "may_load", True),
            "lend": lambda name, value: namespace.setdefault(name, value) is value,
            "names": lambda: tuple(name for name in namespace if type(name) is str),
            "global": namespace.__getitem__,
            "set_global": namespace.__setitem__,
            "delete_global": namespace.__delitem__,
            "line": lambda: self._line,
            "plain": _plain,
            "state": _state,
            "discerns": _discerns,
            "await": self._await,
            "derive": self._derive,
        }

    def serve_one(self) -> None:
        self._send(*self._answer(*self._receive()), prune=True)

    def _await(self, coroutine: Any) -> Any:
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(coroutine)

    def _derive(self, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> int:
        metaclass: Any = type(bases[0])
        return self._encoding.export(metaclass(name, bases, {key: _bindable(value) for key, value in members.items()}))

    def _hang_up(self, error: BaseException | None) -> NoReturn:
        os._exit(report(error) if error else 0)

    def _caught(self, error: BaseException) -> BaseException:
        self._line = last_line(error, FILE_NAME) or self._line
        error.__traceback__ = None  # the frames may hold all the memory there is
        return error

    def _printed(self) -> list[str]:
        """What was printed since the last message, for tests that capture it."""
        flush(sys.stdout, sys.stderr)
        printed = []
        for fd, start in self._forwarded.items():
            try:
                self._forwarded[fd] = end = os.lseek(fd, 0, os.SEEK_CUR)
                data = os.pread(fd, min(end - start, _PRINTED_BYTES), start) if end > start else b""
            except OSError:
                data = b""
            printed.append(data.decode(errors="replace"))
        return printed


def _bindable(member: Any) -> Any:
    if type(member).__name__ == "function":
        return lambda *args, **keywords: member(*args, **keywords)
    return property(member.fget) if type(member).__name__ == "property" else member


def _plain(value: Any) -> Any:
    """The plain data that an object such as a `SortedList` or a sympy number stands for, if any."""
    conversions: tuple[tuple[bool, Callable[[Any], Any]], ...] = (
        (isinstance(value, Mapping), dict),
        (isinstance(value, Set), set),
        (isinstance(value, UserString), str),
        (isinstance(value, Sequence), list),
        (hasattr(value, "__index__"), int),
        (hasattr(value, "__float__"), float),
        (isinstance(value, Iterable), list),
    )
    return next((convert(value) for fits, convert in conversions if fits), NotImplemented)


def _state(value: Any) -> dict[str, Any]:
    slots = [
        name
        for cls in type(value).__mro__
        for name, member in vars(cls).items()
        if type(member) is MemberDescriptorType
    ]
    return {**getattr(value, "__dict__", {}), **{name: getattr(value, name) for name in slots if hasattr(value, name)}}


def _discerns(left: Any, right: Any) -> bool:
    """Whether `left == right` looked at `right`: it must fail for an object of that class with other fields."""
    if not isinstance(type(left).__eq__, FunctionType):
        return True
    state = _state(right)
    if not state:
        return hasattr(right, "__dataclass_fields__")
    try:
        decoy = object.__new__(type(right))
        for name in state:
            object.__setattr__(decoy, name, object())
        return left.__eq__(decoy) in (False, NotImplemented)
    except Exception:
        return True
