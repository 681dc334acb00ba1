"""A caller of the client, and the events that the session sends it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from rewardq.results import Group, Result

if TYPE_CHECKING:
    from rewardq.store.records import Identity

DELETED = Result.unscored("The group was deleted.")
STOPPED_WAITING = Result.unscored("Cancelled: the caller stopped waiting.")


class Arrived(NamedTuple):
    """Some of the groups that the caller waits for."""

    groups: list[Group]


class Done(NamedTuple):
    """The request has been carried out, and nothing more will be sent for it."""

    cancelled: int = 0
    """For a cancellation, how many completions it ended."""


class Failed(NamedTuple):
    error: Exception


class TimedOut(NamedTuple):
    """Not from the session: the caller's own wait ended with no event."""


Event = Arrived | Done | Failed | TimedOut


@dataclass(eq=False, slots=True)
class Caller:
    """One call of a client's method."""

    notify: Callable[[Event], None]
    """Safe to call from the session's thread."""
    gathers: bool = True
    """It waits for the results of what it submits."""
    timeout: float = 0.0
    """The seconds for which it waits for results."""
    waits_for: set[str] = field(default_factory=set)
    identities: dict[str, Identity] = field(default_factory=dict)
    """By id, of the groups that it has been answered for."""
