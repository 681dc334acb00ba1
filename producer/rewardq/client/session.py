"""The two threads that talk to Redis for all of a client's callers.

Callers only post requests and wait, so their deadlines hold whatever Redis does, and requests that arrive together
share a round trip. One thread sends and owns all state; the other waits for news of groups and posts it to the first.
Work that needs many round trips makes one in each turn, so it holds up nothing else.
"""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from rewardq.client.callers import STOPPED_WAITING, Caller, Done, Failed
from rewardq.client.counting import Counting, GivenGroup, GivenSamples
from rewardq.client.deadlines import Expiry, conclude
from rewardq.client.open_groups import OpenGroups
from rewardq.client.sender import Sender
from rewardq.errors import RewardqError, Unavailable
from rewardq.local.membership import Membership
from rewardq.results import Result
from rewardq.settings import Settings
from rewardq.store.address import Address
from rewardq.store.batching import Part
from rewardq.store.connection import Link
from rewardq.store.for_client import ClientStore, GroupRef

log = logging.getLogger("rewardq")

_RETRY_SECONDS = 0.25
_BURST_SECONDS, _BURST_GAP_SECONDS = 0.01, 0.0005
_HEARTBEAT_SECONDS = 1.0
_ACKNOWLEDGE_SECONDS = 0.1
_NO_WORKER_SECONDS = 3.0
_GROUPS_PER_REQUEST = 256
_CANCEL_RETRY_SECONDS = 60.0


@dataclass(slots=True)
class _Job:
    """Work of several round trips. After an outage it starts again, until its deadline."""

    start: Callable[[], Iterator[object]]
    deadline: float
    caller: Caller | None = None
    steps: Iterator[object] | None = None
    expired: deque[Expiry] | None = None
    """The callers that it has yet to answer, if it handles deadlines."""


class Session:
    def __init__(self, address: Address | None, settings: Settings) -> None:
        self._local = None if address else Membership(settings)
        self.address = address or self._local.join()  # type: ignore[union-attr]
        self._store = ClientStore(Link(self.address), settings)
        self._store.link.verify()
        self._store.require_same_version()
        log.info("using %s at %s", "the local cluster" if self._local else "Redis", self.address)

        self._settings = settings
        self._groups = OpenGroups(settings)
        self._sender = Sender(self._store, self._groups, settings)
        self._counting = Counting(self._store)
        self._requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._jobs: deque[_Job] = deque()
        self._reading: Iterator[object] | None = None
        self._unserved: set[str] = set()
        self._outage: Unavailable | None = None
        self._in_doubt = False
        self._closing = False
        self._resume_at = self._heartbeat_at = self._renew_at = self._acknowledge_at = 0.0
        self._threads = [
            threading.Thread(target=target, name=f"rewardq{target.__name__}", daemon=True)
            for target in (self._serve, self._listen)
        ]
        for thread in self._threads:
            thread.start()

    # For any thread. None of these blocks.

    @property
    def trouble(self) -> RewardqError | None:
        """Why the latest attempt to send failed."""
        return self._outage or self._sender.overloaded

    def submit(self, caller: Caller, parts: list[Part], *, gather: bool) -> None:
        self._post(caller, partial(self._groups.submit, caller, parts, gather))

    def gather(self, caller: Caller, ids: list[str]) -> None:
        self._post(caller, partial(self._groups.gather, caller, ids))

    def withdraw(self, caller: Caller, *, cancel: bool = False) -> None:
        if cancel:
            self._requests.put(partial(self._expire, caller, STOPPED_WAITING, cancel=True, wait=0))
        else:
            self._requests.put(partial(self._groups.withdraw, caller))

    def expire(self, caller: Caller, reason: Result, *, cancel: bool, wait: float) -> None:
        """Within `wait` seconds, send the caller its groups with `reason` for what they lack, and then `Done`."""
        self._requests.put(partial(self._expire, caller, reason, cancel=cancel, wait=wait))

    def cancel(self, caller: Caller, ids: list[str], result: Result, *, delete: bool, timeout: float) -> None:
        counts: list[int] = []

        def steps() -> Iterator[None]:
            groups = list(map(GroupRef, self._store.with_parts(ids)))
            self._groups.abandon(groups)
            for count in self._store.cancel(groups, result, delete=delete):
                counts.append(count)
                yield
            if any(counts):
                yield from self._store.drop_cancelled()
            self._groups.abandon(groups)  # news of them may have come meanwhile
            caller.notify(Done(sum(counts)))

        self._post(caller, partial(self._jobs.append, _Job(steps, time.monotonic() + timeout, caller)))

    def count(self, given: GivenGroup | GivenSamples) -> None:
        """Add results that a caller has been given to the run's figures."""
        if self._counting.add(given):
            self._requests.put(lambda: None)

    def size_of(self, id_: str) -> int | None:
        return self._groups.size_of(id_)

    def why_late(self) -> str:
        """The end of a sentence that says why results are late, if we know."""
        if self.trouble:
            return f": {self.trouble}"
        return f": no worker serves the {' or '.join(sorted(self._unserved))} queue" if self._unserved else ""

    def close(self) -> None:
        self._requests.put(partial(setattr, self, "_closing", True))
        for thread in self._threads:
            if thread is not threading.current_thread():  # the collector may close a client from any thread
                thread.join(2)
        if self._local:
            self._local.leave()

    def _post(self, caller: Caller, request: Callable[[], object]) -> None:
        self._requests.put(request)
        if self._closing:
            caller.notify(Failed(Unavailable("the client was closed")))

    # The listening thread.

    def _listen(self) -> None:
        while not self._closing:
            try:
                if news := self._store.news(seconds=2):
                    self._requests.put(partial(self._groups.heard, news))
                if self._groups and time.monotonic() > self._heartbeat_at + _HEARTBEAT_SECONDS:
                    self._store.stay_alive()
            except RewardqError as error:
                self._requests.put(partial(self._news_was_lost, error))
                time.sleep(_RETRY_SECONDS)
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()  # the sending thread's last request wakes this one, and may not have read its reply yet
        self._store.link.close()

    # The sending thread.

    def _serve(self) -> None:
        while not self._closing:
            try:
                self._take_requests()
                self._groups.deliver()
                if time.monotonic() >= self._resume_at:
                    self._take_turn()
            except Unavailable as error:
                self._lose_connection(error)
            except Exception as error:  # a bug here must end the callers' waits, not prolong them
                log.exception("the client failed")
                self._fail_all(error)
                self._resume_at = time.monotonic() + _RETRY_SECONDS
            self._groups.deliver()
        with suppress(RewardqError):
            while self._counting and not self._outage:
                self._counting.send()
            while self._groups.to_acknowledge and not self._outage:
                self._acknowledge()
        self._fail_all(Unavailable("the client was closed"))
        with suppress(RewardqError):
            self._store.leave()

    def _take_requests(self) -> None:
        """Wait for a request or for the next thing that is due, then take all that have come."""
        groups = self._groups
        due = [self._heartbeat_at] if groups else []
        due += [self._sender.resume_at] if groups.outbox else []
        due += [self._acknowledge_at] if groups.to_acknowledge else []
        due += [self._counting.resume_at] if self._counting else []
        due += [0.0] if groups.to_watch or groups.to_read or self._reading or self._jobs else []
        wait = max(0.0, max(min(due), self._resume_at) - time.monotonic()) if due else None
        with suppress(queue.Empty):
            self._requests.get(timeout=wait)()
            # A message costs far more than a small group, so let the rest of a burst of calls catch up with the first.
            burst_end = time.monotonic() + _BURST_SECONDS
            while True:
                groups.deliver()
                in_burst = groups.expects_more() and time.monotonic() < burst_end
                self._requests.get(in_burst, _BURST_GAP_SECONDS)()

    def _take_turn(self) -> None:
        groups, now = self._groups, time.monotonic()
        if self._counting and now >= self._counting.resume_at:  # first, so that no deadline is still to be handled
            self._counting.send()
        if (groups or self._outage) and now >= self._heartbeat_at:
            self._heartbeat()
        if self._in_doubt or now >= self._renew_at:
            groups.watch_again(in_doubt=self._in_doubt)
            self._in_doubt, self._renew_at = False, now + min(30, self._settings.retention / 4)
        if groups.outbox and now >= self._sender.resume_at:
            self._sender.send()
        if groups.to_watch:
            self._watch()
        if groups.to_read or self._reading:
            self._read()
        if self._jobs:
            self._work_on(self._jobs[0])
        if groups.to_acknowledge and now >= self._acknowledge_at:
            self._acknowledge()
        if self._outage:
            log.warning("Redis at %s is back", self.address)
            self._outage = None

    def _watch(self) -> None:
        ids = list(islice(self._groups.to_watch, _GROUPS_PER_REQUEST))
        outcomes = self._store.watch(ids, self._groups.awaited(ids))
        for id_ in ids:
            del self._groups.to_watch[id_]
        self._groups.observed(dict(zip(ids, outcomes, strict=True)))

    def _read(self) -> None:
        reading, self._reading = self._reading or self._read_finished(), None
        for _ in reading:
            self._reading = reading
            break

    def _read_finished(self) -> Iterator[None]:
        ids = list(islice(self._groups.to_read, _GROUPS_PER_REQUEST))
        for id_ in ids:
            del self._groups.to_read[id_]  # after an outage every group is watched again
        for found in self._store.read(ids):
            self._groups.heard([status for status in found.values() if status and status.is_whole])
            self._groups.to_watch |= {id_: None for id_, status in found.items() if not (status and status.is_whole)}
            yield

    def _work_on(self, job: _Job) -> None:
        steps, job.steps = job.steps or job.start(), None
        if time.monotonic() < job.deadline:
            for _ in steps:
                job.steps = steps
                return
        self._jobs.popleft()

    def _acknowledge(self) -> None:
        waiting = self._groups.to_acknowledge
        more_to_free = self._store.acknowledge(waiting[:_GROUPS_PER_REQUEST])
        del waiting[: min(len(waiting) - more_to_free, _GROUPS_PER_REQUEST)]
        self._acknowledge_at = 0.0 if waiting else time.monotonic() + _ACKNOWLEDGE_SECONDS

    def _heartbeat(self) -> None:
        remembered, unserved = self._store.heartbeat()
        self._heartbeat_at = time.monotonic() + min(_HEARTBEAT_SECONDS, self._settings.retention / 4)
        self._in_doubt |= not remembered
        self._groups.to_watch |= dict.fromkeys(self._groups.lost)
        if unserved:
            unserved &= self._groups.queues_older_than(_NO_WORKER_SECONDS)
        for name in sorted(unserved - self._unserved):
            log.warning(
                "no live worker serves the %s queue at %s; start one with `celery -A workers worker` and the same"
                " REWARDQ_URL",
                name,
                self.address,
            )
        self._unserved = unserved

    def _expire(self, caller: Caller, reason: Result, *, cancel: bool, wait: float) -> None:
        # If the deadline came before Redis was even asked, an unknown id must still raise.
        with suppress(Unavailable):
            while not self._outage and any(id_ in self._groups.to_watch for id_ in caller.waits_for):
                self._watch()
        self._groups.deliver()
        groups = self._groups.withdraw(caller)
        if cancel:
            self._groups.abandon(groups)
        if self._outage or not groups:
            caller.notify(Done())
        if groups:
            self._conclude(Expiry(caller, groups, reason, cancel, time.monotonic() + wait))

    def _conclude(self, expiry: Expiry) -> None:
        """Deadlines that pass while others are being handled share their round trips."""
        now, latest = time.monotonic(), self._jobs[-1] if self._jobs else None
        if latest and latest.expired and latest.deadline - now > _CANCEL_RETRY_SECONDS / 2:
            latest.expired.append(expiry)
        else:
            expired, deadline = deque([expiry]), now + _CANCEL_RETRY_SECONDS
            self._jobs.append(_Job(partial(conclude, self._store, expired), deadline, expired=expired))

    def _news_was_lost(self, error: RewardqError) -> None:
        self._in_doubt = True
        if isinstance(error, Unavailable) and error.lasting:
            raise error

    def _lose_connection(self, error: Unavailable) -> None:
        if not self._outage:
            log.warning("%s%s", error, "" if error.lasting else "; retrying")
        if error.lasting:
            self._fail_all(error)
        self._outage, self._in_doubt = error, True
        self._resume_at = self._heartbeat_at = time.monotonic() + _RETRY_SECONDS
        if self._local and not self._closing:
            with suppress(Unavailable):
                self._local.join()  # its supervisor may be what died

    def _fail_all(self, error: Exception) -> None:
        self._groups.deliver()
        self._groups.fail_all(error)
        self._counting.clear()
        while self._jobs:
            if caller := self._jobs.popleft().caller:
                caller.notify(Failed(error))
