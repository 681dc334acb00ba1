"""Let a Python program recurse as deeply on one Python version and host as on another.

Its recursion limit and its memory limit should be all that bound it. Three things would otherwise stop it earlier:
the fixed limit on recursion through C in Python 3.12 and 3.13, a main thread's stack that is small or that Python
takes to be small, and a new thread's stack, which Python 3.10 uses up even for calls between Python functions.
"""

from __future__ import annotations

import _thread
import ctypes
import os
import resource
import sys

TYPE_CHECKING = False  # a runner for native programs has no other use for `typing`
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

LARGE_STACK_BYTES = 1 << 30
_FIRST_THREAD_STACK_BYTES = 512 << 20
_THREAD_STACK_BYTES = 16 << 20
_LIMITS_C_RECURSION = (3, 12) <= sys.version_info < (3, 14)
_C_CALLS = 1 << 30
_THREAD_STATE_INTS = 24  # the counter of C calls lies near the start of `PyThreadState`

_start_plain_thread = _thread.start_new_thread


def stack_limit_is_low() -> bool:
    """Whether the host's hard limit denies a main thread a large stack."""
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    return hard != resource.RLIM_INFINITY and hard < LARGE_STACK_BYTES


def stack_is_small() -> bool:
    if stack_limit_is_low():
        return True
    # Python 3.14 learns the size of the main thread's stack from /proc. Without that, it assumes a few megabytes.
    return sys.version_info >= (3, 14) and not os.access("/proc/self/maps", os.R_OK)


def call_on_large_stack(function: Callable[[], None]) -> None:
    """Call `function` in a thread with a large stack. In a process that it forks, that thread is the main one."""
    errors: list[BaseException] = []
    running = _thread.allocate_lock()

    def run() -> None:
        try:
            _thread.stack_size(_THREAD_STACK_BYTES)
            _lift_c_recursion_limit()
            function()
        except BaseException as error:
            errors.append(error)
        finally:
            running.release()

    running.acquire()
    _thread.stack_size(LARGE_STACK_BYTES)
    _start_plain_thread(run, ())
    running.acquire()
    if errors:
        raise errors[0]


def allow_deep_recursion() -> None:
    """Allow it in this thread and in those that a program starts."""
    _lift_c_recursion_limit()
    _thread.stack_size(_THREAD_STACK_BYTES)
    threading = sys.modules.get("threading")  # it keeps its own references to these functions
    for name in ("start_new_thread", "start_joinable_thread"):
        if hasattr(_thread, name):
            setattr(_thread, name, _with_deep_recursion(getattr(_thread, name)))
            if hasattr(threading, f"_{name}"):
                setattr(threading, f"_{name}", getattr(_thread, name))


def _with_deep_recursion(start_thread: Callable[..., Any]) -> Callable[..., Any]:
    is_first = True

    def start(function: Callable[..., object], *start_args: Any, **start_options: Any) -> Any:
        nonlocal is_first

        def run(*args: Any, **options: Any) -> None:
            _lift_c_recursion_limit()
            function(*args, **options)

        if not is_first:
            return start_thread(run, *start_args, **start_options)
        # Contest programs run their whole solution in one thread. There is no address space for many such stacks.
        is_first = False
        asked = _thread.stack_size(_FIRST_THREAD_STACK_BYTES)
        if asked > _FIRST_THREAD_STACK_BYTES:
            _thread.stack_size(asked)
        try:
            return start_thread(run, *start_args, **start_options)
        finally:
            _thread.stack_size(asked)

    return start


def _lift_c_recursion_limit() -> None:
    """Python has no setting for it, so write to this thread's counter: the field that entering a C call lowers."""
    if not _LIMITS_C_RECURSION:
        return
    api = ctypes.pythonapi
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", api))()
    state = (ctypes.c_int * _THREAD_STATE_INTS).from_address(address)
    before = state[:]
    api.Py_EnterRecursiveCall(b"")
    inside = state[:]
    api.Py_LeaveRecursiveCall()
    after = state[:]
    (counter,) = [index for index, value in enumerate(inside) if before[index] == value + 1 == after[index]]
    state[counter] = _C_CALLS
