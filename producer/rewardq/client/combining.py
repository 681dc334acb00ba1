"""Expand a combined group into ordinary groups, and put their results together again.

The group's own id holds its outline, and each part has a group beside it. So Redis and the workers see only ordinary
groups, and a process that has nothing but the id can gather the whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import cast

from msgspec.structs import replace

from rewardq.checks.combined import Outline
from rewardq.completions import PartTexts
from rewardq.results import Group
from rewardq.store.batching import Part, part_id, whole_id


def expanded(submissions: Iterable[Part]) -> list[Part]:
    """The submissions, with an outline and a group for each part in place of each that is combined."""
    ordinary = []
    for one in submissions:
        if not one.check.expansion:
            ordinary.append(one)
            continue
        outline, *checks = one.check.expansion
        ordinary.append(replace(one, check=outline, texts=[""] * len(one.texts)))
        for at, check in enumerate(checks):
            texts = [cast(PartTexts, text).texts[at] for text in one.texts]
            ordinary.append(replace(one, group=part_id(one.group, at + 1), check=check, texts=texts, counted_as=""))
    return ordinary


class Assembly:
    """Takes groups as they arrive, and gives out those that were asked for, once each is whole."""

    def __init__(self, asked: Iterable[str]) -> None:
        self._asked = set(asked)
        self._ready: list[Group] = []
        self._outlines: dict[str, tuple[Group, Outline, list[str]]] = {}
        self._parts: dict[str, Group] = {}

    def add(self, group: Group) -> list[str]:
        """Returns the ids of the group's parts, if it is an outline."""
        whole, ids = whole_id(group.id), []
        if whole != group.id and whole in self._asked:
            self._parts[group.id] = group
        flagged = (result for result in group.results if result.flags)
        if outline := next(filter(None, map(Outline.in_result, flagged)), None):
            ids = [part_id(group.id, at + 1) for at in range(len(outline.names))]
            self._outlines[group.id] = group, outline, ids
        elif group.id in self._asked:
            self._ready.append(group)
        self._fold_if_whole(whole)
        self._fold_if_whole(group.id)
        return ids

    def whole(self) -> Iterator[Group]:
        ready, self._ready = self._ready, []
        return iter(ready)

    def _fold_if_whole(self, id_: str) -> None:
        if id_ not in self._outlines or not all(part in self._parts for part in self._outlines[id_][2]):
            return
        own, outline, ids = self._outlines.pop(id_)
        parts = [self._parts.pop(part) for part in ids]
        results = [outline.fold(its) for its in zip(*(part.results for part in parts), strict=False)]
        self._ready.append(replace(own, results=results, complete=all(part.complete for part in parts)))
