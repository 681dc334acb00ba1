"""List groups for operators, in steps that are each short however many groups are stored."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec

from rewardq.store.connection import Link
from rewardq.store.inspection_records import GroupSummary

_STEP, _STEPS = 2000, 250
# Every group with a result is in one of these lists, whether or not its text is kept. See mark_gathered for the ranks.
_SCORED_LISTS = (("ungathered", 0), ("gathered", 0), ("gathered", 1), ("gathered", 2))


def open_groups(link: Link, filters: Mapping[str, Any], most: int) -> list[GroupSummary]:
    """The first `most`, with the namespaces taking turns so that a large run cannot hide another."""
    found = _distinct(_walk(link, {**filters, "list": "open", "rank": 0, "most": most}))
    turns: Counter[str] = Counter()
    places = []
    for group in islice(found, most if "namespace" in filters else None):
        turns[group.namespace] += 1
        places.append((turns[group.namespace], group.namespace, group))
    return [group for *_, group in heapq.nsmallest(most, places)]


def scored_groups(link: Link, filters: Mapping[str, Any], most: int) -> list[GroupSummary]:
    """The `most` that finished last. The lists that hold them are merged by the groups' ages."""
    walks = [_walk(link, {**filters, "list": name, "rank": rank, "most": most}) for name, rank in _SCORED_LISTS]
    return list(islice(_distinct(heapq.merge(*walks, key=lambda group: group.seconds)), most))


def _walk(link: Link, request: Mapping[str, Any]) -> Iterator[GroupSummary]:
    found: Counter[str] = Counter()
    start, length = 0, min(request["most"], _STEP)  # a short first step is enough unless a filter drops groups
    for _ in range(_STEPS):
        goes_on, replies = link.script("inspect_groups", {**request, "start": start, "length": length, "found": found})
        groups = [msgspec.json.decode(reply, type=GroupSummary) for reply in replies]
        yield from groups
        if not goes_on:
            return
        found.update(group.namespace for group in groups)
        start, length = start + length, _STEP


def _distinct(groups: Iterable[GroupSummary]) -> Iterator[GroupSummary]:
    """A group that moves between two steps may be met twice."""
    seen = set()
    for group in groups:
        if (name := (group.namespace, group.id)) not in seen:
            seen.add(name)
            yield group
