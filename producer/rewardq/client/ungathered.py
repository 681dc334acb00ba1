"""This client's finished groups that nobody has gathered yet, in case Redis loses or replaces them first."""

from __future__ import annotations

import time
from collections import OrderedDict
from typing import NamedTuple

from rewardq.results import Group
from rewardq.store.records import Identity

_MOST_RESULTS = 200_000


class KeptGroup(NamedTuple):
    group: Group
    identity: Identity
    expires: float


class Ungathered:
    def __init__(self, lifetime: float) -> None:
        self._lifetime = lifetime
        self._groups: OrderedDict[str, KeptGroup] = OrderedDict()
        self._results = 0

    def keep(self, group: Group, identity: Identity) -> None:
        self.discard(group.id)
        self._groups[group.id] = KeptGroup(group, identity, time.monotonic() + self._lifetime)
        self._results += len(group.results)
        while self._results > _MOST_RESULTS:
            self.discard(next(iter(self._groups)))

    def peek(self, id_: str) -> KeptGroup | None:
        """Safe from any thread."""
        kept = self._groups.get(id_)
        return kept if kept and kept.expires > time.monotonic() else None

    def discard(self, id_: str) -> None:
        if kept := self._groups.pop(id_, None):
            self._results -= len(kept.group.results)
