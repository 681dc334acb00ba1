"""The ways in which a judge can end, other than with a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rewardq.results import Result


class BadCheck(Exception):
    """The check cannot grade anything. A solution must have no way to cause this."""


class Waiting(NamedTuple):
    """Returned for a completion that must wait on a service. A waiter then gives it to the `wait` of its judge."""

    workload: str
    """Names the waiter. It is one of those that a judge's `waits_for` gives."""
    so_far: Result | None = None
    """If given, `wait` needs only this and the check, so completions for which both are equal wait as one."""


class Deferred(NamedTuple):
    """Returned by the judge of a batched kind for a completion that may take long, and so needs a task of its own."""

    judge: Callable[[], Result | Waiting]
    """Gives the result, under the check's CPU budget."""
    warm_up: Callable[[], None]
    """Loads what `judge` needs, before the budget starts."""
