"""The check that calls a function of the user's own."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from rewardq.checks.base import Check


class Custom(Check, frozen=True, kw_only=True, tag="custom"):
    """The reward is `function(completion, **params)`, for a function that the workers were started with."""

    deterministic: ClassVar[bool] = False  # the function may be random, or have effects

    name: str
    params: dict[str, Any] = {}  # noqa: RUF012 (msgspec makes a new one for each record)
    signature: Literal["plain", "verl"] = "plain"
    """With `verl`, it is called as a verl scorer, and `params` holds its arguments other than the completion."""

    @property
    def workload(self) -> str:
        return f"the custom check {self.name!r:.80}"
