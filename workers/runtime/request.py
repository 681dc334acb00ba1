"""What the parent does when Celery is about to kill a child: tell the rescuer why, while that can still be known."""

from __future__ import annotations

import signal as signals
from typing import Any

from celery.exceptions import TimeLimitExceeded, WorkerLostError
from celery.worker import request

from workers.runtime.rescuer import TERMINATED, Rescuer, at_hard_limit


class Request(request.Request):
    _outcome: str | None = None

    @property
    def _rescuer(self) -> Rescuer:
        rescuer: Rescuer = self.task.app.conf.rewardq_rescuer
        return rescuer

    @property
    def _pid(self) -> int:
        return int(self.worker_pid or 0)

    def on_timeout(self, soft: bool, timeout: float) -> None:
        if not soft:  # the child decides what the soft limit means
            super().on_timeout(soft, timeout)

    def on_failure(self, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False) -> None:
        """At a hard limit this comes first, while the child still lives."""
        error = getattr(exc_info.exception, "exc", exc_info.exception)
        if isinstance(error, TimeLimitExceeded):
            self._rescuer.expect_kill(self._pid, lambda running: at_hard_limit(running, error.args[0]))
        if isinstance(error, TimeLimitExceeded | WorkerLostError):
            # The rescuer logs one line for it. Celery's traceback would only show Celery.
            self._outcome, return_ok = self._rescuer.explain(self._pid), True
        super().on_failure(exc_info, send_failed_event, return_ok)

    def terminate(self, pool: Any, signal: Any = None) -> None:
        """Flower's Terminate button. Whatever signal it asks for, only SIGKILL is sure."""
        self._rescuer.expect_kill(self._pid, lambda _: TERMINATED)
        super().terminate(pool, signals.SIGKILL)

    def revoked(self) -> bool:
        revoked = super().revoked()
        if revoked and not self.time_start:  # otherwise its message would be missed, and sent again
            self._rescuer.end_unstarted(self.args[0], TERMINATED)
        return revoked

    def send_event(self, type: str, **fields: Any) -> None:  # noqa: A002 (Celery's name)
        if type == "task-failed" and self._outcome:
            fields.update(exception=self._outcome, traceback=None)  # Celery's own reads "ExceptionWithTraceback()"
        super().send_event(type, **fields)
