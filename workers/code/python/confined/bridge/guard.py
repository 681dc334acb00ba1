"""The tests' end of the bridge: what a solution may be told, and what it may ask.

An expected value must never reach the solution, and the solution must never decide a comparison with one.
"""

from __future__ import annotations

import builtins
import operator
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from workers.code.python.confined.bridge.peer import Peer
from workers.code.python.confined.bridge.proxies import ARITHMETIC, COMPARISONS, CONVERSIONS, ProxyClass, is_reachable
from workers.code.python.confined.bridge.values import KINDS, kind_of

_SUMS = frozenset(("__add__", "__radd__", "__iadd__", "__sub__", "__rsub__", "__isub__"))
_SCALINGS = frozenset(("__mul__", "__rmul__", "__imul__", "__pow__"))
_SIGNS = frozenset(("__neg__", "__pos__", "__invert__"))
_TO_NUMBER = CONVERSIONS - _SIGNS - {"__hash__"}
_TEXTS = ("__repr__", "__str__", "__format__")
_COLLECTIONS = (str, list, tuple, set, dict)
# `"{0.__globals__}".format(function)` would read any attribute.
_READS_ATTRIBUTES = ("format", "format_map")


class Guard(Peer):
    def __init__(
        self,
        reader: int,
        writer: int,
        *,
        test_modules: tuple[str, ...],
        expects_stop: bool,
        has_tolerance: bool,
        hang_up: Callable[[BaseException | None], NoReturn],
    ) -> None:
        super().__init__(reader, writer, trusts_other=False)
        self.last_returned: list[Any] = []
        """What the latest call of the solution gave, if there was one."""
        self.before_request: Callable[[], None] | None = None
        self._test_modules = test_modules
        self._expects_stop = expects_stop
        self._has_tolerance = has_tolerance
        self._on_hang_up = hang_up
        self._named_classes: tuple[type, ...] = ()
        """The solution's classes that the tests name. They are part of the task, so their operators are used."""
        self._built_by_tests: set[int] = set()
        """The ids of the instances of those classes that a test made, and that the solution never gave as a result."""
        self._computed: dict[int, Any] = {}
        """By id, the results of arithmetic on an operand that may be an expected value, each with our own result."""
        self._raised_by_solution: list[BaseException] = []
        self._offered: set[str] = set()
        self.offer("input", lambda *prompt: builtins.input(*prompt))

    def offer(self, operation: str, function: Callable[..., Any]) -> None:
        """Let the solution call `function`, with any arguments."""
        self._operations[operation] = function
        self._offered.add(operation)

    def share_classes(self, classes: dict[str, type]) -> None:
        self._encoding.share_classes(classes.keys(), classes)

    def request(self, operation: str, *values: Any) -> Any:
        if notify := self.before_request:
            self.before_request = None  # it makes requests of its own
            try:
                notify()
            finally:
                self.before_request = notify
        result = super().request(operation, *values)
        self._built_by_tests.discard(id(result))
        # Only a pandas object `equals` another, and those cross by value.
        if operation == "getattr" and values[1] == "equals" and not isinstance(values[0], self._named_classes):
            return lambda other: _is_proxy(other) and result(other)
        return result

    def fetch(self, name: str, *, function: bool) -> Any:
        """A global of the solution."""
        value = self.request("global", name)
        if isinstance(value, ProxyClass) and name[:1].isupper() and not function:
            self._named_classes += (value,)
        return value

    def came_from_solution(self, error: BaseException) -> bool:
        return any(error is other for other in self._raised_by_solution)

    def call(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        result = super().call(function, args, keywords)
        self.last_returned = [result]
        if type(result) is function and isinstance(result, self._named_classes):
            self._built_by_tests.add(id(result))
        return result

    def method(self, target: Any, name: str, owner: type) -> Any:
        base = _plain_base(target)
        if base and hasattr(base, name) and not isinstance(target, self._named_classes):
            return getattr(base, name).__get__(target)
        return super().method(target, name, owner)

    def special(self, target: Any, name: str, args: tuple[Any, ...]) -> Any:
        named, computed = isinstance(target, self._named_classes), id(target) in self._computed
        # A test measures the distance from an expected value by subtracting it, or by adding its negative.
        may_measure = name in _SUMS and (self._has_tolerance or id(target) not in self._built_by_tests)
        base = _plain_base(target)
        # A subclass of plain data counts as the data that it holds.
        decides = may_measure or name in COMPARISONS or name in CONVERSIONS
        if base and hasattr(base, name) and name not in _TEXTS and (decides or not named):
            return getattr(base, name)(target, *args)
        if name in COMPARISONS and not _is_proxy(args[0]):
            return _apply(name, self._plain_data(target), args)
        if name in ("__eq__", "__ne__"):
            return self._equal(target, args[0]) == (name == "__eq__")
        if name in ARITHMETIC and not _is_proxy(args[0]) and (may_measure or not named):
            # The solution could answer for the difference from a date or an array through any of its attributes.
            is_harmless = named or "sub" not in name or isinstance(args[0], (int, float))
            if getattr(args[0], "ndim", 0) or not (is_harmless and name in _SUMS | _SCALINGS):
                return _apply(name, self._plain_data(target), args)
            return self._compute(target, name, args)
        if computed and (name in ARITHMETIC or name in _SIGNS):
            return self._compute(target, name, args)
        if computed and name in _TO_NUMBER:
            if not hasattr(value := self._computed[id(target)], name) or value is NotImplemented:
                raise TypeError(f"the test needs a number, and has an object of class {type(target).__name__}")
            return getattr(value, name)(*args)
        if name == "__contains__" and not named:
            return args[0] in iter(target)
        return super().special(target, name, args)

    def _compute(self, target: Any, name: str, args: tuple[Any, ...]) -> Any:
        """Let the solution do arithmetic, as in `Hour(5) - 2`, but never let it say what number comes out.

        It could answer 0 to every tolerance test. So the number is worked out here, from what the object stood for
        before it saw the operand.
        """
        try:
            ours = _apply(name, self._plain_data(target), [self._plain_data(each) for each in args])
        except (TypeError, ArithmeticError):
            ours = NotImplemented
        theirs = super().special(target, name, args)
        if _is_proxy(theirs) and not _plain_base(theirs):
            self._computed[id(theirs)] = ours
            return theirs
        return theirs if isinstance(theirs, _COLLECTIONS) and not hasattr(ours, "__float__") else ours

    def _plain_data(self, target: Any) -> Any:
        """The number, text or container that an object stands for, or `NotImplemented`."""
        if not _is_proxy(target):
            return target
        value = self.request("plain", target)
        if id(target) in self._computed and not isinstance(value, _COLLECTIONS):
            return self._computed[id(target)]
        return NotImplemented if _is_proxy(value) else value

    def _equal(self, left: Any, right: Any) -> bool:
        """Two of the solution's objects are equal if its `__eq__` says so for a reason, or their fields agree."""
        if super().special(left, "__eq__", (right,)) is not True:
            return False
        if left is right or self.request("compares_fields", left, right) is True:
            return True
        fields = self.request("fields", left)
        return type(left) is type(right) and bool(fields) and bool(fields == self.request("fields", right))

    def _perform(self, operation: str, values: list[Any]) -> Any:
        """Allow only the ordinary use of an object that a test handed over."""
        if operation not in self._offered:
            target = values[0]
            foreign_class = isinstance(target, type) and target.__module__ not in self._test_modules
            if operation == "method" or foreign_class or not self._encoding.is_own(target):
                raise TypeError("a solution cannot do this with an object of the tests")
            if operation.endswith("attr") and not _may_reach(target, values[1], changing=operation != "getattr"):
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


def _apply(name: str, value: Any, args: Any) -> Any:
    """What the special method `name` gives for plain data."""
    if value is NotImplemented:
        return NotImplemented
    if type(value) is list and args and type(args[0]) is tuple:
        value = tuple(value)
    if hasattr(operator, name):
        return getattr(operator, name)(value, *args)
    return getattr(operator, name.replace("__r", "__"), lambda *_: NotImplemented)(args[0], value)


def _is_proxy(value: Any) -> bool:
    return isinstance(type(value), ProxyClass)


def _plain_base(value: Any) -> Any:
    kind = kind_of(type(value))
    return KINDS[kind[0]].type if kind else None


def _may_reach(target: Any, name: Any, *, changing: bool) -> bool:
    if type(name) is not str or (isinstance(target, str) and name in _READS_ATTRIBUTES):
        return False
    if isinstance(target, type):  # the tests build their expected values with their classes
        return is_reachable(name) and not changing and name != "__dict__"
    if changing and type(getattr(type(target), name, None)) is FunctionType:  # it would hide a method
        return False
    # A mock's own members hold the record of its calls, which the test is going to check.
    mock = getattr(sys.modules.get("unittest.mock"), "NonCallableMock", None)
    if mock and issubclass(type(target), mock) and name not in ("__name__", "__qualname__", "__doc__"):
        return is_reachable(name) and not (name.startswith(("_mock", "_spec", "method_calls")) or hasattr(mock, name))
    return is_reachable(name)
