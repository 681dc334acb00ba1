"""Put the samples of a dump that has one to a line back into their groups."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from rewardq import blame
from rewardq.offline.grader import GradedRow
from rewardq.offline.spool import Spool
from rewardq.results import Result

T = TypeVar("T")


def regroup(rows: Iterable[GradedRow]) -> Iterator[list[GradedRow]]:
    """The rows of each group, in the order of the groups' first rows. Most groups have a single row.

    Since a group's last row may be the last of all, everything from the first such row on waits on disk for the end.
    """
    with Spool[GradedRow]() as waiting:
        has_parts = False
        for row in rows:
            if has_parts := has_parts or row.group is not None:
                waiting.add(row.group or row.number, row)
            else:
                yield [row]
        for key in waiting.distinct_keys():
            group = list(waiting.get(key))
            if len(group) > 1:
                settled = iter(blame.in_group(results_of(group)))
                for row in group:
                    row.results = list(islice(settled, len(row.results)))
            yield group


def results_of(group: Iterable[GradedRow]) -> list[Result]:
    return [result for row in group for result in row.results]


def in_order(numbered: Iterable[tuple[int, T]]) -> Iterator[T]:
    """Values that are numbered from 1, in that order. Those that come too early wait on disk for the end."""
    with Spool[T]() as waiting:
        due = 1
        for number, value in numbered:
            if number == due:
                due += 1
                yield value
            else:
                waiting.add(number, value)
        yield from waiting.values(by_key=True)
