"""What the parent does when Celery is about to kill a child: tell the rescuer why, while that can still be known."""

from __future__ import annotations

import signal as signals
from typing import Any

from celery.worker import request

from rewardq.results import Result
from rewardq.store.work import Interruption
from workers.rescue import Rescuer, at_hard_limit

_TERMINATED = "Terminated by an operator."


class Request(request.Request):
    _reason: str | None = None

    @property
    def _rescuer(self) -> Rescuer:
        rescuer: Rescuer = self.task.app.conf.rewardq_rescuer
        return rescuer

    def on_timeout(self, soft: bool, timeout: float) -> None:
        if not soft:
            self._reason = f"Killed at its hard time limit of {timeout:g} s."
            self._rescuer.foresee(int(self.worker_pid or 0), lambda running: at_hard_limit(running, timeout))
            super().on_timeout(soft, timeout)

    def terminate(self, pool: Any, signal: Any = None) -> None:
        """Flower's Terminate button. Whatever signal it asks for, only SIGKILL is sure."""
        why = Interruption(cause="terminated", detail=_TERMINATED, result=Result.unscored(_TERMINATED))
        self._rescuer.foresee(int(self.worker_pid or 0), lambda _: why)
        super().terminate(pool, signals.SIGKILL)

    def revoked(self) -> bool:
        revoked = super().revoked()
        if revoked and not self.time_start:  # otherwise its message would be missed, and sent again
            detail = "Revoked by an operator."
            self._rescuer.end_unstarted(
                self.args[0], Interruption(cause="terminated", detail=detail, result=Result.unscored(detail))
            )
        return revoked

    def send_event(self, type: str, **fields: Any) -> None:  # noqa: A002 (Celery's name)
        if type == "task-failed" and self._reason:
            fields.update(exception=self._reason, traceback=None)  # Celery's own reads "ExceptionWithTraceback()"
        super().send_event(type, **fields)
