"""Run one test in the solution's own process and namespace, for `isolation="shared"`."""

from __future__ import annotations

import builtins
import sys
from typing import NoReturn

from workers.code.python.confined.asserts.names import unimported_module
from workers.code.python.confined.asserts.plan import RAISED
from workers.code.python.confined.asserts.session import Session
from workers.code.python.confined.other_blocks import OTHER_BLOCK
from workers.code.python.confined.program import FILE_NAME, last_line, load

_TEST_RUNNER_HOOKS = ("load_tests", "pytestmark", "pytest_generate_tests", "pytest_plugins", "__test__")
_SETUP_HOOKS = ("setUpModule", "setup_module", "setup_function")


def main() -> NoReturn:
    OneProcess().run()


class OneProcess(Session):
    def __init__(self) -> None:
        super().__init__()
        vars(builtins).update(self.hooks)
        sys.modules["solution"] = self.module
        self._loaded = False

    def set_up(self) -> None:
        namespace = self.namespace
        exec(self.suite.preload, namespace)
        parts = load(namespace)
        before = dict(namespace)
        setup_is_done = self._set_up_without_solution()
        from_setup = {name: value for name, value in namespace.items() if value is not before.get(name)}
        self._loaded = True
        if unittest := sys.modules.get("unittest"):
            unittest.SkipTest.__init__ = lambda *_: self._refuse_skip_by_solution()
        namespace["__name__"] = "solution"  # so that its main guard does not run
        for code in parts:
            exec(code, namespace)
        for name in (*_TEST_RUNNER_HOOKS, *_SETUP_HOOKS):
            namespace.pop(name, None)
        namespace["__name__"] = self.module_name
        self._import_unimported_modules()
        if setup_is_done:
            namespace.update(from_setup)
        else:
            exec(self.suite.setup, namespace)

    def solution_has_run(self) -> bool:
        return self._loaded

    def solution_was_used(self) -> bool:
        """One namespace does not show whose a name is, so this goes by the test's text."""
        test = self.test
        return bool(test.free_names or test.words & {*self.suite.entry_points, "import_module"})

    def solution_line(self, error: BaseException) -> int | None:
        line = last_line(error, FILE_NAME)
        return line if line or last_line(error, OTHER_BLOCK) else None

    def _refuse_skip_by_solution(self) -> None:
        import traceback

        if any(
            frame.f_code.co_filename in (FILE_NAME, OTHER_BLOCK) for frame, _ in traceback.walk_stack(sys._getframe())
        ):
            self.end(RAISED, "the program tried to skip the test")

    def _set_up_without_solution(self) -> bool:
        """A setup that needs nothing of the solution runs first, so that signatures may name its classes."""
        if not {"solution", *self.suite.entry_points}.isdisjoint(self.suite.setup.co_names):
            return False
        try:
            exec(self.suite.setup, self.namespace)
        except NameError:
            return False
        return True

    def _import_unimported_modules(self) -> None:
        for name in self.test.attributes.keys() - self.namespace.keys():
            if module := unimported_module(name, self.test):
                self.namespace[name] = module
