"""Checks of a final answer against a gold one."""

from __future__ import annotations

from rewardq.checks.base import Check


class Math(Check, frozen=True, kw_only=True, tag="math"):
    """The completion's final answer must equal `gold`."""

    gold: str | int | float | list[str | int | float]
    """Text or a number, or a list of accepted alternatives."""
    answer: str = "auto"
    """Where the answer must stand."""


class Choice(Check, frozen=True, kw_only=True, tag="choice"):
    """The completion must choose exactly the letters of `gold`."""

    gold: str | list[str]
