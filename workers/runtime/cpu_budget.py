"""Time limits that do not depend on load, for a check that runs in the pool child's own process.

A completion is out of time when it has spent its CPU budget, or when its wall time, less its waits for a CPU, has
passed the wall limit. A signal interrupts Python code; Celery's hard limit kills a child that is stuck in C, and the
parent then applies the same rule.
"""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rewardq.results import Result, Verdict

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# The backstop fires this long after Celery's hard limit should have.
_BACKSTOP_SECONDS = 3.0


class OutOfTime(BaseException):
    """Interrupts a check. It is not an `Exception`, which the interrupted code might catch."""


class Clocks(NamedTuple):
    """A process's clocks, in seconds."""

    cpu: float
    wall: float
    waited: float

    @classmethod
    def of(cls, pid: int) -> Clocks:
        try:
            waited = int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
        except FileNotFoundError:  # a kernel without scheduler statistics
            waited = 0.0
        if pid == os.getpid():
            return cls(time.process_time(), time.monotonic(), waited)
        user, system = _stat(pid)[11:13]
        return cls((int(user) + int(system)) / _TICKS_PER_SECOND, time.monotonic(), waited)


class CpuBudget(NamedTuple):
    cpu: float
    wall: float
    start: Clocks

    def overspent(self, pid: int) -> Result | None:
        """The `time_limit` result, if the process has passed either limit."""
        cpu, wall, waited = (now - then for now, then in zip(Clocks.of(pid), self.start, strict=True))
        if cpu >= self.cpu:
            detail = f"The check used more than its {self.cpu:g} s of CPU time."
        elif wall - waited >= self.wall:
            detail = (
                f"The check was still waiting after {self.wall:g} s, the wall limit for {self.cpu:g} s of CPU time."
                " A function that waits on a service should be an `async def`, which may wait longer and takes no slot."
            )
        else:
            return None
        return Result(verdict=Verdict.TIME_LIMIT, reward=0.0, detail=detail, cpu_seconds=cpu)


@contextmanager
def enforcing(budget: CpuBudget) -> Iterator[None]:
    """Raise `OutOfTime` in the body when the budget is overspent. Code that swallows it meets the hard limit."""

    def disarm() -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, lambda *_: None)
        ignore_soft_limit()

    def interrupt(*_: object) -> None:
        if budget.overspent(os.getpid()):
            disarm()  # here too, as this may be interrupting the `finally` below
            raise OutOfTime

    signal.signal(signal.SIGPROF, interrupt)
    signal.signal(signal.SIGUSR1, interrupt)  # Celery's soft limit, which goes by the wall clock
    signal.setitimer(signal.ITIMER_PROF, budget.cpu, 0.05)
    try:
        yield
    finally:
        disarm()


def ignore_soft_limit() -> None:
    """Ignore Celery's soft limit, which could interrupt a write to Redis. Subprocesses would inherit SIG_IGN."""
    signal.signal(signal.SIGUSR1, lambda *_: None)


@contextmanager
def backstop(hard_limit: float) -> Iterator[None]:
    """Have the kernel kill this process soon after the hard limit: Celery's timers stand still while Redis is away."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, hard_limit + _BACKSTOP_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def is_alive(pid: int) -> bool:
    try:
        return _stat(pid)[0] not in b"ZX"
    except OSError:
        return False


def _stat(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat after the command's name, which may itself hold spaces and brackets."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
