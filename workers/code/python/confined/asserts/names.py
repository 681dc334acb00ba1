"""Where a test's free names come from. Builtins and modules are the tests' own, whatever the solution defines."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from workers.code.python.confined.asserts.plan import SuitePlan, TestPlan
from workers.code.python.confined.bridge.guard import Guard

_ALIASES = {"np": "numpy", "numpy": "numpy", "pd": "pandas", "pytest": "pytest"}
# Tests often rely on the solution's import of these.
_BORROWED = {"isclose": "math", "fabs": "math", "Counter": "collections", "deepcopy": "copy"}


class Names(dict[str, Any]):
    """The `__builtins__` of a test: the real ones, then modules that it uses unimported, then the solution's."""

    def __init__(self, guard: Guard, suite: SuitePlan, test: TestPlan, load_solution: Callable[[], None]) -> None:
        super().__init__(vars(builtins))
        self.solution_was_used = False
        self._guard = guard
        self._suite = suite
        self._test = test
        self._load_solution = load_solution
        self._under_test = set(suite.entry_points)
        self._defaults: dict[str, Any] = {}

    def leave_to_solution(self, namespace: dict[str, Any]) -> None:
        """Unbind the names under test, even those that are builtins or that the prelude or the prompt has bound.

        Without entry points, a test that would not touch the solution otherwise must mean one of those, as in
        `assert sum(10, 15) == 6`. If other tests do touch it, this one keeps its own where the solution has none.
        """
        suite, test, known = self._suite, self._test, self.keys() | namespace.keys()
        if not suite.entry_points and test.free_names <= known:
            self._under_test = set(test.likely_under_test)
            if not suite.free_names <= known:
                self._defaults = {name: namespace.get(name, self.get(name)) for name in self._under_test}
            elif suite.last_in_prompt in suite.free_names:
                self._under_test = {suite.last_in_prompt}
        for name in self._under_test:
            self.pop(name, None)
            namespace.pop(name, None)

    def __missing__(self, name: str) -> Any:
        if name not in self._under_test:
            if name in vars(builtins):  # it was dropped from here because the test patches it
                return getattr(builtins, name)
            if module := unimported_module(name, self._test):
                return self.setdefault(name, module)
            if name in _BORROWED and self._suite.entry_points:
                return self.setdefault(name, getattr(__import__(_BORROWED[name]), name))
        try:
            return self.of_solution(name)
        except KeyError:
            return self._defaults[name]

    def of_solution(self, name: str) -> Any:
        """Raises `KeyError` if the solution does not define it."""
        self.solution_was_used = True
        self._load_solution()
        value = self._guard.fetch(name, function=name in self._suite.entry_points)
        if callable(value) and name not in vars(builtins):
            self[name] = value
        return value


def unimported_module(name: str, test: TestPlan) -> ModuleType | None:
    """The module that a test means by `name`. None if it means, say, a solution's list `queue`."""
    module = _ALIASES.get(name, name)
    if name not in test.attributes or not (name in _ALIASES or name in sys.stdlib_module_names):
        return None
    try:
        imported = __import__(module)
    except ImportError:
        return None
    return imported if any(hasattr(imported, attribute) for attribute in test.attributes[name]) else None


def solution_module(names: Names, guard: Guard, load_solution: Callable[[], None]) -> ModuleType:
    """What `import solution` gives. A star import brings nothing, so it cannot replace what the tests imported."""

    class SolutionModule(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name == "__all__":
                return []
            try:
                if not name.startswith("__"):
                    return names.of_solution(name)
            except KeyError:
                pass
            raise AttributeError(f"the solution does not define {name!r}")

        def __setattr__(self, name: str, value: Any) -> None:
            load_solution()
            guard.request("set_global", name, value)

        def __delattr__(self, name: str) -> None:
            load_solution()
            guard.request("delete_global", name)

    return SolutionModule("solution")
