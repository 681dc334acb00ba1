"""What a session remembers of groups: which are open, what it submitted to them, and who waits for which.

It does no I/O, and only the session's thread changes it.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import cast

from msgspec.structs import replace

from rewardq import blame
from rewardq.client.callers import DELETED, Arrived, Caller, Done, Failed
from rewardq.client.outbox import Outbox, Outgoing
from rewardq.client.ungathered import Ungathered
from rewardq.errors import GroupConflict, RewardqError, Unavailable, UnknownGroup
from rewardq.results import Group, Result
from rewardq.settings import Settings
from rewardq.store.batching import Part
from rewardq.store.for_client import GroupRef, Refusal
from rewardq.store.records import Identity, Status

log = logging.getLogger("rewardq")

_REPLACED = Result.unscored("Another submission replaced the group before its results were gathered.")
# A larger burst of calls is sent in pieces, so that Redis and a worker are busy with one while callers make the next.
_LARGEST_BURST = 24


@dataclass(slots=True)
class _Watched:
    parts: list[Part] = field(default_factory=list)
    """What this client submitted, kept to be sent again should Redis lose it."""
    callers: dict[Caller, bool] = field(default_factory=dict)
    """Those who wait for it, each with whether it waits for this client's own submission and must get no other."""
    status: Status | None = None
    """None until Redis has confirmed the group."""
    conflicts: bool = False
    """Redis has refused `parts`, as it holds other content."""
    expires: float = 0.0
    since: float = field(default_factory=time.monotonic)


class OpenGroups:
    def __init__(self, settings: Settings) -> None:
        self._namespace = settings.namespace
        # A little short, so that nothing is ever brought back after Redis has expired it.
        self._lifetime = settings.retention - 0.5
        self.outbox = Outbox()
        self.to_watch: dict[str, None] = {}
        """In the order asked, so that finished groups come out in that order."""
        self.to_read: dict[str, None] = {}
        """Finished groups whose results did not come with the news."""
        self.to_acknowledge: list[GroupRef] = []
        self.lost: set[str] = set()
        """Groups that Redis had and lost, and that only their submitter can send again."""
        self._watched: dict[str, _Watched] = {}
        self._ungathered = Ungathered(self._lifetime)
        self._arrivals: dict[Caller, list[Group]] = {}
        # How many callers were last answered at once, and so may now all call again.
        self._last_burst = 0
        self._warned = False

    def __bool__(self) -> bool:
        return bool(self._watched)

    def size_of(self, id_: str) -> int | None:
        """Safe from any thread."""
        if (watched := self._watched.get(id_)) and watched.status:
            return watched.status.size
        kept = self._ungathered.peek(id_)
        return len(kept.group.results) if kept else None

    def expects_more(self) -> bool:
        """Whether more calls are likely to follow those whose parts wait to be sent."""
        return 0 < len(self.outbox) < min(self._last_burst, _LARGEST_BURST)

    def awaited(self, ids: list[str]) -> list[str]:
        return [id_ for id_ in ids if id_ in self._watched and self._watched[id_].callers]

    def queues_older_than(self, seconds: float) -> set[str]:
        before = time.monotonic() - seconds
        waiting = (each.status for each in self._watched.values() if each.status and each.since < before)
        return {status.queue for status in waiting if status.done < status.size}

    # What callers ask for.

    def submit(self, caller: Caller, parts: list[Part], gather: bool) -> None:
        caller.gathers = gather
        for part in parts:
            self.outbox.add(part, caller)
        if not parts and not gather:
            caller.notify(Done())

    def gather(self, caller: Caller, ids: list[str]) -> None:
        for id_ in ids:
            self._wait(caller, id_, own=bool(self._watch(id_).parts or self._ungathered.peek(id_)))
        self.to_watch.update(dict.fromkeys(ids))

    def withdraw(self, caller: Caller) -> list[GroupRef]:
        """Stop serving a caller, and return the groups that it was still waiting for or had begun to send."""
        unsent = self.outbox.remove_all_from(caller)
        groups = [GroupRef(each.part.group, each.generation) for each in unsent if each.generation]
        for id_ in caller.waits_for:
            watched = self._watched[id_]
            own = watched.callers.pop(caller)
            known = self._ungathered.peek(id_) or watched.status
            if known:
                caller.identities[id_] = known.identity
            groups.append(GroupRef(id_, known.identity.generation if own and known else ""))
            self._drop_if_idle(id_)
        caller.waits_for.clear()
        return groups

    def abandon(self, groups: Iterable[GroupRef]) -> None:
        """Never bring these groups back."""
        for id_, _ in groups:
            self._ungathered.discard(id_)
            if watched := self._watched.get(id_):
                watched.parts.clear()
                self._drop_if_idle(id_)

    def fail_all(self, error: Exception) -> None:
        for caller in set(self.outbox.callers()).union(*(each.callers for each in self._watched.values())):
            self.fail(caller, error)
        self.outbox.remove_all_from(None)
        self.to_watch.clear()
        self.to_read.clear()
        self.to_acknowledge.clear()

    def fail(self, caller: Caller, error: Exception) -> None:
        self.withdraw(caller)
        caller.notify(Failed(error))

    def watch_again(self, *, in_doubt: bool) -> None:
        """Ask again about every open group. `in_doubt` says that Redis may have lost some of what it was told."""
        now = time.monotonic()
        for id_, watched in list(self._watched.items()):
            if not watched.callers and watched.expires < now:
                del self._watched[id_]
            elif in_doubt:
                # Another process may bring the group back with only its own part, which we could not tell.
                self._restore(watched, [part for part in watched.parts if not part.is_whole_group], replacing=False)
        self.to_watch.update(dict.fromkeys(self._watched))

    # What Redis said.

    def accepted(self, outgoing: Outgoing, status: Status) -> None:
        """Redis has the whole of a part."""
        self.outbox.remove(outgoing)
        part, caller = outgoing.part, outgoing.caller
        watched = self._watch(part.group)
        if caller:
            if self._is_new_generation(watched, status) and (status.replaced or _clashes(part, watched.parts)):
                self._lose_own(part.group, watched)
                watched = self._watch(part.group)
            self._ungathered.discard(part.group)
            others = [old for old in watched.parts if old.start != part.start and old.size == part.size]
            watched.parts = [part] if part.is_whole_group else [*others, part]
            if caller.gathers:
                self._wait(caller, part.group, own=True)
            elif not self.outbox.has_more_from(caller):
                caller.notify(Done())
        watched.conflicts, watched.expires = False, time.monotonic() + self._lifetime
        self._update(watched, status)

    def refused(self, outgoing: Outgoing, refusal: Refusal) -> None:
        """Redis will never take a part."""
        if outgoing.caller:
            self.fail(outgoing.caller, self._error(outgoing.part.group, refusal))
            return
        self.outbox.remove(outgoing)
        if watched := self._watched.get(outgoing.part.group):
            watched.conflicts = True
            self.to_watch[outgoing.part.group] = None

    def observed(self, outcomes: Mapping[str, Status | Refusal | None]) -> None:
        """What Redis has just said of groups that it was asked about."""
        self.lost.difference_update(outcomes)
        for id_, outcome in outcomes.items():
            if (watched := self._watched.get(id_)) is None:
                continue
            if isinstance(outcome, Refusal):
                self._fail_group(id_, self._error(id_, outcome))
            elif outcome is None:
                self._missing(id_, watched)
            else:
                self._found(id_, watched, outcome)

    def heard(self, news: list[Status]) -> None:
        """News may have been on its way while a group was reopened or replaced, so any surprise is checked."""
        for status in news:
            watched = self._watched.get(status.id)
            if not watched or not watched.status or status.revision < watched.status.revision:
                continue
            if status.generation != watched.status.generation:
                self.to_watch[status.id] = None
            elif status.deleted:
                self._finish(Group(id=status.id, results=[DELETED] * status.size), watched.status.identity)
            else:
                self._update(watched, status)

    def deliver(self) -> None:
        """Send each caller, in one event, the groups that have finished for it."""
        self._last_burst = len(self._arrivals) or self._last_burst
        for caller, groups in self._arrivals.items():
            caller.notify(Arrived(groups))
        self._arrivals.clear()

    def _found(self, id_: str, watched: _Watched, status: Status) -> None:
        if (kept := self._ungathered.peek(id_)) and kept.identity.generation != status.generation:
            self._give_own(id_, watched, kept.group, kept.identity)
        elif watched.parts and watched.status and status.revision < watched.status.revision:
            self._restore(watched, watched.parts)  # Redis came back from a snapshot, or a replica, that was behind
        elif not self._is_new_generation(watched, status):
            if watched.callers:
                watched.expires = time.monotonic() + self._lifetime
            self._update(watched, status)
        elif status.replaced or watched.conflicts:
            self._lose_own(id_, watched)
        else:  # it was lost and submitted again by someone else, and Redis can tell whether with the same content
            self._restore(watched, watched.parts, replacing=False)

    def _missing(self, id_: str, watched: _Watched) -> None:
        if watched.parts and (watched.callers or watched.expires > time.monotonic()):
            self._restore(watched, watched.parts)
        elif kept := self._ungathered.peek(id_):
            self._finish(kept.group, kept.identity)
        elif watched.status and watched.callers:
            self.lost.add(id_)
        else:
            message = (
                f"there is no group {id_!r} in namespace {self._namespace!r}: it was not submitted, has expired, or was"
                " deleted for room after it had been gathered"
            )
            self._fail_group(id_, UnknownGroup(message))

    def _update(self, watched: _Watched, status: Status) -> None:
        watched.status = status
        if status.is_whole:
            results = blame.in_group(cast("list[Result]", status.results))
            self._finish(Group(id=status.id, results=results), status.identity)
        elif status.done == status.size:
            self.to_read[status.id] = None

    def _finish(self, group: Group, identity: Identity) -> None:
        callers = self._watched.pop(group.id).callers
        self._ungathered.discard(group.id)
        self._hand_out(group, identity, callers)
        if callers:
            self.to_acknowledge.append(GroupRef(group.id, identity.generation))
        else:
            self._ungathered.keep(group, identity)

    def _lose_own(self, id_: str, watched: _Watched) -> None:
        """Other content has taken the place of this client's submission, whose callers must not get its results."""
        assert watched.status
        group = Group(id=id_, results=[_REPLACED] * watched.status.size, complete=False)
        identity, was_awaited = watched.status.identity, any(watched.callers.values())
        watched.parts.clear()
        self._give_own(id_, watched, group, identity)
        if not was_awaited and not watched.callers:
            self._ungathered.keep(group, identity)

    def _give_own(self, id_: str, watched: _Watched, group: Group, identity: Identity) -> None:
        """Answer the callers who wait for this client's own submission. The others follow the id."""
        self._ungathered.discard(id_)
        self._hand_out(group, identity, [caller for caller, own in watched.callers.items() if own])
        watched.callers = {caller: False for caller, own in watched.callers.items() if not own}
        if watched.callers:
            self.to_watch[id_] = None
        self._drop_if_idle(id_)

    def _hand_out(self, group: Group, identity: Identity, callers: Iterable[Caller]) -> None:
        for caller in callers:
            caller.waits_for.discard(group.id)
            caller.identities[group.id] = identity
            self._arrivals.setdefault(caller, []).append(group)

    def _restore(self, watched: _Watched, parts: list[Part], *, replacing: bool = True) -> None:
        for part in parts:
            generation = watched.status.generation if watched.status else part.generation
            again = replace(part, restoring=True, replace=part.replace and replacing, generation=generation)
            self.outbox.add(again, None)

    def _watch(self, id_: str) -> _Watched:
        watched = self._watched.get(id_)
        if watched is None or (not watched.callers and watched.expires < time.monotonic()):
            watched = self._watched[id_] = _Watched()
        return watched

    def _wait(self, caller: Caller, id_: str, *, own: bool) -> None:
        watched = self._watched[id_]
        watched.callers[caller] = own
        caller.waits_for.add(id_)
        if watched.parts and not self._warned and 0 < caller.timeout < (limit := watched.parts[0].check.cpu_limit):
            self._warned = True
            log.warning(
                "the timeout of %g s is shorter than the %g s that a check gives one completion, so a completion that"
                " stalls could get None instead of 0; raise the timeout, or lower the check's time limits",
                caller.timeout,
                limit,
            )

    def _drop_if_idle(self, id_: str) -> None:
        if not (self._watched[id_].callers or self._watched[id_].parts):
            del self._watched[id_]

    def _fail_group(self, id_: str, error: Exception) -> None:
        for caller in list(self._watched[id_].callers):
            self.fail(caller, error)
        self._watched.pop(id_, None)

    @staticmethod
    def _is_new_generation(watched: _Watched, status: Status) -> bool:
        """Whether the group is no longer the one that this client submitted to."""
        return bool(watched.parts and watched.status and status.generation != watched.status.generation)

    @staticmethod
    def _error(id_: str, refusal: Refusal) -> RewardqError:
        if refusal is Refusal.CONFLICT:
            return GroupConflict(
                f"group {id_!r} exists with other content", remedy="use another id, or submit with replace=True"
            )
        return Unavailable(
            f"group {id_!r} is stored in a format that this version of rewardq does not know", remedy="upgrade it"
        )


def _clashes(part: Part, earlier: list[Part]) -> bool:
    """Whether a part cannot belong to the same group as the earlier ones."""
    return any(
        old.size != part.size or (old.start == part.start and (old.check, old.texts) != (part.check, part.texts))
        for old in earlier
    )
