"""The kinds of check, as typed records that the producer and the workers share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from rewardq.checks.asserts import Asserts
from rewardq.checks.base import Check
from rewardq.checks.call import Call
from rewardq.checks.choice import Choice
from rewardq.checks.code import CodeCheck
from rewardq.checks.contest import Contest
from rewardq.checks.custom import Custom
from rewardq.checks.llm_judge import LLMJudge
from rewardq.checks.math import Math
from rewardq.checks.run import Run
from rewardq.checks.stdio import Stdio
from rewardq.errors import InvalidInput

__all__ = ["Asserts", "Call", "Check", "Choice", "CodeCheck", "Contest", "Custom", "LLMJudge", "Math", "Stdio"]

KINDS: dict[str, type[Check]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (Math, Choice, Asserts, Call, Stdio, Contest, Custom, LLMJudge, Run)
}
REWARD_KINDS = {tag: kind for tag, kind in KINDS.items() if kind.is_reward}
"""The kinds that a row, a label or a request may name."""


def from_fields(fields: Mapping[str, Any], kinds: Mapping[str, type[Check]] = REWARD_KINDS) -> Check:
    """Build the check that `{"kind": ..., ...}` describes. A null field counts as absent, as tables pad with them."""
    kind = fields.get("kind")
    if not isinstance(kind, str) or kind not in kinds:
        raise InvalidInput(f"`kind` must be one of {', '.join(kinds)}, not {kind!r:.60}")
    present = {name: value for name, value in fields.items() if value is not None}
    for name in ("memory_limit_mb", "max_time_outs"):
        if isinstance(number := present.get(name), float) and number.is_integer():
            present[name] = int(number)  # and pandas makes floats of the integers that it pads
    try:
        return msgspec.convert(present, kinds[kind])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"bad {kind} check: {str(error).replace('`$.', '`')}") from None
