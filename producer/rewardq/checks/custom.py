"""The check that calls a function of the user's own."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from rewardq.checks.base import Check

WORKLOAD_PREFIX = "custom:"


class Custom(Check, frozen=True, kw_only=True, tag="custom"):
    """The reward is `function(completion, **params)`, for a function that the workers were started with."""

    deterministic: ClassVar[bool] = False  # the function may be random, or have effects

    name: str
    params: dict[str, Any] = {}  # noqa: RUF012 (msgspec makes a new one for each record)
    signature: Literal["plain", "verl"] = "plain"
    """With `verl`, it is called as a verl scorer, and `params` holds its arguments other than the completion."""
    version: str | None = None
    """The hash of the function's file. A worker that loaded another version of the file refuses the check."""

    @property
    def versioned_name(self) -> str:
        """The name under which a worker may hold this version of the function beside others."""
        return f"{self.name}@{self.version}" if self.version else self.name

    @property
    def workload(self) -> str:
        return WORKLOAD_PREFIX + self.versioned_name


def name_called_by(check: Check) -> str | None:
    """The name of the user's function that the check calls, if it calls one."""
    return check.name if isinstance(check, Custom) else None


def arguments_of(check: Check | None) -> dict[str, Any] | None:
    """What the check passes to a scorer with verl's signature, if it calls one."""
    return check.params if isinstance(check, Custom) and check.signature == "verl" else None
