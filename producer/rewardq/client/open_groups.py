"""What a session remembers: the parts still to send, the open groups, and who waits for which.

It does no I/O, and only the session's thread changes it.
"""

from __future__ import annotations

import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, cast

import msgspec

from rewardq.errors import GroupConflict, RewardqError, Unavailable, UnknownGroup
from rewardq.results import Group, Result
from rewardq.settings import Settings
from rewardq.store.batching import Part
from rewardq.store.for_client import Refusal
from rewardq.store.records import Status

# One round trip takes about this much, so that workers start on a step while the rest of it is being sent.
_TRIP_COMPLETIONS = 1024
_TRIP_CHARACTERS = 4 << 20
_UNGATHERED_RESULTS = 200_000


@dataclass(eq=False, slots=True)
class Call:
    """One caller's interest. It is sent an exception, a list of groups, or its answer in a 1-tuple."""

    notify: Callable[[Any], None]
    gathers: bool = True
    unsent: int = 0
    waits_for: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _Watched:
    parts: list[Part] = field(default_factory=list)
    """What this client submitted, kept to be sent again should Redis lose it."""
    calls: set[Call] = field(default_factory=set)
    status: Status | None = None
    """None until Redis has confirmed the group."""
    expires: float = 0.0
    since: float = field(default_factory=time.monotonic)


Outgoing = tuple[Part, Call | None]


class OpenGroups:
    def __init__(self, settings: Settings) -> None:
        self._namespace = settings.namespace
        # A little short, so that nothing is ever brought back after Redis has expired it.
        self._lifetime = settings.retention - 0.5
        self.unsent: deque[Outgoing] = deque()
        self.to_watch: dict[str, None] = {}
        """In the order asked, so that finished groups come out in that order."""
        self.lost: set[str] = set()
        """Groups that Redis had and lost, and that only their submitter can send again."""
        self._watched: dict[str, _Watched] = {}
        # Finished groups that nobody has gathered yet, in case Redis loses them first.
        self._ungathered: OrderedDict[str, tuple[Group, float]] = OrderedDict()
        self._ungathered_results = 0
        # How many callers were last answered at once, and so may now all come back.
        self._crowd = 0

    def __bool__(self) -> bool:
        return bool(self._watched)

    def size_of(self, id_: str) -> int | None:
        """Safe from any thread."""
        if (watched := self._watched.get(id_)) and watched.status:
            return watched.status.size
        kept = self._ungathered.get(id_)
        return len(kept[0].results) if kept else None

    def expects_more(self) -> bool:
        """Whether more calls are likely to follow those whose parts wait to be sent."""
        return 0 < len(self.unsent) < self._crowd

    def awaited(self, ids: list[str]) -> set[str]:
        return {id_ for id_ in ids if id_ in self._watched and self._watched[id_].calls}

    def queues_older_than(self, seconds: float) -> set[str]:
        before = time.monotonic() - seconds
        return {each.status.queue for each in self._watched.values() if each.status and each.since < before}

    # What callers ask for.

    def submit(self, call: Call, parts: list[Part], gather: bool) -> None:
        call.gathers, call.unsent = gather, len(parts)
        for part in parts:
            # Under overload, the parts that complete a group are the ones that make room.
            (self.unsent.append if len(part.texts) == part.size else self.unsent.appendleft)((part, call))
        if not parts and not gather:
            call.notify((None,))

    def gather(self, call: Call, ids: list[str]) -> None:
        for id_ in ids:
            self._wait(call, id_)
        self.to_watch.update(dict.fromkeys(ids))

    def withdraw(self, call: Call) -> list[str]:
        """Stop serving a call, and return the groups that it was still waiting for."""
        if call.unsent:
            self.unsent = deque(outgoing for outgoing in self.unsent if outgoing[1] is not call)
        ids, call.unsent, call.waits_for = list(call.waits_for), 0, set()
        for id_ in ids:
            self._watched[id_].calls.discard(call)
            self._drop_if_idle(id_)
        return ids

    def abandon(self, ids: Iterable[str]) -> None:
        """Never bring these groups back."""
        for id_ in ids:
            self._take_ungathered(id_)
            if watched := self._watched.get(id_):
                watched.parts.clear()
                self._drop_if_idle(id_)

    def fail_all(self, error: Exception) -> None:
        calls = {call for _, call in self.unsent if call}.union(*(each.calls for each in self._watched.values()))
        for call in calls:
            self._fail(call, error)
        self.to_watch.clear()

    # What to say to Redis.

    def next_trip(self) -> list[Outgoing]:
        """The parts at the front of `unsent` that should go together. They stay there until `sent`."""
        trip: list[Outgoing] = []
        completions = characters = 0
        for outgoing in self.unsent:
            completions += len(outgoing[0].texts)
            characters += sum(map(len, outgoing[0].texts))
            if trip and (completions > _TRIP_COMPLETIONS or characters > _TRIP_CHARACTERS):
                break
            trip.append(outgoing)
        return trip

    def watch_again(self, *, in_doubt: bool) -> None:
        """Ask after every open group; `in_doubt` when Redis may have lost some of what it was told."""
        now = time.monotonic()
        for id_, watched in list(self._watched.items()):
            if not watched.calls and watched.expires < now:
                del self._watched[id_]
            elif in_doubt:
                # Another process may bring the group back with only its own part, which we could not tell.
                self._restore([part for part in watched.parts if len(part.texts) < part.size], replace=False)
        self.to_watch.update(dict.fromkeys(self._watched))

    # What Redis said.

    def sent(self, trip: list[Outgoing], outcomes: list[Status | Refusal]) -> bool:
        """Returns whether some parts must wait for room."""
        for _ in trip:
            self.unsent.popleft()
        waiting, errors = [], []
        for (part, call), outcome in zip(trip, outcomes, strict=True):
            if isinstance(outcome, Status):
                self._accepted(part, call, outcome)
            elif outcome in (Refusal.OVERLOADED, Refusal.CHECK_MISSING):
                waiting.append((part, call))
            elif call:
                errors.append((call, self._error(part.group, outcome)))
        self.unsent.extendleft(reversed(waiting))
        for call, error in errors:
            self._fail(call, error)
        return bool(waiting)

    def watched(self, ids: list[str], outcomes: list[Status | Refusal | None]) -> None:
        self.lost.difference_update(ids)
        finished = []
        for id_, outcome in zip(ids, outcomes, strict=True):
            del self.to_watch[id_]
            if (watched := self._watched.get(id_)) is None:
                continue
            if isinstance(outcome, Refusal):
                self._fail_group(id_, self._error(id_, outcome))
            elif outcome is None:
                self._missing(id_, watched)
            elif watched.parts and watched.status and outcome.revision < watched.status.revision:
                self._restore(watched.parts)  # Redis came back from a snapshot, or a replica, that was behind
            else:
                watched.status = outcome
                if watched.calls:
                    watched.expires = time.monotonic() + self._lifetime
                if outcome.results:
                    finished.append(outcome)
        self.finished(finished)

    def finished(self, statuses: list[Status]) -> None:
        arrivals: dict[Call, list[Group]] = {}
        for status in statuses:
            watched = self._watched.get(status.id)
            # News of a group may have been on its way while the group was reopened or replaced.
            if watched and watched.status and status.revision >= watched.status.revision:
                self._arrive(Group(id=status.id, results=cast("list[Result]", status.results)), arrivals)
        self._crowd = len(arrivals) or self._crowd
        for call, groups in arrivals.items():
            call.notify(groups)

    def _arrive(self, group: Group, arrivals: dict[Call, list[Group]]) -> None:
        calls = self._watched.pop(group.id).calls
        self._take_ungathered(group.id)
        for call in calls:
            call.waits_for.discard(group.id)
            arrivals.setdefault(call, []).append(group)
        if not calls:
            self._ungathered[group.id] = group, time.monotonic() + self._lifetime
            self._ungathered_results += len(group.results)
            while self._ungathered_results > _UNGATHERED_RESULTS:
                self._take_ungathered(next(iter(self._ungathered)))

    def _accepted(self, part: Part, call: Call | None, status: Status) -> None:
        watched = self._wait(call, part.group) if call and call.gathers else self._watch(part.group)
        watched.status, watched.expires = status, time.monotonic() + self._lifetime
        if call:
            self._take_ungathered(part.group)
            whole = len(part.texts) == part.size
            others = (
                [] if whole else [old for old in watched.parts if old.start != part.start and old.size == part.size]
            )
            watched.parts = [*others, part]
            call.unsent -= 1
            if not call.unsent and not call.gathers:
                call.notify((None,))
        if status.results:
            self.finished([status])

    def _missing(self, id_: str, watched: _Watched) -> None:
        if watched.parts and (watched.calls or watched.expires > time.monotonic()):
            self._restore(watched.parts)
        elif group := self._take_ungathered(id_):
            for call in self._watched.pop(id_).calls:
                call.waits_for.discard(id_)
                call.notify([group])
        elif watched.status and watched.calls:
            self.lost.add(id_)
        else:
            message = (
                f"there is no group {id_!r} in namespace {self._namespace!r}: it was not submitted, or has expired"
            )
            self._fail_group(id_, UnknownGroup(message))

    def _restore(self, parts: list[Part], **changes: bool) -> None:
        self.unsent.extendleft((msgspec.structs.replace(part, restoring=True, **changes), None) for part in parts)

    def _watch(self, id_: str) -> _Watched:
        watched = self._watched.get(id_)
        if watched is None or (not watched.calls and watched.expires < time.monotonic()):
            watched = self._watched[id_] = _Watched()
        return watched

    def _wait(self, call: Call, id_: str) -> _Watched:
        watched = self._watch(id_)
        watched.calls.add(call)
        call.waits_for.add(id_)
        return watched

    def _drop_if_idle(self, id_: str) -> None:
        if not (self._watched[id_].calls or self._watched[id_].parts):
            del self._watched[id_]

    def _take_ungathered(self, id_: str) -> Group | None:
        if (kept := self._ungathered.pop(id_, None)) is None:
            return None
        self._ungathered_results -= len(kept[0].results)
        return kept[0] if kept[1] > time.monotonic() else None

    def _fail(self, call: Call, error: Exception) -> None:
        self.withdraw(call)
        call.notify(error)

    def _fail_group(self, id_: str, error: Exception) -> None:
        for call in list(self._watched[id_].calls):
            self._fail(call, error)
        self._watched.pop(id_, None)

    @staticmethod
    def _error(id_: str, refusal: Refusal) -> RewardqError:
        if refusal is Refusal.CONFLICT:
            return GroupConflict(
                f"group {id_!r} exists with other content; use another id, or submit with replace=True"
            )
        return Unavailable(
            f"group {id_!r} is stored in a format that this version of rewardq does not know; upgrade it"
        )
