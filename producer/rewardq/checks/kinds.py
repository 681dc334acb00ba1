"""The kinds of check by their tags: rewardq's own, and those of the entry points `rewardq.kinds`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import msgspec

from rewardq import plugins
from rewardq.checks.asserts import Asserts
from rewardq.checks.base import Check
from rewardq.checks.call import Call
from rewardq.checks.choice import Choice
from rewardq.checks.combined import Combined, Outline
from rewardq.checks.constraints import Constraints
from rewardq.checks.contest import Contest
from rewardq.checks.custom import Custom
from rewardq.checks.llm_judge import LLMJudge
from rewardq.checks.math import Math
from rewardq.checks.puzzle import Puzzle
from rewardq.checks.run import Run
from rewardq.checks.schema import Schema
from rewardq.checks.sql import Sql
from rewardq.checks.stdio import Stdio
from rewardq.checks.text import Text
from rewardq.checks.tool_calls import ToolCalls
from rewardq.errors import InvalidInput
from rewardq.plugins import BrokenPlugin

ENTRY_POINTS = "rewardq.kinds"
BUILT_IN: dict[str, type[Check]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (
        Math,
        Choice,
        Text,
        Constraints,
        Asserts,
        Call,
        Stdio,
        Contest,
        Custom,
        LLMJudge,
        Schema,
        ToolCalls,
        Puzzle,
        Sql,
        Combined,
        Outline,
        Run,
    )
}

_TAG = re.compile(r"[a-z][a-z0-9_]*")
_FIELDS_OF_TRAIT = {"reads_reasoning": ("thinking", "stop"), "reads_question": ("question",), "has_gold": ("gold",)}


class Kinds(Mapping[str, type[Check]]):
    """A package's kind is imported when it is first named or listed. One that is broken is left out."""

    def __init__(self, *, only_rewards: bool) -> None:
        self._only_rewards = only_rewards

    def __getitem__(self, tag: str) -> type[Check]:
        kind = BUILT_IN.get(tag) or (tag in plugins.entry_points(ENTRY_POINTS) and _from_package(tag))
        if isinstance(kind, type) and (kind.is_reward or not self._only_rewards):
            return kind
        raise KeyError(tag)

    def __iter__(self) -> Iterator[str]:
        yield from (tag for tag in BUILT_IN if tag in self)
        yield from (tag for tag in plugins.entry_points(ENTRY_POINTS) if tag not in BUILT_IN and tag in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def named(self, tag: object) -> type[Check]:
        """The kind with this tag. Otherwise `InvalidInput` says why there is none."""
        if isinstance(tag, str):
            if kind := self.get(tag):
                return kind
            if tag in plugins.entry_points(ENTRY_POINTS) and isinstance(broken := _from_package(tag), BrokenPlugin):
                raise InvalidInput(broken.problem, remedy=broken.remedy)
        raise InvalidInput(
            f"`kind` must be one of {', '.join(self)}, not {tag!r:.60}",
            remedy="a kind from another package needs that package on clients and workers",
        )


KINDS = Kinds(only_rewards=False)
REWARD_KINDS = Kinds(only_rewards=True)
"""The kinds that a row, a label or a request may name."""


def from_fields(fields: Mapping[str, Any], kinds: Kinds = REWARD_KINDS) -> Check:
    """Build the check that `{"kind": ..., ...}` describes. A null field counts as absent, as tables pad with them."""
    kind = kinds.named(fields.get("kind"))
    present = {name: value for name, value in fields.items() if value is not None}
    for name in _whole_number_fields(kind):
        if isinstance(number := present.get(name), float) and number.is_integer():
            present[name] = int(number)  # and pandas makes floats of the integers that it pads
    try:
        return msgspec.convert(present, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"bad {fields['kind']} check: {str(error).replace('`$.', '`')}") from None


@cache
def _whole_number_fields(kind: type[Check]) -> list[str]:
    return [field.name for field in msgspec.structs.fields(kind) if field.type in (int, int | None)]


@cache
def _from_package(tag: str) -> type[Check] | BrokenPlugin:
    entry = plugins.entry_points(ENTRY_POINTS)[tag]
    try:
        kind = plugins.load(entry)
    except BrokenPlugin as error:
        return error
    if not (isinstance(kind, type) and issubclass(kind, Check) and kind.__struct_config__.tag == tag):
        return BrokenPlugin.at(entry, f"is not a subclass of Check with tag={tag!r}")
    if not _TAG.fullmatch(tag):
        return BrokenPlugin.at(entry, "needs a tag of lower-case letters, digits and underscores")
    for trait, fields in _FIELDS_OF_TRAIT.items():
        if getattr(kind, trait) and (lacking := set(fields).difference(kind.__struct_fields__)):
            return BrokenPlugin.at(entry, f"declares `{trait}` and has no field `{min(lacking)}`")
    return kind
