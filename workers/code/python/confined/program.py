"""Load a `PythonProgram` in a confined process, and report how it fails."""

from __future__ import annotations

import builtins
import io
import marshal
import os
import site
import sys
import warnings
from types import CodeType, ModuleType
from typing import Any

from workers.code.python.confined.descriptors import COMPILED, SOURCE

ACCEPTED, REJECTED = b"+", b"-"
"""The first byte of the compiled file, which is written last."""
OUT_OF_MEMORY = 251
FILE_NAME = "main.py"

_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_open = io.open


def read(fd: int) -> bytes:
    return os.pread(fd, os.fstat(fd).st_size, 0)


def load() -> tuple[CodeType, ...]:
    """The program's parts, to run in order. Both files are closed first, so it cannot change its later runs."""
    compiled = read(COMPILED)
    if compiled[:1] != ACCEPTED:
        compiled = _compile_and_keep()
    os.closerange(SOURCE, COMPILED + 1)
    parts, recursion_limit = marshal.loads(memoryview(compiled)[1:])
    sys.setrecursionlimit(recursion_limit)
    return tuple(parts)


def new_module(name: str) -> dict[str, Any]:
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = FILE_NAME
    vars(module)["__builtins__"] = builtins
    return vars(module)


def report(error: BaseException, crash_status: int = 1) -> int:
    """Say in one line of standard error what was raised and where. Returns the exit status."""
    status = OUT_OF_MEMORY if isinstance(error, MemoryError) else crash_status
    try:
        line = last_line(error, FILE_NAME)
        error.__traceback__ = None  # the frames may hold all the memory there is
        text = f"\n{describe(error)}{f' (line {line})' if line else ''}\n"
        os.write(2, text.encode(errors="replace"))
    except BaseException:
        pass
    return status


def describe(error: BaseException) -> str:
    message = " ".join(str(error)[:200].split())
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def last_line(error: BaseException, file_name: str) -> int:
    line, trace = 0, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == file_name:
            line = trace.tb_lineno
        trace = trace.tb_next
    return line


def flush(*streams: Any) -> None:
    for stream in streams:
        try:  # noqa: SIM105
            stream.flush()
        except Exception:  # closed, or replaced by something that is not a stream
            pass


def _compile_and_keep() -> bytes:
    given, readings, in_function, recursion_limit = marshal.loads(read(SOURCE))
    errors = []
    sys.setrecursionlimit(recursion_limit)  # the compiler's limit on nesting follows it
    for prelude, source in readings:
        try:
            parts = [compile(text, "<prelude>", "exec", dont_inherit=True) for text in (*given, prelude) if text]
            compiled = ACCEPTED + marshal.dumps(((*parts, _compile(source, in_function)), recursion_limit))
            break
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
            errors.append(describe(error))
    else:
        compiled = REJECTED + errors[0].encode(errors="replace")
    os.pwrite(COMPILED, compiled[1:], 1)
    os.pwrite(COMPILED, compiled[:1], 0)
    if compiled[:1] == REJECTED:
        os._exit(1)
    return compiled


def _compile(source: str, in_function: bool) -> CodeType:
    try:
        return compile(source, FILE_NAME, "exec", dont_inherit=True)
    except SyntaxError as error:
        if not (in_function and ("'return' outside" in error.msg or "nonlocal" in error.msg)):
            raise
    # APPS and LiveCodeBench run a script as the body of a function, and some programs rely on it.
    import ast

    body = ast.parse(source, FILE_NAME).body
    module = ast.parse("def __script__(): pass\n__script__()")
    wrapper: Any = module.body[0]
    wrapper.body = [statement for statement in body if not isinstance(statement, ast.ImportFrom)]
    module.body[:0] = [statement for statement in body if isinstance(statement, ast.ImportFrom)]
    return compile(module, FILE_NAME, "exec", dont_inherit=True)


def _open_with_streams(file: Any, *args: Any, **options: Any) -> Any:
    return _open(os.dup(_STREAMS[file]) if isinstance(file, str) and file in _STREAMS else file, *args, **options)


def prepare_runner() -> None:
    """Make the runner look as `python main.py` would, bar the limits that reject right programs."""
    site.setquit()
    site.setcopyright()
    site.sethelper()
    warnings.simplefilter("ignore")
    sys.argv[:] = [FILE_NAME]
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    if not os.access("/dev/stdin", os.F_OK):  # it is a link into /proc, which a bubblewrap lacks
        builtins.open = io.open = _open_with_streams
