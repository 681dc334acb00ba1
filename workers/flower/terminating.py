"""Terminate, on our pages and Flower's own. Both go through the store, so they work when a worker does not answer."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from flower.api.control import TaskRevoke
from kombu.exceptions import KombuError
from msgspec.structs import replace
from tornado import web

from rewardq.display import phrases
from rewardq.results import Result
from rewardq.store.for_operator import end_named
from rewardq.store.for_worker import Interruption, Lease, WorkerStore
from rewardq.store.inspection_records import Running
from workers.flower.handler import Page
from workers.runtime import telemetry
from workers.runtime.recovery import recover
from workers.runtime.rescuer import TERMINATED

_WORKER_SECONDS = 1.0
"""How long a worker has to act on a Terminate by itself."""
_ENDED = "That run had already ended."
# With `longer`, a batch is split, so that if another of its completions was the one that hung, that shows by itself.
_THE_REST = Interruption(cause=TERMINATED.cause, longer=True)


class _Terminating(Page):
    def refuse_if_read_only(self) -> None:
        if self.application.options.read_only:
            raise web.HTTPError(403, "Read only mode is enabled")

    async def end_task(self, task: Running) -> None:
        if not (task.orphaned or task.waits):
            with suppress(KombuError, OSError):
                await asyncio.to_thread(self.capp.control.revoke, task.message_ids, terminate=True)
            await asyncio.sleep(_WORKER_SECONDS)
        await self.end_lease(Lease(task.task, task.lease, task.worker), TERMINATED)

    async def end_lease(self, lease: Lease, why: Interruption) -> None:
        """This does nothing if the worker has ended the lease. If not, it stops the run at its next heartbeat."""
        await self.ask(recover, WorkerStore(self.store.link, self.capp.conf.rewardq_settings), lease, why)


class Terminate(_Terminating):
    @web.authenticated
    async def post(self) -> None:
        """End a run's completions in `group`, or only the one at `index`. With no group, end all of the task."""
        self.refuse_if_read_only()
        lease, group, index = self.text("lease"), self.text("group", ""), self.get_argument("index", type=int)
        running = await self.ask(self.store.running, group=group or None)
        task = next((each for each in running if each.lease == lease and index in (None, *each.indexes)), None)
        if task is None:
            self.finish({"message": _ENDED})
            return
        if group and index is not None:
            task = replace(task, indexes=[index])
        others = task.completions - len(task.indexes)
        if not group or not others:
            await self.end_task(task)
            self.finish({"message": f"Terminated {phrases.whole_task(task)}."})
        elif incident := await self.ask(end_named, self.store.link, task, Result.unscored(TERMINATED.detail or "")):
            telemetry.log_incident(incident)
            await self.end_lease(Lease(task.task, task.lease, task.worker), _THE_REST)
            rest = f"The {phrases.counted(others, 'other')} in its task will be scored again."
            self.finish({"message": f"Terminated {phrases.named(task)}. {rest}"})
        else:
            self.finish({"message": _ENDED})


class Revoke(_Terminating, TaskRevoke):  # type: ignore[misc]
    """Flower's own button and API. A task's message may be an old one, of a worker that has died since."""

    @web.authenticated
    async def post(self, message_id: str) -> None:
        self.refuse_if_read_only()
        if not self.get_argument("terminate", default=False, type=bool):
            await super().post(message_id)
            return
        task_id = message_id.rpartition("-")[0]
        # If it waits for another attempt, this ends it. If it runs, or starts meanwhile, it is found below.
        waited = await self.ask(self.store.is_waiting, task_id)
        await self.end_lease(Lease(task_id, None, ""), TERMINATED)
        if task := next((each for each in await self.ask(self.store.running) if each.task == task_id), None):
            await self.end_task(task)
            self.finish({"message": f"Terminated {phrases.whole_task(task)}."})
        else:
            self.finish({"message": "Terminated while it waited." if waited else _ENDED})
