"""What every check has."""

from __future__ import annotations

from numbers import Real

from msgspec import Struct

from rewardq import limits
from rewardq.errors import InvalidInput


class Check(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    """How to grade a completion. Defaults are left out of stored checks, so a default never changes."""

    time_limit: float = 5.0
    """CPU seconds; for a program, per test."""

    def __post_init__(self) -> None:
        require_seconds("time_limit", self.time_limit)

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


def require_seconds(field: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= limits.SECONDS:
        raise InvalidInput(f"`{field}` must be a number of seconds above 0 and up to {limits.SECONDS:,}, not {value!r}")
