"""The two threads that talk to Redis for all of a client's callers.

Callers only post requests and wait, so their deadlines hold whatever Redis does, and requests that arrive together
share a round trip. One thread sends and owns all state; the other waits for finished groups and posts them to it.
"""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from rewardq.client.open_groups import Call, OpenGroups
from rewardq.errors import Overloaded, RewardqError, Unavailable
from rewardq.local.membership import Membership
from rewardq.results import Group, Result
from rewardq.settings import Settings
from rewardq.store.address import Address
from rewardq.store.batching import Part
from rewardq.store.connection import Link
from rewardq.store.for_client import ClientStore

log = logging.getLogger("rewardq")

_RETRY_SECONDS = 0.25
_BURST_SECONDS, _BURST_GAP_SECONDS = 0.01, 0.0005
_PULSE_SECONDS = 1.0
_NO_WORKER_SECONDS = 3.0
_WATCHES_PER_TRIP = 1000
_CANCEL_RETRY_SECONDS = 60.0


class Session:
    def __init__(self, address: Address | None, settings: Settings) -> None:
        self._local = None if address else Membership(settings)
        self.address = address or self._local.join()  # type: ignore[union-attr]
        self._groups = ClientStore(Link(self.address), settings)
        self._groups.link.verify()
        log.info("using %s at %s", "the local cluster" if self._local else "Redis", self.address)

        self.trouble: RewardqError | None = None
        """Why the latest attempt to send failed."""
        self._settings = settings
        self._tracker = OpenGroups(settings)
        self._requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._errands: deque[tuple[Callable[[], None], float]] = deque()
        self._unserved: set[str] = set()
        self._in_doubt = False
        self._closing = False
        self._resume_at = self._room_at = self._pulse_at = self._renew_at = 0.0
        self._threads = [
            threading.Thread(target=target, name=f"rewardq{target.__name__}", daemon=True)
            for target in (self._serve, self._listen)
        ]
        for thread in self._threads:
            thread.start()

    # For any thread. None of these blocks.

    new_call = Call

    def submit(self, call: Call, parts: list[Part], *, gather: bool) -> None:
        self._post(call, partial(self._tracker.submit, call, parts, gather))

    def gather(self, call: Call, ids: list[str]) -> None:
        self._post(call, partial(self._tracker.gather, call, ids))

    def withdraw(self, call: Call, *, cancel: bool = False) -> None:
        reason = Result.unscored("Cancelled: the caller stopped waiting.")
        self._requests.put(
            partial(self._conclude, call, reason, True) if cancel else partial(self._tracker.withdraw, call)
        )

    def last_look(self, call: Call, reason: Result, *, cancel: bool) -> None:
        """Send the call its groups as they are, with `reason` for what they lack, and then None."""
        self._requests.put(partial(self._conclude, call, reason, cancel))

    def end_groups(self, call: Call, ids: list[str], action: Callable[[ClientStore], Any], timeout: float) -> None:
        """Send the call the value of `action`, which cancels or deletes these groups."""

        def errand() -> None:
            value = action(self._groups)
            self._tracker.abandon(ids)
            call.notify((value,))

        self._post(call, partial(self._errands.append, (errand, time.monotonic() + timeout)))

    def size_of(self, id_: str) -> int | None:
        return self._tracker.size_of(id_)

    def hindrance(self) -> str:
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

    def _post(self, call: Call, request: Callable[[], object]) -> None:
        self._requests.put(request)
        if self._closing:
            call.notify(Unavailable("the client was closed"))

    # The listening thread.

    def _listen(self) -> None:
        while not self._closing:
            try:
                if finished := self._groups.next_finished(seconds=2):
                    self._requests.put(partial(self._tracker.finished, finished))
            except RewardqError:
                self._requests.put(partial(setattr, self, "_in_doubt", True))  # news may have gone with the connection
                time.sleep(_RETRY_SECONDS)
        self._groups.link.close()

    # The sending thread.

    def _serve(self) -> None:
        while not self._closing:
            try:
                self._take_requests()
                if time.monotonic() >= self._resume_at:
                    self._talk()
            except Unavailable as error:
                self._lose_touch(error)
            except Exception as error:  # a bug here must end the callers' waits, not prolong them
                log.exception("the client failed")
                self._tracker.fail_all(error)
                self._resume_at = time.monotonic() + _RETRY_SECONDS
        self._tracker.fail_all(Unavailable("the client was closed"))
        with suppress(RewardqError):
            self._groups.interrupt()

    def _take_requests(self) -> None:
        """Wait for a request or for the next thing that is due, then take all that have come."""
        tracker = self._tracker
        due = [self._pulse_at] if tracker else []
        due += [self._room_at] if tracker.unsent else []
        due += [0.0] if tracker.to_watch or self._errands else []
        wait = max(0.0, max(min(due), self._resume_at) - time.monotonic()) if due else None
        with suppress(queue.Empty):
            self._requests.get(timeout=wait)()
            # A message costs far more than a small group, so let the rest of a burst of calls catch up with the first.
            patience = time.monotonic() + _BURST_SECONDS
            while True:
                in_burst = tracker.expects_more() and time.monotonic() < patience
                self._requests.get(in_burst, _BURST_GAP_SECONDS)()

    def _talk(self) -> None:
        tracker, now = self._tracker, time.monotonic()
        if (tracker or isinstance(self.trouble, Unavailable)) and now >= self._pulse_at:
            self._pulse()
        if self._in_doubt or now >= self._renew_at:
            tracker.watch_again(in_doubt=self._in_doubt)
            self._in_doubt, self._renew_at = False, now + min(30, self._settings.retention / 4)
        if tracker.unsent and now >= self._room_at:
            self._send_parts()
        if tracker.to_watch:
            self._send_watches()
        while self._errands:
            errand, deadline = self._errands[0]
            if now < deadline:
                errand()
            self._errands.popleft()
        if isinstance(self.trouble, Unavailable):
            log.warning("Redis at %s is back", self.address)
            self.trouble = None

    def _send_parts(self) -> None:
        trip = self._tracker.next_trip()
        try:
            if self._tracker.sent(trip, self._groups.submit([part for part, _ in trip])):
                raise Overloaded(
                    f"namespace {self._settings.namespace!r} has over {self._settings.max_pending_mb:g} MiB waiting to"
                    " be scored; add workers, submit less at once, or raise REWARDQ_MAX_PENDING_MB"
                )
        except Overloaded as error:
            self.trouble, self._room_at = error, time.monotonic() + _RETRY_SECONDS
        else:
            if isinstance(self.trouble, Overloaded):
                self.trouble = None

    def _send_watches(self) -> None:
        ids = list(self._tracker.to_watch)
        for first in range(0, len(ids), _WATCHES_PER_TRIP):
            some = ids[first : first + _WATCHES_PER_TRIP]
            self._tracker.watched(some, self._groups.watch(some, self._tracker.awaited(some)))

    def _pulse(self) -> None:
        remembered, unserved = self._groups.pulse()
        self._pulse_at = time.monotonic() + min(_PULSE_SECONDS, self._settings.retention / 4)
        self._in_doubt |= not remembered
        self._tracker.to_watch |= dict.fromkeys(self._tracker.lost)
        if unserved:
            unserved &= self._tracker.queues_older_than(_NO_WORKER_SECONDS)
        for name in sorted(unserved - self._unserved):
            log.warning(
                "no live worker serves the %s queue at %s; start one with `celery -A workers worker` and the same"
                " REWARDQ_URL",
                name,
                self.address,
            )
        self._unserved = unserved

    def _conclude(self, call: Call, reason: Result, cancel: bool) -> None:
        if not self.trouble and not call.waits_for.isdisjoint(self._tracker.to_watch):
            # The deadline came before Redis was even asked, and an unknown id must still raise.
            with suppress(Unavailable):
                self._send_watches()
        ids = self._tracker.withdraw(call)
        if cancel:
            self._tracker.abandon(ids)

        def errand() -> None:
            _, statuses = self._groups.collect(ids, cancel_with=reason if cancel else None)
            call.notify(
                [
                    Group(id=each.id, results=[result or reason for result in each.results], complete=all(each.results))
                    for each in statuses
                    if each
                ]
            )
            call.notify(None)

        self._errands.append((errand, time.monotonic() + _CANCEL_RETRY_SECONDS))
        if isinstance(self.trouble, Unavailable):
            call.notify(None)

    def _lose_touch(self, error: Unavailable) -> None:
        if not isinstance(self.trouble, Unavailable):
            log.warning("%s; retrying", error)
        if error.lasting:
            self._tracker.fail_all(error)
        self.trouble, self._in_doubt = error, True
        self._resume_at = self._pulse_at = time.monotonic() + _RETRY_SECONDS
        if self._local and not self._closing:
            with suppress(Unavailable):
                self._local.join()  # its supervisor may be what died
