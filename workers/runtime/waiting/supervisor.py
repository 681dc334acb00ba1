"""The parent's side of a waiter: start it, kill it at a limit, and say why its leases were dropped."""

from __future__ import annotations

import gc
import logging
import os
import resource
import signal
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from billiard.process import current_process
from msgspec.structs import replace

from rewardq import blame
from rewardq.checks import custom
from rewardq.local.programs import die_with_parent
from rewardq.store.for_waiter import WaitingTasks
from rewardq.store.for_worker import Interruption, Lease, WorkerStore
from rewardq.store.tokens import token
from workers.runtime.cpu_budget import Clocks, CpuBudget
from workers.runtime.patches.pool import detach_child, kill_child
from workers.runtime.recovery import CHILD_DIED, HANDED_BACK
from workers.runtime.slot_board import board
from workers.runtime.waiting.activity import Activity
from workers.runtime.waiting.waiter import Waiter

log = logging.getLogger("rewardq")

# By default the collector would walk the calls in flight every few calls.
_OBJECTS_A_COLLECTION = 50_000
_IDLE_SILENCE = 60.0
"""A waiter with no calls is replaced if it has not looked for tasks for this long."""
_BLOCKED = (
    "It blocked the event loop for {:g} s. In an `async def`, await every slow call, or wrap it in `asyncio.to_thread`."
)
_DIED = replace(CHILD_DIED, worker_fault=False)
_AT_HARD_LIMIT = Interruption(
    cause="hard_limit",
    detail="Its event loop was killed at a call's hard limit, as the calls on it compute or block and do not await.",
    attempt=True,
)


class _End(NamedTuple):
    """Why a waiter ended. If one call is to blame, the others are handed back."""

    why: Interruption
    culprit: str = ""


class WaiterSupervisor:
    """Keeps one waiter running. The waiter dies with the thread that started it."""

    def __init__(self, workload: str, worker_id: str, connect: Callable[[], WorkerStore], most_calls: int) -> None:
        self.workload = workload
        self._worker_id, self._connect, self._most_calls = worker_id, connect, most_calls
        self._own = token()[:6]
        """Starts the leases of all its waiters. `_prefix` starts those of the latest."""
        self._prefix = ""
        self._pid = 0
        self._activity = Activity.shared()
        self._step: tuple[int, Clocks] | None = None
        self._end = _End(_DIED)

    @property
    def running(self) -> bool:
        return bool(self._pid)

    def supervise(self) -> None:
        """Notice a waiter that has died, kill one that has passed a limit, and start one if there is none."""
        if self._pid and os.waitpid(self._pid, os.WNOHANG)[0]:
            kill_child(self._pid)
            self._pid, self._end = 0, _End(HANDED_BACK if board.stopping else _DIED, self._activity.lease.decode())
        elif self._pid and (end := self._past_a_limit()):
            self.kill(*end)
        if not self._pid and not board.stopping:
            try:
                self._start()
            except OSError as error:  # the heartbeat must go on
                log.warning("cannot start a waiter for %s: %s", self.workload, error)

    def kill(self, why: Interruption, culprit: str = "") -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            kill_child(self._pid)
            os.waitpid(self._pid, 0)
            self._pid, self._end = 0, _End(why, culprit)

    def owns(self, lease: Lease) -> bool:
        return str(lease.token).startswith(self._own + "-")

    def why_dropped(self, lease: Lease) -> Interruption | None:
        """For a lease that it owns. None while a live waiter holds it."""
        if self._pid and str(lease.token).startswith(self._prefix):
            return None
        if self._end.culprit not in ("", lease.token):
            return HANDED_BACK
        return replace(self._end.why, isolate=self.workload.startswith(custom.WORKLOAD_PREFIX))

    def _past_a_limit(self) -> _End | None:
        activity = Activity.from_buffer_copy(self._activity)
        if not activity.lease:
            self._step = None
        elif not self._step or self._step[0] != activity.step or board.froze_since(self._step[1].wall):
            self._step = activity.step, Clocks.of(self._pid)
        elif (cpu := CpuBudget(activity.cpu, activity.wall, self._step[1]).cpu_if_passed(self._pid)) is not None:
            result = blame.past_time_limit(cpu, activity.cpu, _BLOCKED.format(activity.wall))
            return _End(Interruption(cause="hard_limit", detail=result.detail, result=result), activity.lease.decode())
        now = time.monotonic()
        if now < (activity.hard_deadline or activity.last_look + _IDLE_SILENCE) or board.froze_since(now - 1):
            return None
        return _End(_AT_HARD_LIMIT if activity.hard_deadline else _DIED)

    def _start(self) -> None:
        self._prefix, self._activity, self._step = f"{self._own}-{token()[:6]}", Activity.shared(), None
        self._activity.last_look = time.monotonic()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads, which the pool also does
            self._pid = os.fork()
        if not self._pid:
            try:
                self._be_the_waiter()
            except BaseException:
                log.exception("a waiter could not start")
            os._exit(1)

    def _be_the_waiter(self) -> None:
        die_with_parent()
        detach_child()
        current_process().name = "Waiter"  # for the log
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # Celery's, for the parent
            signal.signal(number, signal.SIG_DFL)
        with suppress(ValueError):  # each call may hold a socket
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        work = self._connect()
        tasks = WaitingTasks(work.link, self.workload, self._worker_id, os.getpid(), self._prefix)
        Waiter(work, tasks, self._activity, self._most_calls).run()
