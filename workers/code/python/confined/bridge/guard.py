"""The tests' side of the conversation: what a solution may be told, and what it may ask.

An expected value must never reach the solution, and the solution must never decide a comparison with one.
"""

from __future__ import annotations

import builtins
import operator
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from workers.code.python.confined.bridge.peer import Peer
from workers.code.python.confined.bridge.proxies import ARITHMETIC, COMPARISONS, CONVERSIONS, StandInClass, is_reachable
from workers.code.python.confined.bridge.values import KINDS, kind_of

TEST_MODULES = ("__main__", "test_solution")
# The other operand of these is an expected value: a test measures its distance from one by subtracting.
_NEVER_TOLD = COMPARISONS | {"__sub__", "__rsub__", "__isub__"}
# That of these is an input.
_SCALINGS = ("__add__", "__radd__", "__iadd__", "__mul__", "__rmul__", "__imul__", "__pow__")
_DECISIVE = _NEVER_TOLD | CONVERSIONS
_TEXTS = ("__repr__", "__str__", "__format__")
# `"{0.__globals__}".format(function)` would read any attribute.
_READS_ATTRIBUTES = ("format", "format_map")


class Guard(Peer):
    def __init__(
        self, reader: int, writer: int, *, expects_stop: bool, hang_up: Callable[[BaseException | None], NoReturn]
    ) -> None:
        super().__init__(reader, writer, trusts_other=False)
        self.last_returned: list[Any] = []
        """What the latest call of the solution gave, if there was one."""
        self._expects_stop = expects_stop
        self._on_hang_up = hang_up
        self._asked_for: tuple[type, ...] = ()
        self._raised_by_solution: list[BaseException] = []
        self._operations["input"] = lambda *prompt: builtins.input(*prompt)

    def fetch(self, name: str, *, function: bool) -> Any:
        """A global of the solution. A class that the tests name is part of the task, so its operators are used."""
        value = self.request("global", name)
        if isinstance(value, StandInClass) and name[:1].isupper() and not function:
            self._asked_for += (value,)
        return value

    def came_from_solution(self, error: BaseException) -> bool:
        return any(error is other for other in self._raised_by_solution)

    def call(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        result = super().call(function, args, keywords)
        self.last_returned = [result]
        return result

    def method(self, target: Any, name: str, owner: type) -> Any:
        base = _plain_base(target)
        if base and hasattr(base, name) and not isinstance(target, self._asked_for):
            return getattr(base, name).__get__(target)
        return super().method(target, name, owner)

    def special(self, target: Any, name: str, args: tuple[Any, ...]) -> Any:
        asked_for = isinstance(target, self._asked_for)
        base = _plain_base(target)
        # A subclass of plain data counts as the data that it holds.
        if base and hasattr(base, name) and name not in _TEXTS and (not asked_for or name in _DECISIVE):
            return getattr(base, name)(target, *args)
        if name in COMPARISONS | ARITHMETIC and not _is_stand_in(args[0]):
            if name in _NEVER_TOLD or not (asked_for or name in _SCALINGS):
                return self._with_plain_data(target, name, args)
        elif name in ("__eq__", "__ne__"):
            return self._equal(target, args[0]) == (name == "__eq__")
        elif name == "__contains__" and not asked_for:
            return args[0] in iter(target)
        return super().special(target, name, args)

    def _with_plain_data(self, target: Any, name: str, args: tuple[Any, ...]) -> Any:
        value = self.request("plain", target)
        if value is NotImplemented or _is_stand_in(value):
            return NotImplemented
        if type(value) is list and type(args[0]) is tuple:
            value = tuple(value)
        if hasattr(operator, name):
            return getattr(operator, name)(value, *args)
        return getattr(operator, name.replace("__r", "__"), lambda *_: NotImplemented)(args[0], value)

    def _equal(self, left: Any, right: Any) -> bool:
        """Two of the solution's objects are equal if its `__eq__` says so for a reason, or their fields agree."""
        if super().special(left, "__eq__", (right,)) is not True:
            return False
        if left is right or self.request("discerns", left, right) is True:
            return True
        state = self.request("state", left)
        return type(left) is type(right) and bool(state) and bool(state == self.request("state", right))

    def _perform(self, operation: str, values: list[Any]) -> Any:
        """Allow only the ordinary use of an object that a test handed over."""
        if operation != "input":
            target = values[0]
            foreign_class = isinstance(target, type) and target.__module__ not in TEST_MODULES
            if operation == "method" or foreign_class or not self._encoding.is_own(target):
                raise TypeError("a solution cannot do this with an object of the tests")
            if operation.endswith("attr") and not _may_reach(target, values[1]):
                raise AttributeError(values[1])
        return super()._perform(operation, values)

    def _hang_up(self, error: BaseException | None) -> NoReturn:
        self._on_hang_up(error)

    def _raised(self, error: BaseException, *, iterating: bool) -> BaseException:
        if not isinstance(error, BaseException):
            self._hang_up(TypeError("not an exception"))
        # It would quietly end a loop over the cases, as in `all(map(check, cases))`.
        if isinstance(error, StopIteration) and not (iterating or self._expects_stop):
            error = RuntimeError("StopIteration")
        self._raised_by_solution.append(error)
        return error

    def _print(self, printed: list[str]) -> None:
        for stream, text in zip((sys.stdout, sys.stderr), printed, strict=False):
            if text:
                stream.write(text)


def _is_stand_in(value: Any) -> bool:
    return isinstance(type(value), StandInClass)


def _plain_base(value: Any) -> Any:
    kind = kind_of(type(value))
    return KINDS[kind[0]].type if kind else None


def _may_reach(target: Any, name: Any) -> bool:
    if type(name) is not str or (isinstance(target, str) and name in _READS_ATTRIBUTES):
        return False
    return is_reachable(name) and not (name == "__dict__" and isinstance(target, type))
