"""What a running process, or a tree of them, is using, read from /proc."""

from __future__ import annotations

import os
import resource
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE = resource.getpagesize()
# Fields of /proc/PID/stat, counted from the one after the command's name.
_STATE, _GROUP, _FLAGS, _TIMES, _THREADS, _RESIDENT = 0, 2, 6, slice(11, 15), 17, 21
_PF_EXITING = 4
_READINGS_PER_SEARCH = 5  # the search for deleted files costs more than all the rest of a reading


class Usage(Struct):
    cpu_seconds: float = 0.0
    memory_bytes: int = 0
    threads: int = 0
    busy_seconds: float = 0.0
    """The busiest thread's time on a core or in the queue for one, since the last reading."""
    runnable: bool = False
    """Whether a thread is on a core, or waiting for one, right now."""
    suspended: bool = False
    """Whether a signal such as SIGSTOP, or a debugger, has stopped a thread."""
    unlinked_bytes: int = 0
    """What deleted scratch files hold while they are still open or mapped."""


class Meter:
    """Takes readings of the process `pid` and, with `tree`, of the others in its group."""

    def __init__(self, pid: int, scratch: Path, *, tree: bool, most_threads: int, largest_file: int) -> None:
        self._pid = pid
        self._scratch = os.fsencode(scratch) + b"/"
        self._tree = tree
        self._most_threads = most_threads
        self._largest_file = largest_file
        self._readings = 0
        self._outside_group: set[str] = set()
        self._busy: dict[str, int] = {}

    def read(self) -> Usage:
        usage = Usage()
        self._readings += 1
        busy, self._busy = self._busy, {}
        for pid, fields in self._members():
            usage.cpu_seconds += sum(map(int, fields[_TIMES])) / _TICKS
            usage.threads += int(fields[_THREADS])
            if usage.threads > self._most_threads:
                break
            with suppress(OSError):
                self._read_threads(pid, fields, usage)
        # The maximum, not the sum: threads that wake together queue for a core, which would hide the program's sleep.
        usage.busy_seconds = max((total - busy.get(thread, 0) for thread, total in self._busy.items()), default=0) / 1e9
        # An ended process that the runner has not yet had the CPU time to report is not asleep.
        usage.runnable |= not usage.threads
        return usage

    def _members(self) -> Iterator[tuple[str, list[bytes]]]:
        leader = str(self._pid)
        pids = {name for name in os.listdir("/proc") if name.isdigit()} if self._tree else {leader}  # noqa: PTH208
        self._outside_group &= pids
        for pid in pids - self._outside_group:
            if fields := _stat(f"/proc/{pid}"):
                if pid == leader or int(fields[_GROUP]) == self._pid:
                    yield pid, fields
                else:
                    self._outside_group.add(pid)

    def _read_threads(self, pid: str, leader: list[bytes], usage: Usage) -> None:
        tasks = f"/proc/{pid}/task"
        alone = leader[_THREADS] == b"1"
        living = None  # a leader that has exited before its threads shows neither memory nor descriptors
        for thread in [pid] if alone else os.listdir(tasks):  # noqa: PTH208
            folder = f"{tasks}/{thread}"
            if not (fields := leader if alone else _stat(folder)):
                continue
            usage.runnable |= fields[_STATE] == b"R" or (alone and fields[_STATE] == b"Z" and not self._tree)
            usage.suspended |= fields[_STATE] in (b"T", b"t")
            self._busy[thread] = sum(map(int, _read(f"{folder}/schedstat").split()[:2]))
            if living is None and fields[_STATE] != b"Z":
                living = folder
                usage.memory_bytes += int(fields[_RESIDENT]) * _PAGE
        if living and not self._readings % _READINGS_PER_SEARCH:
            usage.unlinked_bytes += self._unlinked(living)

    def _unlinked(self, thread: str) -> int:
        sizes = {}
        # The size of a file that is only mapped cannot be read, so it counts as the largest allowed.
        for line in _read(f"{thread}/maps").split(b" (deleted)\n")[:-1]:
            mapping = line.rpartition(b"\n")[2]
            if self._scratch in mapping:
                sizes[int(mapping.split()[4])] = self._largest_file
        for link in Path(thread, "fd").iterdir():
            with suppress(OSError):
                if bytes(link.readlink()).startswith(self._scratch):
                    status = link.stat()
                    if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                        sizes[status.st_ino] = status.st_size
        return sum(sizes.values())


def is_ending(pid: int) -> bool:
    """Whether the process has exited or begun to, so that a kill can no longer change its exit status."""
    fields = _stat(f"/proc/{pid}")
    return not fields or (int(fields[_THREADS]) <= 1 and bool(int(fields[_FLAGS]) & _PF_EXITING))


def _stat(folder: str) -> list[bytes]:
    return _read(f"{folder}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    """Empty when the process has gone, or the kernel lacks the file."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except OSError:
        return b""
