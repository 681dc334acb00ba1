"""Checks of a final answer against a gold one."""

from __future__ import annotations

import math
from decimal import Decimal
from numbers import Integral, Rational, Real
from typing import Any, Literal, get_args

from msgspec.structs import force_setattr

from rewardq.checks.base import Check
from rewardq.errors import InvalidInput

__all__ = ["AnswerMode", "Choice", "Math"]

AnswerMode = Literal["auto", "marked", "boxed", "tags", "hashes", "line", "json"]


class _AnswerCheck(Check, frozen=True, kw_only=True):
    answer: AnswerMode = "auto"
    """Where the answer must stand: anywhere usual, behind any explicit mark, or in the one convention named."""
    thinking: bool = False
    """The prompt has opened `<think>`, so a completion without `</think>` is all reasoning and has no answer."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.answer not in get_args(AnswerMode):
            raise InvalidInput(f"`answer` must be one of {', '.join(get_args(AnswerMode))}, not {self.answer!r:.60}")
        _require_bool("thinking", self.thinking)


class Math(_AnswerCheck, frozen=True, kw_only=True, tag="math"):
    """The completion's final answer must equal `gold`."""

    gold: str | int | float | list[str | int | float]
    """Text or a number, or a list of accepted alternatives."""
    tolerance: float | None = None
    """The relative difference allowed where a side is a decimal. By default it must be the other side, rounded."""
    simplified: bool = False
    """Reject an answer that leaves more arithmetic or expanding to do than the gold does."""

    def __post_init__(self) -> None:
        super().__post_init__()
        gold = _unwrapped(self.gold)
        force_setattr(self, "gold", [_value(one) for one in gold] if isinstance(gold, list) else _value(gold))
        _require_bool("simplified", self.simplified)
        if self.tolerance is not None:
            if isinstance(self.tolerance, bool) or not isinstance(self.tolerance, Real) or not 0 <= self.tolerance < 1:
                raise InvalidInput(f"`tolerance` must be a number from 0 to below 1, not {self.tolerance!r:.60}")
            force_setattr(self, "tolerance", float(self.tolerance))


class Choice(_AnswerCheck, frozen=True, kw_only=True, tag="choice"):
    """The completion must choose exactly the letters of `gold`."""

    gold: str | list[str]
    """One or more letters: `"B"`, `"(B)"`, `"ACD"` or `["A", "C"]`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        gold = _unwrapped(self.gold)
        if not all(isinstance(one, str) for one in (gold if isinstance(gold, list) else [gold])):
            raise InvalidInput(f'`gold` must be letters, such as "B" or ["A", "C"], not {gold!r:.60}')
        force_setattr(self, "gold", [str(one) for one in gold] if isinstance(gold, list) else str(gold))


def _require_bool(field: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InvalidInput(f"`{field}` must be true or false, not {value!r:.60}")


def _unwrapped(gold: Any) -> Any:
    """A tuple, array or tensor as a list; one of no dimensions as its value."""
    if hasattr(gold, "tolist") and not isinstance(gold, Real):
        gold = gold.tolist()
    return list(gold) if isinstance(gold, tuple) else gold


def _value(gold: object) -> str | int | float:
    if isinstance(gold, str | bool):
        return str(gold)
    if isinstance(gold, Integral):
        # JSON and msgpack stop at 64 bits, and `str` at 4,300 digits.
        return int(gold) if abs(int(gold)) < 2**63 else str(Decimal(int(gold)))
    if isinstance(gold, Rational):
        return f"{_value(gold.numerator)}/{_value(gold.denominator)}"
    if isinstance(gold, Real):
        # By way of text: numpy's float32(0.1) is 0.10000000149 as a float.
        number = float(str(gold))
        return number if math.isfinite(number) else str(number)
    if isinstance(gold, Decimal):
        return str(gold)
    if isinstance(gold, complex):
        return f"{gold.real!r}{gold.imag:+}i"
    raise InvalidInput(f"`gold` must be text, a number or a list of them, not {gold!r:.60}")
