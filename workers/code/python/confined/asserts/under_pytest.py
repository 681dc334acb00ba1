"""Have pytest run the tests that a module defines. It reads no file, as the solution can write in the same folder."""

from __future__ import annotations

import inspect
import os
from typing import Any

import pytest

from workers.code.python.confined.asserts.plan import BAD_TEST
from workers.code.python.confined.asserts.session import Session, finish

_UNUSED = ("cacheprovider", "faulthandler", "junitxml", "doctest", "pastebin", "stepwise")
_OPTIONS = (
    *("--assert=plain", "--capture=sys", "--noconftest", "--basetemp=tmp", "--rootdir=.", "--tb=no", "-q"),
    *("-c", os.devnull, *(f"-pno:{plugin}" for plugin in _UNUSED)),
)
_main = pytest.main


def run_with_pytest(session: Session) -> None:
    pytest.main = lambda *_, **__: 0  # the module may call it, and its tests are run below in any case
    session.run_statements()
    session.pytest_is_running = True
    status = _main([*_OPTIONS], plugins=[_Plugin(session)])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise RuntimeError(f"pytest ended with status {int(status)}")


class _Plugin:
    def __init__(self, session: Session) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> bool:
        ours = self._session

        class Module(pytest.Module):
            def _getobj(self) -> Any:
                return ours.module

        items = session.genitems(Module.from_parent(session, path=session.path / "test_solution.py"))
        session.items = [item for item in items if self._is_still_to_run(item)]
        session.testscollected = len(session.items)
        return True

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._session.fail(RuntimeError("pytest could not collect the tests"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> None:
        if inspect.iscoroutinefunction(function := pyfuncitem.obj):
            pyfuncitem.obj = lambda **arguments: finish(function(**arguments))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        error = call.excinfo.value if call.excinfo else None  # pytest replaces it if it is unittest's `SkipTest`
        report = yield
        if error is None:
            error = call.excinfo.value if call.excinfo else AssertionError()
        if isinstance(error, pytest.FixtureLookupError) and self._session.solution_line(error) is None:
            self._session.end(BAD_TEST, f"has a test function that needs the unknown fixture {error.argname!r}")
        marked_to_fail = item.get_closest_marker("xfail")
        skipped_by_solution = report.skipped and not marked_to_fail and self._session.solution_line(error) is not None
        if report.failed or skipped_by_solution:
            self._session.fail(error)
        self._session.passed += report.passed and report.when == "call"
        return report

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._session.fail(excinfo.value)

    def _is_still_to_run(self, item: Any) -> bool:
        name = f"{item.cls.__name__}.{item.originalname}" if item.cls else item.originalname
        code = getattr(inspect.unwrap(item.function), "__code__", None)
        is_the_checks = code is None or code.co_filename in ("test", "setup")
        return is_the_checks and (name not in self._session.started or hasattr(item, "callspec"))


def prepare_runner() -> None:
    from _pytest.config import default_plugins

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for module in ("pdb", *(f"_pytest.{plugin}" for plugin in default_plugins)):
        __import__(module)
