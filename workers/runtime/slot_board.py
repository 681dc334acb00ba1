"""What each pool child is doing, in memory that it shares with its parent.

The parent can read it after the child has died, and while Redis is away. The children read it to share out the
idle slots.
"""

from __future__ import annotations

import mmap
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

from workers.runtime.cpu_budget import Clocks, CpuBudget, is_alive

# Several records, each written on its own: the parent must never see a held lease half rewritten.
_LEASE = struct.Struct("i20s20s")  # pid, task id, token
_CHECKING = struct.Struct("??7d")  # whether it is checking, whether it has a budget, the budget
_IDLE_SINCE = struct.Struct("d")
_BORROWING = struct.Struct("HH")  # the idle slots that it wants, and those that it uses
_SLOT_BYTES = 128
_IDLE_SINCE_AT, _BORROWING_AT, _CHECKING_AT = 48, 56, 64
_SLOTS = 4096
_TICK_SECONDS, _FREEZE_SECONDS = 0.1, 1.0
_IDLE_SECONDS = 0.05  # a shorter pause may be only the gap between two tasks


class HeldLease(NamedTuple):
    pid: int
    task: str
    token: str
    checking: bool
    """False while the child talks to Redis."""
    budget: CpuBudget | None
    """Set while one completion is checked in the child's own process, which is when it can be blamed."""


class SlotBoard:
    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _SLOT_BYTES * (1 + _SLOTS))
        self._clock = memoryview(self._memory)[8:24].cast("d")  # the parent's last tick, and its last thaw
        self._slots_used = memoryview(self._memory)[24:28].cast("I")
        self._own = 0

    @property
    def stopping(self) -> bool:
        """The worker has been told to stop, and takes on nothing more."""
        return bool(self._memory[0])

    def stop(self) -> None:
        self._memory[0] = 1

    def froze_since(self, moment: float) -> bool:
        """Whether the worker has been paused since `moment`, as by SIGSTOP. A paused check seems to be asleep."""
        tick, thaw = self._clock
        return bool(tick) and (time.monotonic() - tick > _FREEZE_SECONDS or thaw > moment)

    # In a child.

    def take_slot(self, index: int) -> None:
        self._own = _SLOT_BYTES * (1 + index)
        self._memory[self._own : self._own + _SLOT_BYTES] = bytes(_SLOT_BYTES)
        _LEASE.pack_into(self._memory, self._own, os.getpid(), b"", b"")

    @contextmanager
    def holding(self, task: str, token: str) -> Iterator[None]:
        """Show a lease as held, from before it is claimed until it ends. The parent recovers any that is not held."""
        _LEASE.pack_into(self._memory, self._own, os.getpid(), task.encode(), token.encode())
        try:
            yield
        finally:
            self._write(_IDLE_SINCE_AT, _IDLE_SINCE.pack(time.monotonic()))
            _LEASE.pack_into(self._memory, self._own, os.getpid(), b"", b"")

    @contextmanager
    def checking(self, budget: CpuBudget | None) -> Iterator[None]:
        figures = (budget.cpu, budget.wall, *budget.start) if budget else (0,) * 7
        _CHECKING.pack_into(self._memory, self._own + _CHECKING_AT, True, budget is not None, *figures)
        try:
            yield
        finally:
            self._memory[self._own + _CHECKING_AT] = 0

    def borrow(self, wanted: int) -> int:
        """Ask for idle slots, and return how many may be used. Ask often: a slot that gets a task is taken back.

        Those who ask get equal shares. Two who take the same slot at one moment find that out at their next call.
        """
        idle, others = 0, []
        for at in self._slots() if wanted else ():
            pid, _, token = _LEASE.unpack_from(self._memory, at)
            if not token[0]:
                (since,) = _IDLE_SINCE.unpack_from(self._memory, at + _IDLE_SINCE_AT)
                idle += at != self._own and time.monotonic() - since > _IDLE_SECONDS and is_alive(pid)
            elif at != self._own and any(theirs := _BORROWING.unpack_from(self._memory, at + _BORROWING_AT)):
                others += [theirs] if is_alive(pid) else []
        share = _fair_share(idle, [wanted, *(theirs for theirs, _ in others)])
        taken = max(0, min(wanted, share, idle - sum(used for _, used in others)))
        self._write(_BORROWING_AT, _BORROWING.pack(wanted, taken))
        return taken

    def _write(self, offset: int, record: bytes) -> None:
        """Unlike `pack_into`, this does not clear the record first."""
        self._memory[self._own + offset : self._own + offset + len(record)] = record

    # In the parent.

    def use_slot(self, index: int) -> None:
        self._slots_used[0] = max(self._slots_used[0], index + 1)

    def keep_time(self) -> NoReturn:
        """Tick for ever, so that a gap between ticks shows a pause. Run it in a thread of its own."""
        self._clock[0] = time.monotonic()
        while True:
            time.sleep(_TICK_SECONDS)
            if (now := time.monotonic()) - self._clock[0] > _FREEZE_SECONDS:
                self._clock[1] = now
            self._clock[0] = now

    def running(self) -> list[HeldLease]:
        """The leases that live children hold."""
        found = []
        for at in self._slots():
            pid, task, token = _LEASE.unpack_from(self._memory, at)
            if pid and token[0] and is_alive(pid):
                checking, has_budget, cpu, wall, *start = _CHECKING.unpack_from(self._memory, at + _CHECKING_AT)
                budget = CpuBudget(cpu, wall, Clocks(*start)) if checking and has_budget else None
                found.append(HeldLease(pid, task.decode(), token.decode(), checking, budget))
        return found

    def _slots(self) -> range:
        return range(_SLOT_BYTES, _SLOT_BYTES * (1 + self._slots_used[0]), _SLOT_BYTES)


def _fair_share(slots: int, wanted: list[int]) -> int:
    """The lowest cap on what each one gets at which all the slots are in use, or every want is met."""
    return next((cap for cap in range(slots) if sum(min(cap, each) for each in wanted) >= slots), slots)


board = SlotBoard()
"""The one board of this worker. It is made on import, and so before the pool forks."""
