"""Run a snippet as `python -u main.py` would, after the cells that came before it, and report as Python does."""

from __future__ import annotations

import _ast
import _io
import atexit
import gc
import io
import os
import sys
import warnings
from types import CodeType
from typing import Any

from workers.code.python.confined.program import COMPILE_ERRORS, flush, new_module

REPLAYING, RUNNING, REJECTED, OUT_OF_MEMORY = b"<", b"+", b"-", b"m"
"""What the state file holds. The snippet can write to it too, so each stands for a verdict that it could earn."""
_STATE = 3
_STREAMS = (0, 1, 2)
_unbuffered: dict[str, io.TextIOWrapper] = {}
"""Names in `sys`, and the streams that `python -u` would give them."""

# Test harnesses set functions of `os` to None.
_pwrite, _dup2, _close = os.pwrite, os.dup2, os.close


def main(names: tuple[str, ...], argv: tuple[str, ...], echo: bool, buffered: bool, recursion_limit: int) -> int:
    """`names` are the files of the earlier cells, and last that of the snippet."""
    *cells, (name, source) = [(name, _read(name)) for name in names]
    sys.setrecursionlimit(recursion_limit)
    namespace = _enter(name, argv)
    if not buffered:
        vars(sys).update(_unbuffered)
    if cells:
        _replay(cells, namespace, echo)
    status = _run(name, source, namespace, echo)
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    del namespace
    _finalize()
    return status


def _read(name: str) -> bytes:
    with io.FileIO(name) as file:
        return file.readall()


def _enter(name: str, argv: tuple[str, ...]) -> dict[str, Any]:
    """Undo what this process has from its runner that a new interpreter would not have."""
    folder = os.getcwd()  # noqa: PTH109
    sys.argv[:] = [name, *argv]
    sys.path.insert(0, folder)
    namespace = new_module("__main__")
    namespace["__file__"] = f"{folder}/{name}"
    for file in os.listdir():  # noqa: PTH208
        if file.endswith(".py") and file != "__main__.py":
            sys.modules.pop(file.removesuffix(".py"), None)  # a given module goes before one that was preloaded
    for module in ("numpy.random", "sympy.core.random"):
        if generator := sys.modules.get(module):
            generator.seed()
    return namespace


def _replay(cells: list[tuple[str, bytes]], namespace: dict[str, Any], echo: bool) -> None:
    """As in a notebook, a cell that fails keeps what it had done, and the next one runs."""
    _note(REPLAYING)
    saved, null = [os.dup(fd) for fd in _STREAMS], os.open(os.devnull, os.O_RDWR)
    for fd in _STREAMS:
        _dup2(null, fd)
    _close(null)
    for name, source in cells:
        try:
            for code in _compile(name, source, echo):
                exec(code, namespace)
        except BaseException:
            pass
        flush(sys.stdout, sys.__stdout__, sys.stderr)
    for fd in _STREAMS:
        _dup2(saved[fd], fd)
        _close(saved[fd])
    if sys.__stdin__ and sys.__stdin__.closed:  # `exit()` closes it
        sys.stdin = open(0, closefd=False)  # noqa: SIM115
    _note(RUNNING)


def _run(name: str, source: bytes, namespace: dict[str, Any], echo: bool) -> int:
    try:
        parts = _compile(name, source, echo)
    except COMPILE_ERRORS as error:
        _note(REJECTED)
        return _report(error)
    try:
        for code in parts:
            exec(code, namespace)
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        if isinstance(error, MemoryError):
            _note(OUT_OF_MEMORY)
        return _report(error)
    return 0


def _compile(name: str, source: bytes, echo: bool) -> list[CodeType]:
    """With `echo`, a last expression is a part of its own that prints its value, unless a semicolon follows it."""
    if not echo:
        return [compile(source, name, "exec", dont_inherit=True)]
    tree: Any = compile(source, name, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    last: Any = tree.body[-1] if tree.body else None
    echoed = []
    if type(last) is _ast.Expr and not _after(last, source).startswith(b";"):
        echoed = [tree.body.pop()]
    return [
        compile(tree, name, "exec", dont_inherit=True),
        compile(_ast.Interactive(echoed), name, "single", dont_inherit=True),
    ]


def _after(node: Any, source: bytes) -> bytes:
    """The rest of the line on which a statement ends."""
    line: bytes = source.splitlines()[node.end_lineno - 1]
    return line[node.end_col_offset :].lstrip()


def _report(error: BaseException) -> int:
    try:
        _drop_our_frames(error)
        flush(sys.stdout)
        sys.excepthook(type(error), error, error.__traceback__)
    except BaseException:  # the snippet's own hook has failed
        sys.__excepthook__(type(error), error, error.__traceback__)
    return 1


def _drop_our_frames(first: BaseException) -> None:
    """Take them out of the tracebacks of an error and of all that led to it."""
    errors, seen = [first], set()
    while errors:
        if id(error := errors.pop()) in seen:
            continue
        seen.add(id(error))
        kept, trace = [], error.__traceback__
        while trace:
            if not str(trace.tb_frame.f_globals.get("__name__")).startswith(("workers.code.", "workers.sandbox.")):
                kept.append(trace)
            trace = trace.tb_next
        for entry in reversed(kept):
            if entry.tb_next is not trace:  # setting it walks the whole rest
                entry.tb_next = trace
            trace = entry
        error.__traceback__ = trace
        grouped = getattr(error, "exceptions", None)
        linked = (error.__cause__, error.__context__, *(grouped if isinstance(grouped, tuple) else ()))
        errors += [each for each in linked if isinstance(each, BaseException)]


def _finalize() -> None:
    """Flush the files that are still open, run destructors, and flush what those wrote."""
    flush(*(value for value in gc.get_objects() if issubclass(type(value), _io._IOBase)))
    sys.modules.pop("__main__", None)
    gc.collect()
    flush(sys.stdout, sys.__stdout__, sys.stderr)


def _note(state: bytes) -> None:
    try:  # noqa: SIM105
        _pwrite(_STATE, state, 0)
    except OSError:  # the snippet has closed it
        pass


def prepare_runner() -> None:
    """Show the warnings that graded programs are spared, and make once what each snippet would have to."""
    filters: Any = warnings.filters
    filters.remove(("ignore", None, Warning, None, 0))
    for name, fd, errors in (("stdout", 1, "surrogateescape"), ("stderr", 2, "backslashreplace")):
        stream = io.TextIOWrapper(io.FileIO(fd, "w", closefd=False), "utf-8", errors, write_through=True)
        vars(stream.buffer)["name"], vars(stream)["mode"] = f"<{name}>", "w"
        _unbuffered.update({name: stream, f"__{name}__": stream})
    _compile("warm_up", b"0", echo=True)  # the first syntax tree makes all the types of its nodes
