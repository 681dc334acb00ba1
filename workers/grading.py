"""The ways in which a judge can end, other than with a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rewardq.results import Result


class BadCheck(Exception):
    """The check cannot grade anything. A solution must have no way to cause this."""


class Deferred(NamedTuple):
    """Returned by the judge of a batched kind for a completion that may take long, and so needs a task of its own."""

    judge: Callable[[], Result]
    """Gives the result, under the check's CPU budget."""
    warm_up: Callable[[], None]
    """Loads what `judge` needs, before the budget starts."""
