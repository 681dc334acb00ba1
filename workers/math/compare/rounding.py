"""Decide when a rounded decimal matches a value that it does not equal, for a check with no `tolerance`."""

from __future__ import annotations

from fractions import Fraction

from workers.math.tree import Node

_GOLD_DIGITS = 3
_ANSWER_DIGITS = 4
_TRUNCATED_DIGITS = 6
_FLOAT_DIGITS = 15
_FLOAT_NOISE = Fraction(1, 10**_FLOAT_DIGITS)
_MEASUREMENTS = ("scientific", "measured")
_NEAR_MISS = Fraction(2, 100)
_FAR_MISS = Fraction(5, 100)


def is_rounding(gold: Node, answer: Node, gold_value: Fraction, answer_value: Fraction) -> bool:
    """Whether the gold is the answer rounded, or the answer is the gold rounded."""
    if (decimal := _decimal(gold, answer_value)) and not _looks_exact(decimal[0]) and _rounds(*decimal, _GOLD_DIGITS):
        return not _may_round_either_way(answer, *decimal)
    if gold_value.denominator == 1 or not (decimal := _decimal(answer, gold_value)):
        return False
    # Padding a round number with zeros does not make it precise: 1.000 is not 2023/2022.
    shortest = _digits(decimal[0])
    while shortest and shortest % 10 == 0:
        shortest //= 10
    return shortest >= 10 ** (_ANSWER_DIGITS - 2) and _rounds(*decimal, _ANSWER_DIGITS)


def may_be_rounding(gold: Node, answer: Node, gold_value: Fraction, answer_value: Fraction) -> bool:
    """Whether a reader might put the difference down to rounding, or to another value of a physical constant."""
    error, size = abs(gold_value - answer_value), max(abs(gold_value), abs(answer_value))
    if gold.op == "number" and _looks_exact(gold) and answer.name not in _MEASUREMENTS:
        last_place = 1 if gold_value.denominator == 1 else gold.step or 0
        return 2 * error <= last_place and error <= _FAR_MISS * size
    is_coarser = any(side.step and 2 * error <= side.step for side in (gold, answer))
    return error <= (_FAR_MISS if is_coarser else _NEAR_MISS) * size


def _decimal(node: Node, other: Fraction) -> tuple[Node, Fraction] | None:
    """If the node is a decimal or a decimal percentage: that decimal, and the other side's value on the same scale."""
    decimal, other = (node.args[0], other * 100) if node.op == "percent" else (node, other)
    return (decimal, other) if decimal.op == "number" and decimal.step else None


def _digits(decimal: Node) -> int:
    """The significant digits, as a whole number."""
    return int(abs(decimal.value / (decimal.step or 1)))


def _looks_exact(gold: Node) -> bool:
    """27.0, 12.5 and 0.375 are far likelier exact than rounded, unless they are measurements."""
    return gold.name not in _MEASUREMENTS and (gold.value * 64).denominator == 1


def _may_round_either_way(answer: Node, gold: Node, value: Fraction) -> bool:
    """Whether the answer is a rounded decimal halfway between two golds, as 24.35 is, and over 0.1% from this one."""
    error = abs(value - gold.value)
    return 2 * error == gold.step and bool(answer.step) and not _looks_exact(answer) and 1000 * error > abs(value)


def _rounds(decimal: Node, value: Fraction, fewest_digits: int) -> bool:
    """Whether the decimal has enough significant digits, and is `value` rounded or cut off to those digits."""
    digits, step, error = _digits(decimal), decimal.step or 0, abs(value - decimal.value)
    if digits < 10 ** (fewest_digits - 1):
        return False
    if 10**_FLOAT_DIGITS <= digits < 10 ** (_FLOAT_DIGITS + 2):
        return error <= abs(value) * _FLOAT_NOISE  # a printed float, whose last digits are noise
    truncated = digits >= 10 ** (_TRUNCATED_DIGITS - 1) and abs(decimal.value) < abs(value) and error < step
    return truncated or 2 * error <= step
