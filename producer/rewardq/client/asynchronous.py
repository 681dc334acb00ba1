"""The client for asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

from rewardq.checks import Check
from rewardq.client import operations, runs, validation
from rewardq.client.base import BaseClient
from rewardq.client.callers import Caller, Event, TimedOut
from rewardq.client.operations import GATHER_SECONDS, SUBMIT_SECONDS, Operation, Wait
from rewardq.client.runs import RunOptions, Snippet
from rewardq.client.validation import Submission
from rewardq.completions import Completion
from rewardq.results import Group, Result, RunResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


class AsyncClient(BaseClient):
    """The calls of `Client` as coroutines. It connects on first use, and is tied to no one event loop."""

    async def score(
        self,
        check: Check,
        completions: Iterable[Completion],
        *,
        group_id: str | None = None,
        timeout: float = GATHER_SECONDS,
    ) -> Group:
        return (await self._all(operations.scoring([validation.one_part(check, completions, group_id)], timeout)))[0]

    async def score_each(
        self, checks: Iterable[Check], completions: Iterable[Completion], *, timeout: float = GATHER_SECONDS
    ) -> list[Result]:
        groups, places = validation.flat_parts(checks, completions)
        return operations.flattened(places, await self._all(operations.scoring(groups, timeout)))

    async def run(self, code: str, *, timeout: float = GATHER_SECONDS, **options: Unpack[RunOptions]) -> RunResult:
        (group,) = await self._all(operations.scoring([runs.one_part(code, options)], timeout))
        return runs.outcome(group.results[0])

    async def run_many(
        self, snippets: Iterable[Snippet], *, timeout: float = GATHER_SECONDS, **options: Unpack[RunOptions]
    ) -> list[RunResult]:
        groups, places = runs.flat_parts(snippets, options)
        results = operations.flattened(places, await self._all(operations.scoring(groups, timeout)))
        return list(map(runs.outcome, results))

    async def submit(
        self,
        check: Check,
        completions: Iterable[Completion],
        *,
        group_id: str | None = None,
        replace: bool = False,
        size: int | None = None,
        start: int = 0,
        timeout: float = SUBMIT_SECONDS,
    ) -> str:
        part = validation.one_part(check, completions, group_id, replace=replace, size=size, start=start)
        return (await self._all(operations.submitting([part], timeout)))[0]

    async def submit_many(
        self, groups: Iterable[Submission], *, replace: bool = False, timeout: float = SUBMIT_SECONDS
    ) -> list[str]:
        return await self._all(operations.submitting(validation.many_parts(groups, replace=replace), timeout))

    async def gather(self, ids: Iterable[str], *, timeout: float = GATHER_SECONDS) -> list[Group]:
        ids = validation.group_ids(ids)
        return operations.in_order(ids, await self._all(operations.gathering(ids, timeout)))

    def as_completed(self, ids: Iterable[str], *, timeout: float = GATHER_SECONDS) -> AsyncIterator[Group]:
        return self._run(operations.gathering(validation.group_ids(ids), timeout))

    async def cancel(self, ids: Iterable[str], *, timeout: float = SUBMIT_SECONDS) -> int:
        return (await self._all(operations.cancelling(validation.group_ids(ids), timeout)))[0]

    async def forget(self, ids: Iterable[str], *, timeout: float = SUBMIT_SECONDS) -> None:
        await self._all(operations.forgetting(validation.group_ids(ids), timeout))

    async def aclose(self) -> None:
        await asyncio.to_thread(self._close)

    close = aclose

    async def __aenter__(self) -> AsyncClient:
        await asyncio.to_thread(self._session)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _all(self, operation: Operation[T]) -> list[T]:
        return [output async for output in self._run(operation)]

    async def _run(self, operation: Operation[T]) -> AsyncIterator[T]:
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Event] = asyncio.Queue()

        def notify(event: Event) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(events.put_nowait, event)

        session = self._open_session() or await asyncio.to_thread(self._session)
        with closing(operation(session, Caller(notify))) as running:
            event: Event | None = None
            while True:
                try:
                    step = running.send(event)
                except StopIteration:
                    return
                event = None
                if not isinstance(step, Wait):
                    yield step
                elif not events.empty():
                    event = events.get_nowait()
                else:
                    alarm = loop.call_later(step.seconds, events.put_nowait, TimedOut())
                    try:
                        event = await events.get()
                    finally:
                        alarm.cancel()
