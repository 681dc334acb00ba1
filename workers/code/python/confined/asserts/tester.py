"""Run one test against a solution that is in another process."""

from __future__ import annotations

import re
import sys
from types import ModuleType
from typing import Any, NoReturn

from workers.code.python.confined.asserts.diagnostics import request_diagnostics
from workers.code.python.confined.asserts.names import Names, solution_module
from workers.code.python.confined.asserts.plan import SOLUTION_GARBLED, SOLUTION_GONE
from workers.code.python.confined.asserts.session import TEST_MODULES, Session, shorten
from workers.code.python.confined.asserts.surroundings import Surroundings
from workers.code.python.confined.asserts.unpickling import restrict_unpickling
from workers.code.python.confined.bridge.guard import Guard
from workers.code.python.confined.bridge.proxies import ProxyClass
from workers.code.python.confined.descriptors import FROM_SOLUTION, TO_SOLUTION
from workers.code.python.confined.program import OUT_OF_MEMORY

_TOLERANCE = re.compile(r"abs|[aA]lmost|approx|close|round|norm|Less|Greater|[<>]")


def main() -> NoReturn:
    Tester().run()


class Tester(Session):
    def __init__(self) -> None:
        super().__init__()
        expects_stop = "StopIteration" in self.test.words
        self._guard = Guard(
            FROM_SOLUTION,
            TO_SOLUTION,
            test_modules=TEST_MODULES,
            expects_stop=expects_stop,
            has_tolerance=bool(_TOLERANCE.search(self.suite.setup_source + self.test.source)),
            hang_up=self._hang_up,
        )
        self._names = Names(self._guard, self.suite, self.test, self._load_solution)
        self._names.update(self.hooks)
        self.namespace["__builtins__"] = self._names
        sys.modules["solution"] = solution_module(self._names, self._guard, self._load_solution)
        self._before_setup: dict[str, Any] | None = None
        self._loaded = False

    def set_up(self) -> None:
        restrict_unpickling(self.test.words)
        if surroundings := Surroundings.for_test(self.test, self.module, self._names, self._guard):
            self._guard.before_request = surroundings.send_changes
        for code in (self.suite.preload, *self.suite.given):
            exec(code, self.namespace)
        self._names.leave_to_solution(self.namespace)
        self._before_setup = dict(self.namespace)
        exec(self.suite.setup, self.namespace)
        if not self._loaded:
            self._load_solution()
        elif lent := self._classes_to_lend():
            self._guard.request("lend", *lent)

    def solution_has_run(self) -> bool:
        return self._loaded

    def solution_was_used(self) -> bool:
        return self._names.solution_was_used

    def solution_line(self, error: BaseException) -> int | None:
        return int(self._guard.request("line")) if self._guard.came_from_solution(error) else None

    def last_returned(self) -> str:
        return "".join(map(_show, self._guard.last_returned))

    def _load_solution(self) -> None:
        """Load it as late as possible, so that it has the setup's classes, and any earlier failure is the check's."""
        if self._loaded:
            return
        self._loaded = True
        self.note_solution_starts()
        given = {
            name: cls
            for name, cls in (self._before_setup or self.namespace).items()
            if isinstance(cls, type) and not isinstance(cls, ProxyClass)
            if cls.__module__ in TEST_MODULES and cls.__name__ == name
        }
        self._guard.share_classes(given)
        self._guard.request("load", tuple(given), *self._classes_to_lend())
        request_diagnostics(self.test.words, self._guard)

    def _classes_to_lend(self) -> list[tuple[str, Any]]:
        """The classes and modules that the setup has bound. The solution never gets its data or its test cases."""
        before = self._before_setup or self.namespace
        return [
            (name, value)
            for name, value in self.namespace.items()
            if value is not before.get(name) and isinstance(value, (type, ModuleType)) and name != "solution"
            if not hasattr(value, "assertEqual")
        ]

    def _hang_up(self, error: BaseException | None) -> NoReturn:
        if isinstance(error, MemoryError):
            self.end(OUT_OF_MEMORY, "the program returned more than fits in memory")
        if error is None:
            self.end(SOLUTION_GONE, "")
        self.end(SOLUTION_GARBLED, "the program sent the test something that it cannot read")


def _show(value: Any) -> str:
    if isinstance(type(value), ProxyClass):
        return f"an object of class {shorten(type(value).__name__)}"
    import reprlib

    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    brief.maxlist = brief.maxtuple = brief.maxset = brief.maxdict = 20
    return shorten(" ".join(brief.repr(value).split("\n")))
