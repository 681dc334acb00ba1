"""Repeat in the solution's process what a test changes in its own: patches, seeds, the environment and the folder.

Changes go one way only. A solution that could seed the tests' generator would choose their random inputs.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from workers.code.python.confined.asserts.names import Names
from workers.code.python.confined.asserts.plan import TestPlan
from workers.code.python.confined.bridge.guard import Guard
from workers.code.python.confined.bridge.values import remember_types

_MOCKING = frozenset(("mock", "patch", "monkeypatch", "MonkeyPatch"))
_OF_PROCESS = frozenset(("chdir", "environ", "argv", "stdin"))
# For each module with a global generator: the functions that reset it, read its state and set its state.
_GENERATORS = {"random": ("seed", "getstate", "setstate"), "numpy.random": ("seed", "get_state", "set_state")}
# These are forwarded in any case.
_FORWARDED = {("sys", "argv"), ("sys", "stdout"), ("sys", "stderr"), ("builtins", "input")}
_MISSING = object()
_getcwd, _environ = os.getcwd, os.environ


class Surroundings:
    """The tests' side. It tells the solution what has changed before each request."""

    @classmethod
    def for_test(cls, test: TestPlan, module: ModuleType, names: Names, guard: Guard) -> Surroundings | None:
        """None for a test that changes none of these things, which then costs nothing."""
        changes = test.assigned or not test.words.isdisjoint(_MOCKING | _OF_PROCESS | {"seed", "setstate", "set_state"})
        return cls(test, module, names, guard) if changes else None

    def __init__(self, test: TestPlan, module: ModuleType, names: Names, guard: Guard) -> None:
        self._module = module
        self._names = names
        self._guard = guard
        self._watched: dict[tuple[str, str, str], list[Any]] = {}
        """For each attribute: its owner, its first value and the value last sent."""
        self._reseeded: set[str] = set()
        self._process = self._process_state()
        self._follows_process = not test.words.isdisjoint(_MOCKING | _OF_PROCESS)
        self._watch(sys, "stdin")
        for dotted in test.assigned:
            self._watch_dotted(dotted)
        if not test.words.isdisjoint(_MOCKING):
            self._watch_mocking(test.words)
        for name, (seed, _, set_state) in _GENERATORS.items():
            if test.words & {seed, set_state} and (name == "random" or test.words & {"np", "numpy"}):
                self._watch_generator(name)

    def send_changes(self) -> None:
        while self._reseeded:
            name = self._reseeded.pop()
            self._guard.request("seed", name, getattr(sys.modules[name], _GENERATORS[name][1])())
        if self._follows_process and (state := self._process_state()) != self._process:
            self._process = state
            self._guard.request("process", *state)
        for place, (owner, first, sent) in list(self._watched.items()):
            if (value := vars(owner).get(place[2], _MISSING)) is not sent:
                self._watched[place][2] = value
                self._guard.request("patch", *place, *(() if value is first or value is _MISSING else (value,)))

    def _process_state(self) -> tuple[Any, ...]:
        folder = ""
        with suppress(OSError):  # the test may have removed it
            folder = _getcwd()
        return folder, tuple(_environ.items()), tuple(sys.argv)

    def _watch(self, owner: Any, attribute: str) -> None:
        """Follow an attribute of a module, or of a class that the solution can import."""
        if owner is self._module:  # as if tests and solution were one file
            if attribute not in vars(owner) and attribute not in vars(builtins):
                with suppress(KeyError):
                    vars(owner)[attribute] = self._names.of_solution(attribute)
            place = ("solution", "", attribute)
        elif type(owner) is ModuleType:
            place = (owner.__name__, "", attribute)
        elif isinstance(owner, type) and getattr(sys.modules.get(owner.__module__), "__spec__", None):
            place = (owner.__module__, owner.__qualname__, attribute)
        else:
            return
        remember_types()
        if owner is builtins:
            self._names.pop(attribute, None)
        if (place[0], attribute) not in _FORWARDED and not place[0].startswith(("_pytest", "unittest")):
            value = vars(owner).get(attribute, _MISSING)
            self._watched.setdefault(place, [owner, value, value])

    def _watch_dotted(self, dotted: str) -> None:
        root, *path, attribute = dotted.split(".")
        if root in sys.stdlib_module_names or root in sys.modules:
            with suppress(ImportError, AttributeError):
                owner = __import__(root)
                for part in path:
                    owner = getattr(owner, part)
                self._watch(owner, attribute)

    def _watch_mocking(self, words: frozenset[str]) -> None:
        from unittest import mock

        _before(mock._patch, "__enter__", lambda patch: self._watch(patch.getter(), patch.attribute))
        if "monkeypatch" in words or "MonkeyPatch" in words:
            import pytest

            def on_setattr(_: Any, target: Any, name: Any = None, *rest: Any, **options: Any) -> None:
                self._watch_dotted(target) if isinstance(target, str) else self._watch(target, name)

            _before(pytest.MonkeyPatch, "setattr", on_setattr)

    def _watch_generator(self, name: str) -> None:
        __import__(name)
        seed, _, set_state = _GENERATORS[name]
        for function in (seed, set_state):
            _before(sys.modules[name], function, lambda *_, **__: self._reseeded.add(name))


def _before(owner: Any, name: str, notice: Callable[..., object]) -> None:
    """Have `notice` called with the arguments of each call of a function."""
    function = getattr(owner, name)

    def replacement(*args: Any, **keywords: Any) -> Any:
        notice(*args, **keywords)
        return function(*args, **keywords)

    setattr(owner, name, replacement)


def operations() -> dict[str, Callable[..., None]]:
    """The solution's side."""
    originals: dict[tuple[str, str, str], Any] = {}

    def patch(module: str, class_name: str, attribute: str, *value: Any) -> None:
        __import__(module)
        remember_types()
        owner = sys.modules[module]
        for part in filter(None, class_name.split(".")):
            owner = getattr(owner, part)
        original = originals.setdefault((module, class_name, attribute), vars(owner).get(attribute, _MISSING))
        if value:
            setattr(owner, attribute, as_member(value[0]) if class_name else value[0])
        elif original is not _MISSING:
            setattr(owner, attribute, original)
        elif attribute in vars(owner):
            delattr(owner, attribute)

    def seed(module: str, state: Any) -> None:
        __import__(module)
        getattr(sys.modules[module], _GENERATORS[module][2])(state)

    def process(folder: str, environment: tuple[tuple[str, str], ...], argv: tuple[str, ...]) -> None:
        with suppress(OSError):
            os.chdir(folder)
        _environ.clear()
        _environ.update(environment)
        sys.argv = list(argv)

    return {"patch": patch, "seed": seed, "process": process}


def as_member(member: Any) -> Any:
    """Make the proxy of a function or a property bind to an instance, as the real one would."""
    if type(member).__name__ == FunctionType.__name__:
        return lambda *args, **keywords: member(*args, **keywords)
    return property(member.fget) if type(member).__name__ == "property" else member
