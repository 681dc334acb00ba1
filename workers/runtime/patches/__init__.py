"""Extensions of private parts of Celery, billiard and kombu."""

from __future__ import annotations

import billiard.pool
from celery.concurrency.asynpool import AsynPool
from celery.worker.consumer import Consumer
from kombu.transport import redis

from rewardq.errors import InvalidInput

_HOOKS: dict[object, tuple[str, ...]] = {
    AsynPool: ("timers", "_create_worker_process", "_event_process_exit", "_join_exited_workers"),
    billiard.pool: ("GUARANTEE_MESSAGE_CONSUMPTION_RETRY_INTERVAL", "GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT"),
    Consumer: ("on_send_event_buffered", "_flush_events"),
    redis.Channel: ("do_restore", "_queue_bind", "_size", "_brpop_read"),
    redis.Transport: ("_deliver",),
}


def require_hooks() -> None:
    """Raise if a private name that we extend is gone. Our override would otherwise be ignored in silence."""
    for owner, names in _HOOKS.items():
        for name in names:
            if not hasattr(owner, name):
                raise InvalidInput(
                    f"{owner!r} has no `{name}`, which rewardq extends",
                    remedy="install the versions of Celery, billiard and kombu that rewardq requires",
                )
