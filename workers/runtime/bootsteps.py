"""A worker's start and stop, as Celery bootsteps."""

from __future__ import annotations

import gc
import importlib.metadata
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from celery import bootsteps, signals
from celery.concurrency import prefork

from rewardq.checks.base import Execution
from rewardq.errors import InvalidInput, RewardqError
from rewardq.store.connection import Link
from rewardq.store.for_worker import WorkerStore
from rewardq.store.records import QUEUE_OF, QUEUES, Worker, token
from workers import judges, sandbox
from workers.code import languages
from workers.judges import custom
from workers.runtime.patches import pool
from workers.runtime.rescuer import Rescuer
from workers.runtime.slot_board import board

log = logging.getLogger("rewardq")


@contextmanager
def refusing() -> Iterator[None]:
    """Exit with the reason in one line, where Celery would print a traceback or carry on."""
    try:
        yield
    except RewardqError as error:
        _say(str(error))
        sys.exit(2)


class Preparation(bootsteps.Step):
    """Refuse what cannot keep the promises, then load what the children will share. It all happens before the fork."""

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        conf = worker.app.conf
        with refusing():
            _require_time_limits(worker)
            _greet_redis(conf)
            judges.set_up(conf.rewardq_settings)
        conf.rewardq_worker_id = f"{worker.hostname}/{token()[:8]}"
        gc.freeze()  # or the collector would copy every shared page into every child


class Rescue(bootsteps.StartStopStep):
    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        conf = worker.app.conf
        self._worker, self._drain = worker, conf.rewardq_settings.drain
        self._abilities = _abilities(_queues(worker))
        self._rescuer = conf.rewardq_rescuer = Rescuer(
            WorkerStore(Link(conf.rewardq_address), conf.rewardq_settings), self._describe
        )

    def start(self, worker: Any) -> None:
        for problem in self._abilities["problems"]:
            log.warning("%s", problem)
        pool.child_ended.connect(self._rescuer.child_ended, weak=False)
        signals.worker_shutting_down.connect(self._on_signal, weak=False)
        signals.worker_ready.connect(self._on_ready, weak=False)
        self._rescuer.start()

    def stop(self, worker: Any) -> None:
        self._rescuer.drain(self._drain)
        self._rescuer.wait_until_drained()

    def terminate(self, worker: Any) -> None:
        self._rescuer.drain(0)
        self._rescuer.wait_until_drained()

    def _on_ready(self, **_: object) -> None:
        worker = self._describe()
        slots = f"{worker.slots} slot{'s' * (worker.slots != 1)}"
        _say(f"ready, with {slots} for {' and '.join(worker.queues)} at {self._worker.app.conf.rewardq_address}")

    def _on_signal(self, how: str, **_: object) -> None:
        self._rescuer.drain(self._drain if how == "Warm" and not board.stopping else 0)

    def _describe(self) -> Worker:
        worker = self._worker
        slots = worker.pool.num_processes if worker.pool._pool else 0
        return Worker(
            id=worker.app.conf.rewardq_worker_id,
            name=worker.hostname,
            pid=os.getpid(),
            queues=[] if board.stopping else _queues(worker),
            slots=slots,
            custom=sorted(custom.functions),
            **self._abilities,
        )


def _say(words: str) -> None:
    """At any log level. Celery sends `sys.stderr` to its log."""
    print(f"rewardq: {words}", file=sys.__stderr__, flush=True)


def _require_time_limits(worker: Any) -> None:
    if not issubclass(worker.pool_cls, prefork.TaskPool):
        name = worker.pool_cls.__module__.rpartition(".")[2]
        raise InvalidInput(
            f"the {name} pool ignores time limits, so one stuck check would hang the worker; leave out --pool"
        )
    if worker.pool_start_method != "fork":
        raise InvalidInput(
            "pool children must be forked, to share what they do with the parent; leave out --pool-start-method"
        )
    if not _queues(worker):
        raise InvalidInput(f"the worker would serve nothing; the queues are {' and '.join(QUEUES)}")


def _greet_redis(conf: Any) -> None:
    address = conf.rewardq_address
    if not conf.rewardq_address_was_given:
        _say(f"no URL was given; for clients, export REWARDQ_URL={address}")
    with closing(Link(address)) as link:
        link.greet()


def _queues(worker: Any) -> list[str]:
    return [queue for queue in QUEUES if queue in worker.app.amqp.queues.consume_from]


def _abilities(queues: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {
        "version": importlib.metadata.version("rewardq"),
        "sandbox": "",
        "languages": {},
        "problems": [],
    }
    if QUEUE_OF[Execution.SANDBOXED] in queues:
        confinement = sandbox.self_test()
        found["sandbox"] = confinement.mode
        if confinement.mode == "none":
            found["problems"].append(f"Code checks will be unscored. {confinement.reason} {confinement.remedy}")
        elif confinement.mode == "off":
            found["problems"].append("REWARDQ_SANDBOX=off: programs run unconfined. Unset it unless you trust them.")
        found["languages"], problems = languages.survey()
        found["problems"] += problems
    return found
