"""Keep the two copies of a mutable value alike, so that a change made in place is seen on the other side."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import count
from operator import is_
from typing import Any

from workers.code.python.confined.bridge.values import Kind

_CONTAINER_WEIGHT = 20
_KEPT_WEIGHT = 10_000
"""The most items that stay linked from one call to the next. Every message checks every link for changes."""


class Links:
    def __init__(self, first: int) -> None:
        self._numbers = count(first, 2)  # one side takes the odd numbers and the other the even
        self._links: dict[int, tuple[Any, Kind, list[Any]]] = {}
        self._by_id: dict[int, int] = {}

    def __getitem__(self, number: int) -> Any:
        return self._links[number][0]

    def number_of(self, value: Any) -> int | None:
        return self._by_id.get(id(value))

    def add(self, value: Any, kind: Kind, parts: list[Any], number: int | None = None) -> int:
        number = next(self._numbers) if number is None else number
        self._links[number] = value, kind, parts
        self._by_id[id(value)] = number
        return number

    def refill(self, number: int, parts: list[Any]) -> None:
        value, kind, _ = self._links[number]
        assert kind.refill
        kind.refill(value, parts)
        self._links[number] = value, kind, kind.parts(value)

    def changes(self) -> Iterator[tuple[int, list[Any]]]:
        """The values that differ from their last crossing, with their new parts."""
        for number, (value, kind, before) in list(self._links.items()):
            parts = kind.parts(value)
            if len(parts) != len(before) or not (
                all(map(is_, parts, before)) or (kind.packed and _alike(parts, before))
            ):
                self._links[number] = value, kind, parts
                yield number, parts

    def prune(self) -> list[int]:
        """Drop the values that this side no longer holds, and the oldest of the rest past a bound."""
        dropped: list[int] = []
        for number in list(self._links):  # a container comes before what it holds, which it then lets go of
            if sys.getrefcount(self._links[number][0]) <= 2:
                self.drop(number)
                dropped.append(number)
        weight = 0
        for number in reversed(list(self._links)):
            own = _CONTAINER_WEIGHT + len(self._links[number][2])
            if weight + own > _KEPT_WEIGHT:
                self.drop(number)
                dropped.append(number)
            else:
                weight += own
        return dropped

    def drop(self, number: int) -> None:
        self._by_id.pop(id(self._links.pop(number)[0]), None)


def _alike(left: Any, right: Any) -> bool:
    """Whether packed parts are equal. `==` will not do, as it could send a request in the middle of a message."""
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if type(left) in (list, tuple):
        return len(left) == len(right) and all(map(_alike, left, right))
    return type(left) in (bytes, str, int, float) and (left == right or (left != left and right != right))
