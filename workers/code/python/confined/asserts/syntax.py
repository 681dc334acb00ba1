"""Read the syntax tree of a test: its names, the tests that it defines, and whether it can fail."""

from __future__ import annotations

import ast
import builtins
import re
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

SOLUTION = "solution"
_MODULES = frozenset((*sys.stdlib_module_names, "np", "numpy", "pd", "pytest"))
_CONSTRUCTORS = frozenset(("list", "tuple", "set", "frozenset", "dict", "range", "str", "int", "float", "bytes"))
_INTROSPECTING = frozenset(("eval", "exec", "globals", "vars", "getattr", "hasattr", "isinstance", "callable"))
_ASSERTING_NAME = re.compile(
    r"assert\w*|fail(?:[A-Z]\w*)?|raises|warns|deprecated_call|_?exit|quit|exec|testmod|run_docstring_examples"
)
_IS_HOOK = re.compile("set_?up|tear_?down", re.IGNORECASE)
_CATCH_ALL = ("AssertionError", "Exception", "BaseException")


def walk(roots: Iterable[ast.AST], *, into_definitions: bool = True) -> Iterator[ast.AST]:
    """Like `ast.walk`, but without the constants, which can be most of a long test."""
    nodes = list(roots)
    for node in nodes:
        yield node
        if into_definitions or not isinstance(node, DEFINITIONS):
            for field in node._fields:
                value = getattr(node, field, None)
                for child in value if type(value) is list else (value,):
                    if type(child) is not ast.Constant and isinstance(child, ast.AST) and child._fields:
                        nodes.append(child)


def definitions(module: ast.Module) -> list[Definition]:
    """The functions and classes that a module binds as globals."""
    return [node for node in walk(module.body, into_definitions=False) if isinstance(node, DEFINITIONS)]


def last_name(node: ast.AST | None) -> str:
    """The last part of a dotted name, or of the function that a call names."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


class NamesUsed:
    """The names in some modules that share their globals, each given as its source and its tree."""

    def __init__(self, *modules: tuple[str, ast.Module]) -> None:
        self.words: set[str] = set()
        self.attributes: dict[str, set[str]] = defaultdict(set)
        self.assigned: list[str] = []
        self.from_solution: set[str] = set()
        self._calls: list[ast.Call] = []
        self._checked: list[ast.AST] = []
        self._imported: dict[str, str] = {}
        for node in walk(tree for _, tree in modules):
            if isinstance(node, ast.Name):
                self.words.add(node.id)
            elif isinstance(node, ast.Attribute):
                self._add_attribute(node)
            elif isinstance(node, ast.Call):
                self._calls.append(node)
            elif isinstance(node, ast.Assert):
                self._checked.append(node.test.left if isinstance(node.test, ast.Compare) else node.test)
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                self._add_import(node)
            elif isinstance(node, ast.arg):
                self.words.add(node.arg)
        read, self.bound = _global_names(source for source, _ in modules)
        self.free = {name for name in read - self.bound if not (name in _MODULES and name in self.attributes)}
        self.free |= {SOLUTION} if self.from_solution or "doctest" in self.words else set()

    def likely_under_test(self, helpers: set[str]) -> set[str]:
        """The free names that are handed to a checking function, or else called innermost in what is asserted.

        So `sum` in `check(sum)` and in `assert abs(sum(10, 15) - 6) < 1`. No solution has a say in this.
        """
        candidates = self.free - helpers - _INTROSPECTING

        def innermost(root: ast.AST) -> set[str]:
            called = [getattr(node.func, "id", "") for node in walk([root]) if isinstance(node, ast.Call)]
            called = [name for name in called if name in candidates]
            return set(([name for name in called if name not in _CONSTRUCTORS] or called)[-1:])

        handed = [call.args[0] for call in self._calls if call.args and getattr(call.func, "id", "") in self.bound]
        found = {node.id for node in handed if isinstance(node, ast.Name) and node.id in candidates}
        found = found or {name for checked in self._checked for name in innermost(checked)}
        called = {getattr(call.func, "id", "") for call in self._calls}
        return found or (called & candidates) - vars(builtins).keys()

    def _add_attribute(self, node: ast.Attribute) -> None:
        self.words.add(node.attr)
        if isinstance(node.value, ast.Name):
            self.attributes[node.value.id].add(node.attr)
        if isinstance(node.ctx, ast.Store) and re.fullmatch(r"[\w.]+", dotted := ast.unparse(node)):
            root, _, rest = dotted.partition(".")
            self.assigned.append(f"{self._imported.get(root, root)}.{rest}")

    def _add_import(self, node: ast.Import | ast.ImportFrom) -> None:
        module = getattr(node, "module", None) or ""
        self.words.update(module.split("."))
        for alias in node.names:
            self.words.update(alias.name.split("."))
            if module or alias.asname:
                self._imported[alias.asname or alias.name] = f"{module}.{alias.name}".lstrip(".")
            if alias.name != "*" and SOLUTION in (module, alias.name):
                self.from_solution.add(alias.name)


def _global_names(sources: Iterable[str]) -> tuple[set[str], set[str]]:
    """The globals that the sources read, and those that they bind."""
    read, bound = set(), set()
    tables = [symtable.symtable(source, "test", "exec") for source in sources]
    modules = list(tables)
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_global() or table in modules:
                read.update([symbol.get_name()] if symbol.is_referenced() else [])
                bound.update([symbol.get_name()] if symbol.is_assigned() or symbol.is_imported() else [])
    return {name for name in read if not name.startswith("__")}, bound


def imports(module: ast.Module) -> list[str]:
    """The packages that a module imports whatever happens."""
    names = [alias.name for node in module.body if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in module.body if isinstance(node, ast.ImportFrom) and node.module]
    return [name for name in dict.fromkeys(name.partition(".")[0] for name in names) if name != SOLUTION]


def is_constant_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) and not any(isinstance(part, ast.Name) for part in walk([node]))


def is_test_function(node: ast.AST) -> bool:
    return isinstance(node, FUNCTIONS) and node.name.startswith("test") and not _is_skipped(node)


def test_classes(module: ast.Module) -> tuple[list[ast.ClassDef], list[ast.ClassDef]]:
    """The module's unittest classes, and the other classes that pytest would collect."""
    unittest: list[ast.ClassDef] = []
    others: list[ast.ClassDef] = []
    for node in definitions(module):
        if isinstance(node, ast.ClassDef) and not _is_skipped(node):
            bases = set(map(last_name, node.bases))
            has_tests = any(map(is_test_function, node.body))
            if any(base.endswith("TestCase") for base in bases) or bases & {each.name for each in unittest}:
                unittest.append(node)
            elif node.name.startswith("Test") and (bases or has_tests):
                others.append(node)
            elif bases and has_tests:  # its base may be `TestCase` under another name
                unittest.append(node)
    return unittest, others


def why_never_run(node: Definition, reach: Reach) -> str:
    """What keeps a definition that is meant as a test from running. Empty if nothing does."""
    members = [member for member in node.body if isinstance(node, ast.ClassDef) and isinstance(member, FUNCTIONS)]
    tests = [each for each in (node, *members) if is_test_function(each)]
    bases = set(map(last_name, getattr(node, "bases", ())))
    if _is_skipped(node):
        return ""
    if any(isinstance(part, ast.Yield) for test in tests for part in walk(test.body, into_definitions=False)):
        return "" if node.decorator_list else "a test cannot be a generator"
    if bases == {"TestCase"} and any(
        isinstance(test, ast.AsyncFunctionDef) and not test.decorator_list for test in tests
    ):
        return "`TestCase` does not await its tests"
    if node.name in reach.names:
        return ""
    if tests and not bases and any(member.name == "__init__" for member in members):
        return "pytest skips a class that has `__init__`"
    if isinstance(node, FUNCTIONS):
        is_whole_test = [arg.arg for arg in node.args.args] in ([], ["candidate"]) and not _IS_HOOK.match(node.name)
    else:
        is_whole_test = bool(tests)
    checks = any(isinstance(part, ast.Assert) or last_name(part).startswith("assert") for part in walk([node]))
    return "nothing calls it" if is_whole_test and checks and node not in reach.started else ""


def needs_arguments(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    arguments = function.args
    return len(arguments.posonlyargs + arguments.args) > len(arguments.defaults) or None in arguments.kw_defaults


class Reach:
    """The code that can run, starting from some statements and definitions and following names to `known` ones."""

    def __init__(self, statements: list[ast.stmt], tests: Iterable[Definition], known: Iterable[Definition]) -> None:
        self.names: set[str] = set()
        self.started = list(tests)
        self.can_fail = False
        """Whether it holds an assertion whose failure would be noticed."""
        unvisited: dict[str, list[Definition]] = defaultdict(list)
        for definition in known:
            unvisited[definition.name].append(definition)
        known_names = set(unvisited)
        pending: list[tuple[list[ast.AST], bool]] = [([*statements], False), ([*self.started], True)]
        while pending:
            roots, into_definitions = pending.pop()
            ignored: set[ast.AST] = set()
            for node in walk(roots, into_definitions=into_definitions):
                if isinstance(node, ast.Try) and any(map(swallows_failures, node.handlers)):
                    ignored.update(walk(node.body))
                    ignored.update([node] if known_names.intersection(map(last_name, walk(node.body))) else ())
                elif isinstance(node, ast.With) and any(map(_suppresses_failures, node.items)):
                    ignored.update(walk(node.body))
                elif into_definitions and isinstance(node, DEFINITIONS) and _is_skipped(node):
                    ignored.update(walk([node]))
                if node in ignored:
                    continue
                self.can_fail = self.can_fail or asserts(node)
                if isinstance(node, ast.Name) and node.id not in self.names:
                    self.names.add(node.id)
                    reached = [*unvisited] if node.id in ("globals", "locals", "vars") else [node.id]
                    pending += (([*unvisited.pop(name)], True) for name in reached if name in unvisited)


def asserts(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        always_true = node.test.value if isinstance(node.test, ast.Constant) else isinstance(node.test, ast.Tuple)
        return not always_true
    if isinstance(node, ast.Try):  # with no assertion inside, it says which errors are allowed
        return bool(node.handlers) and not any(isinstance(inner, ast.Assert) for inner in walk([node]))
    if isinstance(node, (ast.Name, ast.Attribute)):
        return bool(_ASSERTING_NAME.fullmatch(last_name(node)))
    return isinstance(node, ast.Raise)


def swallows_failures(handler: ast.ExceptHandler) -> bool:
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    catches = any(each is None or last_name(each) in _CATCH_ALL for each in caught)
    return catches and not any(map(asserts, walk(handler.body)))


def _suppresses_failures(item: ast.withitem) -> bool:
    caught = getattr(item.context_expr, "args", ())
    return last_name(item.context_expr) == "suppress" and any(last_name(each) in _CATCH_ALL for each in caught)


def _is_skipped(node: Definition) -> bool:
    return "skip" in map(last_name, node.decorator_list)
