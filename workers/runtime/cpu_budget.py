"""Time limits that do not depend on load, for a check that runs in the pool child's own process.

A check is stopped when it has spent its CPU budget, or when its wall time, less its waits for a CPU, has passed the
wall limit. A signal interrupts Python code; Celery's hard limit kills a child that is stuck in C, and the parent then
applies the same rule. Only the check's own thread is charged, with the threads and processes that it starts. While one
of those is computing, the check is not waiting, and may go on.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rewardq import blame
from rewardq.results import Result

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# The backstop fires this long after Celery's hard limit should have.
_BACKSTOP_SECONDS = 3.0
_NOTICEABLE_SECONDS = 0.05

_Stat = list[bytes]
"""The fields of /proc/PID/stat after the command's name."""
_STATE, _PARENT, _OWN_TIMES, _CHILD_TIMES, _STARTED = 0, 1, slice(11, 13), slice(13, 15), 19


class OutOfTime(BaseException):
    """Interrupts a check. It is not an `Exception`, which the interrupted code might catch."""


class Clocks(NamedTuple):
    """A process's clocks, in seconds. The first three are its main thread's."""

    cpu: float
    wall: float
    waited: float
    other_threads: float
    ended_children: float

    @classmethod
    def of(cls, pid: int) -> Clocks:
        try:
            waited = int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
        except FileNotFoundError:  # a kernel without scheduler statistics
            waited = 0.0
        if pid == os.getpid():
            cpu, of_process, children = time.thread_time(), time.process_time(), sum(os.times()[2:4])
        else:
            cpu, stat = _seconds(_main_thread(pid)[_OWN_TIMES]), _stat(pid)
            of_process, children = _seconds(stat[_OWN_TIMES]), _seconds(stat[_CHILD_TIMES])
        return cls(cpu, time.monotonic(), waited, of_process - cpu, children)

    def since(self, start: Clocks) -> Clocks:
        return Clocks(*(now - then for now, then in zip(self, start, strict=True)))


class CpuBudget(NamedTuple):
    cpu: float
    wall: float
    start: Clocks

    def cpu_if_passed(self, pid: int) -> float | None:
        """The CPU seconds that the process's main thread has used, if it has passed either limit."""
        used = Clocks.of(pid).since(self.start)
        return used.cpu if used.cpu >= self.cpu or used.wall - used.waited >= self.wall else None

    def overspent(self, pid: int) -> Result | None:
        """The result for a check that has the process to itself, if it has passed either limit."""
        if (cpu := self.cpu_if_passed(pid)) is None:
            return None
        if cpu < self.cpu and sys.platform == "linux":
            theirs, is_short_of_cpu = self._of_those_started(pid, left=self.cpu - cpu)
            if is_short_of_cpu:
                return None
            cpu += theirs
        waited = (
            f"The check was still waiting after {self.wall:g} s, the wall limit for {self.cpu:g} s of CPU time."
            " A function that waits on a service should be an `async def`, which may wait longer and takes no slot."
        )
        return blame.past_time_limit(cpu, self.cpu, waited)

    def _of_those_started(self, pid: int, left: float) -> tuple[float, bool]:
        """The CPU seconds of a check's threads and processes, and whether it is late only as they lacked a CPU."""
        before = Clocks.of(pid).since(self.start)  # a child that ends during the search must not count twice
        threads, processes = _started(pid, within=before.wall)
        of_threads = sum(_seconds(each[_OWN_TIMES]) for each in threads)
        of_processes = sum(_seconds(each[_OWN_TIMES] + each[_CHILD_TIMES]) for each in processes)
        after = Clocks.of(pid).since(self.start)
        # The time that a thread or a process spent waiting for a CPU is lost when it ends, which may be just now.
        if of_processes + after.ended_children + after.other_threads > _NOTICEABLE_SECONDS:
            threads.append(_main_thread(pid))
        of_processes += before.ended_children
        is_computing = any(each[_STATE] == b"R" for each in threads + processes)
        return of_threads + of_processes, is_computing and of_processes + max(of_threads, after.other_threads) < left


@contextmanager
def enforcing(budget: CpuBudget, note: Callable[[Result], object] = lambda _: None) -> Iterator[None]:
    """Raise `OutOfTime` in the body when the budget is overspent. Code that swallows it meets the hard limit.

    `note` is first given the result, while the processes that the body started are still there to be measured.
    """
    has_searched = is_searching = False

    def disarm() -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, lambda *_: None)
        ignore_soft_limit()

    def interrupt(*_: object) -> None:
        """The search for what the body started spends the body's CPU time, so it is made once, and not interrupted."""
        nonlocal has_searched, is_searching
        cpu = None if is_searching else budget.cpu_if_passed(os.getpid())
        if cpu is None or (has_searched and cpu < budget.cpu):
            return
        has_searched = is_searching = True
        if result := budget.overspent(os.getpid()):
            disarm()  # here too, as this may be interrupting the `finally` below
            note(result)
            raise OutOfTime
        is_searching = False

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
        return _stat(pid)[_STATE] not in b"ZX"
    except OSError:
        return False


def _started(pid: int, within: float) -> tuple[list[_Stat], list[_Stat]]:
    """The threads and the descendants that a process has started in the last `within` seconds."""
    since = int((time.clock_gettime(time.CLOCK_BOOTTIME) - within) * _TICKS_PER_SECOND)
    threads = [each for other, each in _stats(f"{pid}/task").items() if other != pid and int(each[_STARTED]) >= since]
    recent = {other: each for other, each in _stats("").items() if int(each[_STARTED]) >= since}
    descendants, parents = [], {pid}
    while parents := {other for other, each in recent.items() if int(each[_PARENT]) in parents}:
        descendants += [recent[other] for other in parents]
    return threads, descendants


def _seconds(ticks: list[bytes]) -> float:
    return sum(map(int, ticks)) / _TICKS_PER_SECOND


def _main_thread(pid: int) -> _Stat:
    return _stat(f"{pid}/task/{pid}")


def _stats(folder: str) -> dict[int, _Stat]:
    """For each process or thread in this folder of /proc."""
    found = {}
    for name in filter(str.isdigit, os.listdir(f"/proc/{folder}")):  # noqa: PTH208
        with suppress(OSError):  # it has ended
            found[int(name)] = _stat(f"{folder}/{name}")
    return found


def _stat(pid: int | str) -> _Stat:
    """The command's name may itself hold spaces and brackets."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
