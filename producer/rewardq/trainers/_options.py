"""The options that every adapter takes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks import KINDS, Check
from rewardq.checks.validation import require_seconds
from rewardq.errors import InvalidInput
from rewardq.results import Result, Verdict

_POLICIES = ("neutral", "raise")
_SCORING_MODES = ("pass_fail", "partial", "weighted_sum")
# open-r1's rewards for a Codeforces completion that never ran.
_DID_NOT_RUN = {Verdict.NO_ANSWER: -1.0, Verdict.COMPILE_ERROR: -0.1}


class Options(Struct, frozen=True, kw_only=True):
    """Plain data, so that an adapter can be pickled. docs/trainers/options.md describes each."""

    url: str | None = None
    namespace: str | None = None
    timeout: float = 600.0
    """Seconds for one call, retries included."""
    retries: int = 2
    on_ungraded: Literal["neutral", "raise"] | float = "neutral"
    reward_range: tuple[float, float] = (0.0, 1.0)
    scoring_mode: Literal["pass_fail", "partial", "weighted_sum"] | None = None
    route: Any = None
    """A name or function that `datasets._routes` accepts, to read every label with."""
    check_fields: dict[str, Any] = {}

    def __post_init__(self) -> None:
        require_seconds("timeout", self.timeout)
        if type(self.retries) is not int or self.retries < 0:
            raise InvalidInput(f"`retries` must be a whole number from 0, not {self.retries!r:.60}")
        if self.on_ungraded not in _POLICIES and not _is_number(self.on_ungraded):
            raise InvalidInput(f'`on_ungraded` must be "neutral", "raise" or a number, not {self.on_ungraded!r:.60}')
        if self.scoring_mode not in (None, *_SCORING_MODES):
            raise InvalidInput(f"`scoring_mode` must be {' or '.join(_SCORING_MODES)}, not {self.scoring_mode!r:.60}")
        try:
            low, high = self.reward_range
        except (TypeError, ValueError):
            low = high = math.nan
        if not (_is_number(low) and _is_number(high) and low < high):
            raise InvalidInput(f"`reward_range` must be two numbers, the lower first, not {self.reward_range!r:.60}")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Options:
        """Sort keywords into options and fields to set on checks. A null counts as absent."""
        if unknown := given.keys() - NAMES:
            raise InvalidInput(
                f"unknown option {min(unknown)!r:.60}: the options are {', '.join(sorted(_OWN))}, and a check's fields"
            )
        present = {name: value for name, value in given.items() if value is not None}
        own = {name: present.pop(name) for name in _OWN & present.keys()}
        return cls(**own, check_fields=present)

    def fit(self, check: Check, prompt: object = None) -> Check:
        """`check` with those of the chosen fields that its kind has."""
        wanted: dict[str, Any] = {}
        if isinstance(prompt, str) and prompt.rstrip().endswith("<think>"):
            wanted["thinking"] = True
        if self.scoring_mode:
            wanted["scoring"] = "all" if self.scoring_mode == "pass_fail" else "fraction"
        wanted |= self.check_fields
        changes = {name: value for name, value in wanted.items() if name in check.__struct_fields__}
        return replace(check, **changes) if changes else check

    def reward_of(self, check: Check, result: Result) -> float | None:
        """The result's reward on the trainer's scale."""
        reward = result.reward
        if reward is None:
            return None
        if self.scoring_mode and "scoring" in check.__struct_fields__:
            if result.verdict in _DID_NOT_RUN:
                reward = _DID_NOT_RUN[result.verdict]
            elif self.scoring_mode == "weighted_sum":
                reward = (result.verdict == Verdict.CORRECT) + 0.1 * reward
        low, high = self.reward_range
        return float(low + (high - low) * reward)


_OWN = frozenset(Options.__struct_fields__) - {"check_fields"}
NAMES = _OWN.union(*(kind.__struct_fields__ for kind in KINDS.values())) - {"gold"}


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
