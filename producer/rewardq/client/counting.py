"""Tell Redis what callers were given. Only the client knows that: a worker sees no deadline, and no whole group."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rewardq.client.callers import Caller
from rewardq.results import Group, Result
from rewardq.store.receipts import Receipt, tally_of
from rewardq.store.tokens import token

if TYPE_CHECKING:
    from rewardq.store.for_client import ClientStore

# A client may report a few times at once, and then once in each pause.
_PAUSE_SECONDS, _AT_ONCE = 0.1, 5
_RECEIPTS_PER_REQUEST = 512
_MOST_WAITING = 200_000
_STEP = re.compile(r"step[-_]?(\d{1,18})(?![^\W_])", re.ASCII)


class GivenGroup(NamedTuple):
    caller: Caller
    group: Group


class GivenSamples(NamedTuple):
    """Results of groups that are not counted themselves, as an adapter may try a sample in several."""

    kind: str
    step: int | None
    results: Sequence[Result]


class Counting:
    def __init__(self, store: ClientStore) -> None:
        self._store = store
        self._given: deque[GivenGroup | GivenSamples] = deque(maxlen=_MOST_WAITING)
        self._unconfirmed: tuple[str, list[Receipt]] | None = None
        self._is_announced = False
        self.resume_at = 0.0

    def __bool__(self) -> bool:
        return bool(self._is_announced or self._given or self._unconfirmed)

    def add(self, given: GivenGroup | GivenSamples) -> bool:
        """Safe from any thread. Returns whether the session's thread must be woken."""
        self._given.append(given)
        if self._is_announced:
            return False
        self._is_announced = True
        return True

    def clear(self) -> None:
        self._is_announced, self._unconfirmed = False, None
        self._given.clear()

    def send(self) -> None:
        """Make at most one round trip. After an error the same batch is sent again, which Redis counts once."""
        self._is_announced = False
        if not self._unconfirmed:
            some = (self._given.popleft() for _ in range(min(len(self._given), _RECEIPTS_PER_REQUEST)))
            self._unconfirmed = token(), list(filter(None, map(_receipt, some)))
        batch, receipts = self._unconfirmed
        if receipts:
            self._store.count(batch, receipts)
        self._unconfirmed = None
        if len(self._given) < _RECEIPTS_PER_REQUEST:
            now = time.monotonic()
            self.resume_at = min(max(self.resume_at, now - _AT_ONCE * _PAUSE_SECONDS), now) + _PAUSE_SECONDS


def _receipt(given: GivenGroup | GivenSamples) -> Receipt | None:
    if isinstance(given, GivenSamples):
        return Receipt(tally_of(*given))
    caller, group = given
    if not (known := caller.identities.get(group.id)) or not known.counted_as:
        return None
    step = _STEP.match(group.id)
    tally = tally_of(known.counted_as, int(step[1]) if step else None, group.results)
    return Receipt(tally, group.id, known.generation)
