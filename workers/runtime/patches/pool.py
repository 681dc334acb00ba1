"""Celery's prefork pool, made to replace a child at once and to take the child's subprocesses with it."""

from __future__ import annotations

import multiprocessing
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import billiard.pool
from billiard.process import current_process
from celery import signals
from celery.concurrency import asynpool, prefork
from celery.utils.dispatch import Signal

from workers.runtime.slot_board import board

TASKS_PER_CHILD = 1000
"""Replacing a child and its runners costs about as much as ten small programs."""
KIB_PER_CHILD = 1536 * 1024

child_ended = Signal(name="child_ended")
"""Sent in the parent when a child has exited. Its `recycled` argument says whether that was planned."""

# A child that is being recycled polls for its last result to be read, by default ten times a second.
billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_INTERVAL = 0.002
billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 15_000
# Billiard unlinks its shared-memory files at once, but a folder of its own for them would outlive a killed worker.
multiprocessing.current_process()._config["tempdir"] = tempfile.gettempdir()  # type: ignore[attr-defined]


_AsynPool: Any = asynpool.AsynPool  # its stubs leave out the private methods that are extended here


class _Pool(_AsynPool):  # type: ignore[misc]
    @property
    def timers(self) -> dict[Any, float]:
        """Look for exited children often. A child whose subprocess holds its pipe open exits with no event."""
        return {self.maintain_pool: 0.25}

    def _create_worker_process(self, index: int) -> Any:
        board.use_slot(index)
        return super()._create_worker_process(index)

    def _event_process_exit(self, hub: Any, process: Any) -> None:
        # The event comes a moment before the child can be reaped. Celery would look once, then not for five seconds.
        with suppress(AttributeError):
            process._popen.wait(timeout=0.1)
        super()._event_process_exit(hub, process)

    def _join_exited_workers(self, shutdown: bool = False) -> Any:
        before = list(self._pool)
        exit_codes = super()._join_exited_workers(shutdown)
        for process in before if exit_codes else ():
            if process not in self._pool:
                kill_child(process.pid)
                child_ended.send(sender=None, recycled=process.exitcode == billiard.pool.EX_RECYCLE)
        return exit_codes


class TaskPool(prefork.TaskPool):
    Pool = _Pool


def kill_child(pid: int) -> None:
    """Kill a pool child and its process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def detach_child() -> None:
    """Set up a process that the parent has forked to run checks."""
    os.setpgid(0, 0)  # the whole group is then killed at a hard limit
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")  # the kernel should pick a child before the parent
    multiprocessing.current_process().daemon = False  # or a custom function could not start processes


@signals.worker_process_init.connect
def _prepare_child(**_: object) -> None:
    detach_child()
    board.take_slot(current_process().index)  # type: ignore[attr-defined]


@signals.worker_process_shutdown.connect
def _exit_at_once(exitcode: int, **_: object) -> None:
    # Billiard would sleep until the parent sends SIGTERM, and the parent would log that as a crash.
    os._exit(exitcode & 0xFF)
