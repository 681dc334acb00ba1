"""The worker's heartbeat, and the recovery of every task that did not finish: its children's, and dead workers'.

It is a thread, because Celery's event loop stands still while it reconnects and while it shuts down, and a worker whose
heartbeat stops loses its leases.
"""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from rewardq.display import workloads
from rewardq.display.escaping import plain
from rewardq.errors import RewardqError
from rewardq.results import Result
from rewardq.store import migration
from rewardq.store.for_worker import Interruption, Lease, WorkerStore
from rewardq.store.records import Worker
from workers.runtime.patches.pool import kill_child
from workers.runtime.recovery import CHILD_DIED, HANDED_BACK, UNWANTED, recover
from workers.runtime.slot_board import HeldLease, board
from workers.runtime.waiting.supervisor import WaiterSupervisor

log = logging.getLogger("rewardq")

_HEARTBEAT_SECONDS = 0.5
_REMEMBERED_KILLS = 10_000
_LEAVE_SECONDS = 5.0

TERMINATED = Interruption(
    cause="terminated", detail="Terminated by an operator.", result=Result.unscored("Terminated by an operator.")
)
_WORKER_DIED = Interruption(
    cause="worker_died", detail="The worker that ran it stopped sending heartbeats.", attempt=True
)
_QUIET_CAUSES = {
    HANDED_BACK.cause: "The worker was stopping, and handed it back.",
    UNWANTED.cause: "Its group was cancelled, replaced or expired, or another worker had taken it over.",
}


def at_hard_limit(running: HeldLease, limit: float) -> Interruption:
    """Give `time_limit` if the budget was spent. After a kill for another reason, allow more time.

    A check that is within its budget was only short of CPU, which uses no attempt.
    """
    budget = running.budget
    if budget and not board.froze_since(budget.start.wall) and (result := budget.overspent(running.pid)):
        return Interruption(cause="hard_limit", detail=result.detail, result=result)
    detail = f"It was killed at the hard limit of {limit:g} s, without having spent its budget."
    return Interruption(cause="hard_limit", detail=detail, attempt=running.checking and not budget, longer=True)


class Rescuer:
    def __init__(
        self, work: WorkerStore, describe: Callable[[], Worker], supervisors: Sequence[WaiterSupervisor]
    ) -> None:
        self._work, self._describe, self._supervisors = work, describe, supervisors
        self._reasons_by_lease: dict[str, Interruption] = {}
        self._reasons_by_pid: dict[int, Interruption] = {}
        self._unstarted: deque[tuple[str, Interruption]] = deque()
        self._recycles: deque[str] = deque()
        self._hand_back_at = math.inf
        self._failing: dict[str, str] = {}
        self._migration: Iterator[int] | None = None
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="rewardq-rescuer", daemon=True)

    def start(self) -> None:
        for supervisor in self._supervisors:  # a fork is safest before there are threads
            supervisor.supervise()
        threading.Thread(target=board.keep_time, name="rewardq-clock", daemon=True).start()
        self._thread.start()

    def expect_kill(self, pid: int, why: Callable[[HeldLease], Interruption]) -> None:
        """Note why a child is about to be killed."""
        for running in board.running():
            if running.pid == pid:
                with suppress(OSError):  # it has just died anyway
                    self._note(running, why(running))

    def explain(self, pid: int) -> str:
        """Say why this child ended in the middle of a task, for Flower to show."""
        why = self._reasons_by_pid.pop(pid, None) or self._unexpected_death()
        outcome = why.result.verdict if why.result else "interrupted"
        return f"{outcome}: {why.detail or _QUIET_CAUSES[why.cause]}"

    def end_unstarted(self, task_id: str, why: Interruption) -> None:
        self._unstarted.append((task_id, why))
        self._wake.set()

    def child_ended(self, *, recycled: bool, **_: object) -> None:
        if recycled:
            self._recycles.append("recycles")
        else:
            self._wake.set()

    def drain(self, seconds: float) -> None:
        """Take on nothing more, and hand back what is still running after `seconds`. Safe in a signal handler."""
        board.stop()
        self._hand_back_at = min(self._hand_back_at, time.monotonic() + seconds)

    def wait_until_drained(self) -> None:
        self._wake.set()
        self._thread.join(max(0, self._hand_back_at - time.monotonic()) + 2 * _LEAVE_SECONDS)

    def _run(self) -> None:
        connected = True
        while time.monotonic() < self._hand_back_at + _LEAVE_SECONDS:
            self._wake.clear()
            if time.monotonic() >= self._hand_back_at:
                for running in board.running():
                    self._kill(running, HANDED_BACK)
                for supervisor in self._supervisors:
                    supervisor.kill(HANDED_BACK)
            try:
                for supervisor in self._supervisors:
                    supervisor.supervise()
                if self._heartbeat():
                    return
                connected = True
            except RewardqError as error:
                if connected:
                    log.warning("%s; retrying", error)
                connected = False
                if board.stopping and not board.running() and not self._is_waiting():
                    return
            except Exception:  # without this thread the worker would lose every lease
                log.exception("the rescuer failed")
            self._wake.wait(0.05 if board.stopping else _HEARTBEAT_SECONDS)

    def _heartbeat(self) -> bool:
        """Send a heartbeat and recover the tasks that it reports. Returns whether the worker has finished stopping."""
        worker = self._describe()
        worker = replace(worker, problems=(*worker.problems, *self._failing.values()))
        before = board.running()
        leaving = board.stopping and not before and not self._is_waiting()
        counts = Counter(self._recycles.popleft() for _ in range(len(self._recycles)))
        # The board shows a lease before Redis has granted it. Asked about that one, Redis would call it unwanted.
        confirmed = [Lease(each.task, each.token, worker.id) for each in before if each.checking]
        beat = self._work.heartbeat(worker, confirmed, counts, leaving=leaving)

        self._note_failing(beat.failing)

        # The board is read after Redis, so a lease that is missing from it has been dropped or has just ended.
        # Recovering one that has ended does nothing.
        held = {running.token: running for running in board.running()}
        for lease in beat.own:
            if owner := next((supervisor for supervisor in self._supervisors if supervisor.owns(lease)), None):
                if why := owner.why_dropped(lease):
                    recover(self._work, lease, why)
            elif lease.token and lease.token not in held:
                why = self._reasons_by_lease.get(lease.token) or self._unexpected_death()
                recover(self._work, lease, why)
                self._reasons_by_lease.pop(lease.token, None)
        for unwanted in beat.unwanted:
            if unwanted in held and held[unwanted].checking:
                self._kill(held[unwanted], UNWANTED)
        if beat.should_sweep:
            self._sweep()
        self._migrate()
        while self._unstarted:
            task_id, why = self._unstarted[0]
            recover(self._work, Lease(task_id, None, worker.id), why)
            self._unstarted.popleft()
        return leaving and not beat.own

    def _sweep(self) -> None:
        found = self._work.sweep()
        for lease in found.orphans:
            recover(self._work, lease, _WORKER_DIED)
        for task_id in found.resent:
            log.warning("the message for task %s was lost or not started; sent it again", task_id)
        if found.should_migrate and not self._migration:
            self._migration = migration.migrate(self._work.link)

    def _migrate(self) -> None:
        """Go on with a migration, for no longer than heartbeats can wait. After an error a sweep starts it again."""
        steps, self._migration = self._migration, None
        deadline = time.monotonic() + _HEARTBEAT_SECONDS
        for refused in steps or ():
            if refused:
                log.error("refused %d completions. %s", refused, migration.OLD_CLIENT)
            if time.monotonic() > deadline:
                self._migration = steps
                return

    def _is_waiting(self) -> bool:
        return any(supervisor.running for supervisor in self._supervisors)

    def _note_failing(self, failing: dict[str, str]) -> None:
        before, self._failing = self._failing, {}
        for workload, detail in failing.items():
            what = workloads.describe(workload)
            self._failing[workload] = f"It keeps failing at {what}, and leaves that to any other worker. {detail}"
            if workload not in before:
                log.warning("this worker has a problem: %s", plain(self._failing[workload], keep=""))

    def _kill(self, running: HeldLease, why: Interruption) -> None:
        self._note(running, why)
        kill_child(running.pid)

    def _note(self, running: HeldLease, why: Interruption) -> None:
        self._reasons_by_pid[running.pid] = self._reasons_by_lease.setdefault(running.token, why)
        for notes in (self._reasons_by_lease, self._reasons_by_pid):
            if len(notes) > _REMEMBERED_KILLS:  # a task that finishes just before its kill leaves its note behind
                notes.clear()

    @staticmethod
    def _unexpected_death() -> Interruption:
        return HANDED_BACK if board.stopping else CHILD_DIED
