"""Where a test's free names come from. Builtins and modules are the tests' own, whatever the solution defines."""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Collection
from types import ModuleType
from typing import Any

from workers.code.python.confined.bridge.guard import Guard

_ALIASES = {"np": "numpy", "numpy": "numpy", "pytest": "pytest"}
_CONSTRUCTORS = frozenset(("list", "tuple", "set", "frozenset", "dict", "range", "str", "int", "float", "bytes"))
# Tests often lean on the solution's import of these.
_BORROWED = {"isclose": "math", "fabs": "math", "Counter": "collections", "deepcopy": "copy"}


class Names(dict[str, Any]):
    """The `__builtins__` of a test: the real ones, then modules that it uses unimported, then the solution's."""

    def __init__(self, guard: Guard, source: str, entry_points: Collection[str]) -> None:
        super().__init__(vars(builtins))
        self._guard = guard
        self._source = source
        self._entry_points = set(entry_points)
        self._task_is_known = bool(entry_points)
        self.namespace: dict[str, Any] = {}
        self._loaded = False
        for name in self._entry_points:
            self.pop(name, None)

    def load(self) -> None:
        """Give the solution the setup's classes and modules, never its data, and have it load if it has not yet."""
        for name, value in list(self.namespace.items()):
            if isinstance(value, (type, ModuleType)):
                self._guard.request("lend", name, value)
        if self._loaded:
            return
        self._loaded = True
        self._guard.request("load")
        defined = set(self._guard.request("names")) & self.keys()
        shadowed = {name for name in defined if name[0] != "_" and re.search(rf"\b{name}\b", self._source)}
        if shadowed and not self._task_is_known:
            self._entry_points = _builtins_under_test(self._source) & shadowed
            for name in self._entry_points:
                self.pop(name, None)

    def __missing__(self, name: str) -> Any:
        if name not in self._entry_points:
            module = _ALIASES.get(name) or (name in sys.stdlib_module_names and name)
            if module and self._is_used_as(name, module):
                return self.setdefault(name, sys.modules[module])
            if name in _BORROWED and self._task_is_known:
                return self.setdefault(name, getattr(__import__(_BORROWED[name]), name))
        return self.of_solution(name)

    def of_solution(self, name: str) -> Any:
        if not self._loaded:
            self.load()
        value = self._guard.fetch(name, function=name in self._entry_points)
        if callable(value) and name not in vars(builtins):
            self[name] = value
        return value

    def _is_used_as(self, name: str, module: str) -> bool:
        """Whether `name` is the module, and not, say, a solution's function `string` or list `queue`."""
        attributes = re.findall(rf"(?<![\w.]){name}\.(\w+)", self._source)
        if not attributes:
            return False
        try:
            imported = __import__(module)
        except ImportError:
            return False
        return any(hasattr(imported, attribute) for attribute in attributes)


def solution_module(names: Names, guard: Guard) -> ModuleType:
    """What `import solution` gives. A star import brings nothing, so it cannot replace what the tests imported."""

    class Solution(ModuleType):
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
            guard.request("set_global", name, value)

        def __delattr__(self, name: str) -> None:
            guard.request("delete_global", name)

    return Solution("solution")


def _builtins_under_test(source: str) -> set[str]:
    """The builtins that a test must mean as the solution's functions, as in `assert sum(10, 15) == 6`.

    That holds only for a test that would otherwise not touch the solution, and then for the innermost call on the
    left of each assert. The answer depends on the test alone, so a solution cannot steer it.
    """
    import ast

    nodes = list(ast.walk(ast.parse(source)))
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    bound |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
    modules = {node.value for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)}
    free = {
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and not (node in modules and node.id in {*sys.stdlib_module_names, *_ALIASES})
    } - bound
    imports_solution = re.search(r"\bimport solution\b|\bfrom solution import [^*]", source)
    if free - vars(builtins).keys() or imports_solution:
        return set()

    def innermost(root: ast.AST) -> set[str]:
        calls = [node.func for node in ast.walk(root) if isinstance(node, ast.Call)]
        called = [function.id for function in calls if isinstance(function, ast.Name) and function.id in free]
        return set(([name for name in called if name not in _CONSTRUCTORS] or called)[-1:])

    tested = [node.test for node in nodes if isinstance(node, ast.Assert)]
    found = {name for test in tested for name in innermost(test.left if isinstance(test, ast.Compare) else test)}
    # As in `check(sum)`, where the function is handed to the asserts.
    handed = [
        call.args[0]
        for call in nodes
        if isinstance(call, ast.Call) and call.args and getattr(call.func, "id", "") in bound
    ]
    return {node.id for node in handed if isinstance(node, ast.Name) and node.id in free} or found
