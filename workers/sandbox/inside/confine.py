"""The steps by which a runner's child gives up its rights."""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import struct
import sys

Rlimits = tuple[tuple[int, tuple[int, int]], ...]

OWN_PID = 0x7E57AB1E
"""A placeholder in a seccomp filter, which each process replaces with its own id."""

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38
_SECCOMP_MODE_FILTER = 2
_LANDLOCK_RESTRICT_SELF = 446
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2
_OPEN_FILES = 256

libc = ctypes.CDLL(None, use_errno=True)
if sys.platform == "linux":  # workers import this module on any system
    _prctl, _syscall = libc.prctl, libc.syscall
    _prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)


class SeccompFilter:
    """A seccomp program, laid out ahead of the fork so that a child has only its id to fill in."""

    def __init__(self, program: bytes) -> None:
        self._buffer = ctypes.create_string_buffer(program, len(program))
        self._words = memoryview(self._buffer).cast("B").cast("I")
        self._own_pid = [index for index, word in enumerate(self._words) if word == OWN_PID]
        self._header = ctypes.create_string_buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(self._buffer)))
        self._address = ctypes.addressof(self._header)

    def load(self) -> None:
        pid = os.getpid()
        for index in self._own_pid:
            self._words[index] = pid
        if _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, self._address, 0, 0):
            raise _failure("seccomp")


def prepare_runner() -> None:
    """Apply, once in the runner, the restrictions that its children inherit."""
    if _prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0):
        raise _failure("prctl")
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # older gVisor lacks it; orphans are then killed, but not measured
    # Root keeps one capability, with which it reads a Python that another user owns. Landlock still applies.
    header, held = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0)), (ctypes.c_uint32 * 6)()
    libc.capget(header, held)
    kept = held[1] & _CAP_DAC_READ_SEARCH
    if libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)):
        raise _failure("capset")
    resource.setrlimit(resource.RLIMIT_NPROC, (resource.getrlimit(resource.RLIMIT_NPROC)[1],) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, _OPEN_FILES))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def confine(runner: int, rlimits: Rlimits, ruleset: int | None, calls: SeccompFilter | None) -> None:
    """In a new child of the process `runner`: apply its resource limits, Landlock ruleset and seccomp filter."""
    os.setpgid(0, 0)
    _prctl(_PR_SET_PDEATHSIG, 9, 0, 0, 0)
    if os.getppid() != runner:
        raise ProcessLookupError("the runner has gone")
    for kind, limit in rlimits:
        resource.setrlimit(kind, limit)
    if ruleset is not None and _syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0):
        raise _failure("Landlock")
    if calls is not None:
        calls.load()


def _failure(step: str) -> OSError:
    return OSError(ctypes.get_errno(), f"{step}: {os.strerror(ctypes.get_errno())}")
