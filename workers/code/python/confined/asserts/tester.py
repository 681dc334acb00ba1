"""Run one test of an `Asserts` check against a solution in another process. The exit status is the verdict."""

from __future__ import annotations

import marshal
import os
import re
import sys
from types import CodeType
from typing import Any, NoReturn

from workers.code.python.confined.bridge.guard import Guard
from workers.code.python.confined.bridge.proxies import StandInClass
from workers.code.python.confined.descriptors import FROM_SOLUTION, REPORT, TEST, TO_SOLUTION
from workers.code.python.confined.names import Names, solution_module
from workers.code.python.confined.program import OUT_OF_MEMORY, describe, last_line, new_module, read

PASSED, FAILED, RAISED, SOLUTION_GONE, SOLUTION_GARBLED, BAD_TEST = 0, 10, 11, 12, 13, 14

_IMPORT = re.compile(r"^(?:from (\w+)[\w.]* import |import (\w+)[\w., ]*$)", re.MULTILINE)
_exit, _write = os._exit, os.write


def main() -> NoReturn:
    helpers, setup, test, entry_points, framework = marshal.loads(read(TEST))
    os.close(TEST)
    sys.setrecursionlimit(50_000)
    sources = {"prompt": helpers, "setup": setup, "test": test}
    whole = f"{setup}\n{test}"
    # What can be blamed on the check is settled before the solution has any say.
    parts = [_compile(name, source) for name, source in sources.items() if source]
    _require_imports(whole, parts)
    guard = Guard(FROM_SOLUTION, TO_SOLUTION, expects_stop="StopIteration" in whole, hang_up=_hang_up)
    names = Names(guard, whole, entry_points)
    sys.modules["solution"] = solution_module(names, guard)
    namespace = new_module("test_solution" if framework == "pytest" else "__main__")
    namespace["__builtins__"] = names
    names.namespace = namespace

    def run_parts() -> None:
        for code in parts:
            if code.co_filename == "test":
                names.load()
            exec(code, namespace)
            if code.co_filename == "prompt":
                for name in entry_points:
                    namespace.pop(name, None)

    try:
        if framework == "pytest":
            from workers.code.python.confined.under_pytest import run_module

            run_module(run_parts)
        else:
            run_parts()
    except SystemExit as error:  # unittest.main() ends so
        if error.code or guard.came_from_solution(error):
            _fail(error, guard, sources)
    except BaseException as error:
        _fail(error, guard, sources)
    _end(PASSED, "")


def _compile(name: str, source: str) -> CodeType:
    try:
        return compile(source, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        _end(BAD_TEST, f"does not compile: {describe(error)}")


def _require_imports(source: str, parts: list[CodeType]) -> None:
    for match in _IMPORT.finditer(source):
        module = match[1] or match[2]
        # The pattern also matches lines of a string, whose words are not among the code's names.
        if module != "solution" and any(name.partition(".")[0] == module for code in parts for name in code.co_names):
            try:
                __import__(module)
            except ImportError:
                _end(BAD_TEST, f"imports {module}, which must be installed and named in REWARDQ_SANDBOX_PACKAGES")


def _fail(error: BaseException, guard: Guard, sources: dict[str, str]) -> NoReturn:
    status, reason = FAILED, "failed"
    try:
        if isinstance(error, MemoryError):
            status, reason = OUT_OF_MEMORY, "ran out of memory"
        elif guard.came_from_solution(error):
            status = RAISED
            reason = f"raised {describe(error)} (line {int(guard.request('line'))} of the program)"
        elif isinstance(error, (NameError, ImportError)):
            status, reason = RAISED, f"raised {describe(error)}"
        else:
            reason = "failed" if isinstance(error, AssertionError) else f"failed with {describe(error)}"
            reason += "".join(f"; the program returned {_show(value)}" for value in guard.last_returned)
    finally:
        name = "test" if last_line(error, "test") else "setup"
        line = last_line(error, name)
        statement = sources[name].split("\n")[line - 1].strip() if line else ""
        _end(status, f"`{_shorten(statement)}` {reason}" if statement else f"the test {reason}")


def _show(value: Any) -> str:
    if isinstance(type(value), StandInClass):
        return f"an object of class {_shorten(type(value).__name__)}"
    import reprlib

    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    brief.maxlist = brief.maxtuple = brief.maxset = brief.maxdict = 20
    return _shorten(brief.repr(value))


def _shorten(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:197]}..."


def _hang_up(error: BaseException | None) -> NoReturn:
    if isinstance(error, MemoryError):
        _end(OUT_OF_MEMORY, "the program returned more than fits in memory")
    _end(SOLUTION_GONE if error is None else SOLUTION_GARBLED, "the program wrote to a descriptor that is not its own")


def _end(status: int, report: str) -> NoReturn:
    _write(REPORT, report.encode(errors="replace"))
    _exit(status)
