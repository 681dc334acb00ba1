"""Keep the host's faults and limits from being charged to a program.

The host is judged only by what it offers before a completion's first process starts and after its last has ended.
How a program behaves has no say, so it cannot pass its own failure off as the host's.
"""

from __future__ import annotations

import errno
import resource
import sys
from collections.abc import Callable
from typing import TypeVar

from rewardq.limits import MIB
from rewardq.results import Result
from workers.grading import BadCheck
from workers.sandbox import resources
from workers.sandbox.errors import HostLimitTooLow, NoSandbox, RunnerLost
from workers.sandbox.inside.recursion import LARGE_STACK_BYTES, stack_limit_is_low
from workers.sandbox.outcome import Limits
from workers.sandbox.rlimits import rlimits_for

T = TypeVar("T")

ONLY_ON_LINUX = "Programs are judged only on Linux. Run code workers there."

_ONE_PROGRAM = Limits(cpu_seconds=1)
# A worker warns unless it has room for the largest usual process, a compiler, and for several programs at once.
_COMFORTABLE = Limits(
    cpu_seconds=60, memory_bytes=2048 * MIB, output_bytes=128 * MIB, scratch_bytes=1024 * MIB, threads=1024
)
# A disk too small ever to have room for a program's whole allowance counts as full with less than this share free.
_SMALL_DISK_SHARE = 0.25
_EXHAUSTED = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO}
_EXHAUSTED |= {errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE}

_too_low: list[str] | None = None
"""The hard limits that are too low for a process of the current completion. None until it starts a process."""


def rule_out_host(judge: Callable[[], T]) -> T:
    """Call `judge`, which scores one completion. If it fails and the host may be why, raise `NoSandbox` instead."""
    global _too_low
    if sys.platform != "linux":
        raise NoSandbox(ONLY_ON_LINUX)
    _too_low = None
    shortage_before = _scratch_shortage()

    def check_host() -> None:
        if _too_low is None:
            return
        if fault := shortage_before or current_fault():
            raise NoSandbox(fault)
        if _too_low:
            raise HostLimitTooLow(f"{_too_low[0]} Raise it, or run code workers on another host.")

    try:
        result = judge()
    except (BadCheck, NoSandbox, RunnerLost):
        check_host()
        raise
    except OSError as error:
        if fault := current_fault() or (error.errno in _EXHAUSTED and f"This host has run out of a resource: {error}."):
            raise NoSandbox(fault) from error
        raise
    if isinstance(result, Result) and result.reward != 1:
        check_host()
    return result


def note_process(too_low: list[str]) -> None:
    """Record that a process is starting, and which of the host's hard limits are too low for it."""
    global _too_low
    _too_low = _too_low or too_low


def lacks_limits() -> bool:
    """Whether a hard limit of this host has been too low for a process of the current completion."""
    return bool(_too_low)


def current_fault() -> str | None:
    """Why this host cannot give a program its allowance right now, if it cannot. Call it while no program runs."""
    return _scratch_shortage() or resources.scratch_write_failure() or resources.thread_shortage(_ONE_PROGRAM.threads)


def warnings() -> tuple[str, ...]:
    """A few sentences for each limit of this host that is low enough to keep some completions from being scored."""
    found = [
        f"{sentence} Checks that allow more than the host does get no verdict here for a failing program."
        for sentence in rlimits_for(_COMFORTABLE)[1]
    ]
    if stack_limit_is_low():
        stack = resource.getrlimit(resource.RLIMIT_STACK)[1]
        found.append(
            f"This host's hard limit on the stack (ulimit -s) is {stack / MIB:,.0f} MiB, so programs are moved to a"
            f" stack of {LARGE_STACK_BYTES // MIB:,} MiB, whatever their memory limit. Make it unlimited if you can."
        )
    shortages = resources.scratch_shortage(_COMFORTABLE.scratch_bytes), resources.thread_shortage(_COMFORTABLE.threads)
    return (*found, *filter(None, shortages))


def _scratch_shortage() -> str | None:
    return resources.scratch_shortage(_ONE_PROGRAM.scratch_bytes, or_share=_SMALL_DISK_SHARE)
