"""Have pytest collect and run the module `test_solution`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

_FILE = "test_solution.py"
_UNUSED = ("cacheprovider", "faulthandler", "junitxml", "doctest", "pastebin", "stepwise")
_OPTIONS = (
    "--assert=plain",
    "--capture=sys",
    "--noconftest",
    "--basetemp=tmp",
    "--rootdir=.",
    "--confcutdir=.",
    "--tb=no",
    "-qx",
)


def run_module(load: Callable[[], None]) -> None:
    """Raise what the first failing test raised. `load` runs the module's code."""
    failures: list[BaseException] = []
    passed = []

    class Module(pytest.Module):
        def _getobj(self) -> Any:
            try:
                load()
            except BaseException as error:
                failures.append(error)
                raise
            return sys.modules["test_solution"]

    class Plugin:
        def pytest_pycollect_makemodule(self, module_path: Path, parent: Any) -> Any:
            return Module.from_parent(parent, path=module_path)

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport(self, call: Any) -> Any:
            report = yield
            if report.failed:
                failures.append(call.excinfo.value if call.excinfo else AssertionError())
            elif report.passed and report.when == "call":
                passed.append(report)
            return report

    Path(_FILE).touch()
    Path("pytest.ini").write_text("[pytest]\n")
    status = pytest.main([_FILE, *_OPTIONS, *(f"-pno:{plugin}" for plugin in _UNUSED)], plugins=[Plugin()])
    if failures:
        raise failures[0]
    if status != pytest.ExitCode.OK or not passed:
        raise RuntimeError(f"pytest ended with status {int(status)} after {len(passed)} passed")


def prepare_runner() -> None:
    from _pytest.config import default_plugins

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for module in ("pdb", *(f"_pytest.{plugin}" for plugin in default_plugins)):
        __import__(module)
