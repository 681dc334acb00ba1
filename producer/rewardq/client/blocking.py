"""The client for ordinary code."""

from __future__ import annotations

import queue
from collections.abc import Iterable, Iterator
from contextlib import closing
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


def connect(url: str | None = None, *, namespace: str | None = None) -> Client:
    """A client of the Redis at `url`, else at $REWARDQ_URL, else of this machine's local cluster, started if need be.

    Raises `Unavailable` within seconds if Redis cannot be reached. `Client(url)` connects on first use instead.
    """
    client = Client(url, namespace=namespace)
    client._session()
    return client


class Client(BaseClient):
    """Submits groups and gathers their results, from any thread. Calls that arrive together share a round trip."""

    def score(
        self,
        check: Check,
        completions: Iterable[Completion],
        *,
        group_id: str | None = None,
        timeout: float = GATHER_SECONDS,
    ) -> Group:
        """Score one group and wait for it. What is unfinished at the deadline is `unscored`, and is cancelled."""
        (group,) = self._run(operations.scoring([validation.one_part(check, completions, group_id)], timeout))
        return group

    def score_each(
        self, checks: Iterable[Check], completions: Iterable[Completion], *, timeout: float = GATHER_SECONDS
    ) -> list[Result]:
        """Score each completion by its own check, for trainers that expose no groups. The deadline is as in `score`."""
        groups, places = validation.flat_parts(checks, completions)
        return operations.flattened(places, self._run(operations.scoring(groups, timeout)))

    def run(self, code: str, *, timeout: float = GATHER_SECONDS, **options: Unpack[RunOptions]) -> RunResult:
        """Run a snippet in the sandbox, ahead of the programs that wait to be scored, and return what it printed.

        If we cannot run it within `timeout`, the verdict is `unscored` and both streams are empty.
        """
        (group,) = self._run(operations.scoring([runs.one_part(code, options)], timeout))
        return runs.outcome(group.results[0])

    def run_many(
        self, snippets: Iterable[Snippet], *, timeout: float = GATHER_SECONDS, **options: Unpack[RunOptions]
    ) -> list[RunResult]:
        """Run snippets side by side. Each is code, or a mapping of `code` and its own options. Equal ones all run."""
        groups, places = runs.flat_parts(snippets, options)
        results = operations.flattened(places, self._run(operations.scoring(groups, timeout)))
        return list(map(runs.outcome, results))

    def submit(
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
        """Enqueue a group, or with `size` and `start` a part of one, and return its id.

        The same id with the same content only reopens `unscored` entries. With other content it raises `GroupConflict`,
        unless `replace` is set. When too much is unscored this waits, and after `timeout` raises `Overloaded`.
        """
        part = validation.one_part(check, completions, group_id, replace=replace, size=size, start=start)
        (id_,) = self._run(operations.submitting([part], timeout))
        return id_

    def submit_many(
        self, groups: Iterable[Submission], *, replace: bool = False, timeout: float = SUBMIT_SECONDS
    ) -> list[str]:
        """Enqueue each `(check, completions)` or `(check, completions, group_id)`, and return their ids."""
        return list(self._run(operations.submitting(validation.many_parts(groups, replace=replace), timeout)))

    def gather(self, ids: Iterable[str], *, timeout: float = GATHER_SECONDS) -> list[Group]:
        """Wait for groups, whichever process submitted them, and return them in the order asked.

        At the deadline the missing results are `unscored` and `complete` is false; a later call can still get them.
        Raises `UnknownGroup` for an id that was never submitted or has expired.
        """
        ids = validation.group_ids(ids)
        return operations.in_order(ids, self._run(operations.gathering(ids, timeout)))

    def as_completed(self, ids: Iterable[str], *, timeout: float = GATHER_SECONDS) -> Iterator[Group]:
        """Yield each group as it finishes, and at the deadline the unfinished ones, as `gather` would return them."""
        return self._run(operations.gathering(validation.group_ids(ids), timeout))

    def cancel(self, ids: Iterable[str], *, timeout: float = SUBMIT_SECONDS) -> int:
        """End whatever these groups have not scored as `unscored`, and return how many completions that was."""
        (cancelled,) = self._run(operations.cancelling(validation.group_ids(ids), timeout))
        return cancelled

    def forget(self, ids: Iterable[str], *, timeout: float = SUBMIT_SECONDS) -> None:
        """Cancel these groups and delete them now, rather than when they expire. Unknown ids are ignored."""
        list(self._run(operations.forgetting(validation.group_ids(ids), timeout)))

    def close(self) -> None:
        """Disconnect. Submitted groups go on being scored, unless this was the local cluster's last client."""
        self._close()

    def __enter__(self) -> Client:
        self._session()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, operation: Operation[T]) -> Iterator[T]:
        events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        session = self._session()
        with closing(operation(session, Caller(events.put))) as running:
            event: Event | None = None
            while True:
                try:
                    step = running.send(event)
                except StopIteration:
                    return
                event = None
                if not isinstance(step, Wait):
                    yield step
                    continue
                try:
                    event = events.get(timeout=step.seconds)
                except queue.Empty:
                    event = TimedOut()
