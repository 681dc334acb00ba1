"""Answer the callers whose deadline has passed, with what their groups have so far."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from rewardq import blame
from rewardq.client.callers import Arrived, Caller, Done
from rewardq.results import Group, Result
from rewardq.store.for_client import ClientStore, GroupRef
from rewardq.store.records import Status

_CALLERS_AT_ONCE = 128


class Expiry(NamedTuple):
    caller: Caller
    groups: list[GroupRef]
    reason: Result
    """Stands in for each result that is missing."""
    cancel: bool
    waits_until: float
    """When the caller stops listening."""


def conclude(store: ClientStore, expired: deque[Expiry]) -> Iterator[None]:
    """Yields after each round trip. Callers leave `expired` as they are answered, so this can be started again.

    More may join `expired` for as long as it is not empty.
    """
    cancels = False
    while expired:
        some = [expired[place] for place in range(min(len(expired), _CALLERS_AT_ONCE))]
        cancels |= any(each.cancel for each in some)
        statuses: dict[str, Status | None] = {}
        # Half of the time that is left goes to reading. The cancellation must come before a caller can submit again.
        read_until = (time.monotonic() + max(each.waits_until for each in some)) / 2
        if time.monotonic() < read_until:
            for found in store.read([group.id for each in some for group in each.groups]):
                statuses |= found
                yield
                if time.monotonic() > read_until:
                    break
        store.note_missed(
            [
                (group, each.reason.verdict.value if each.cancel else "late", each.reason.detail)
                for each in some
                for group in each.groups
            ]
        )
        yield
        for reason in {each.reason for each in some if each.cancel}:
            groups = [group for each in some if each.cancel and each.reason == reason for group in each.groups]
            for _ in store.cancel(groups, reason, gathered=True):
                yield
        for each in some:
            read = ((group, statuses.get(group.id)) for group in each.groups)
            own = [status for group, status in read if status and group.generation in ("", status.generation)]
            each.caller.identities.update({status.id: status.identity for status in own})
            each.caller.notify(Arrived([_as_it_is(status, each.reason) for status in own]))
            each.caller.notify(Done())
            expired.popleft()
    if cancels:
        yield from store.drop_cancelled()


def _as_it_is(status: Status, reason: Result) -> Group:
    results = blame.in_group([result or reason for result in status.results])
    return Group(id=status.id, results=results, complete=all(status.results))
