"""When a decimal may stand for a value that it does not equal. This is the policy of a check with no `tolerance`."""

from __future__ import annotations

from fractions import Fraction

from workers.math.tree import Node

_RELATIVE_LIMIT = Fraction(1, 1000)
_GOLD_DIGITS = 3
_ANSWER_DIGITS = 4
_TRUNCATED_DIGITS = 6
_FLOAT_DIGITS = 15
_FLOAT_NOISE = Fraction(1, 10**_FLOAT_DIGITS)


def is_rounding(gold: Node, answer: Node, gold_value: Fraction, answer_value: Fraction) -> bool:
    if not _looks_exact(gold) and _rounds(gold, answer_value, _GOLD_DIGITS):
        return True
    return gold_value.denominator != 1 and _rounds(answer, gold_value, _ANSWER_DIGITS)


def _looks_exact(gold: Node) -> bool:
    """27.0, 12.5 and 0.375 are far likelier exact than rounded."""
    gold = gold.args[0] if gold.op == "percent" else gold
    return gold.name != "scientific" and (gold.value * 64).denominator == 1


def _rounds(decimal: Node, value: Fraction, fewest_digits: int) -> bool:
    """Whether the node is a decimal of enough significant digits, and `value` cut to those digits."""
    scale = 100 if decimal.op == "percent" else 1
    decimal = decimal.args[0] if decimal.op == "percent" else decimal
    if decimal.op != "number" or decimal.step is None:
        return False
    value *= scale
    digits = abs(decimal.value / decimal.step)
    if digits < 10 ** (fewest_digits - 1):
        return False
    error = abs(value - decimal.value)
    if 10**_FLOAT_DIGITS <= digits < 10 ** (_FLOAT_DIGITS + 2):
        return error <= abs(value) * _FLOAT_NOISE  # a printed float, whose last digits are noise
    truncated = digits >= 10 ** (_TRUNCATED_DIGITS - 1) and abs(decimal.value) < abs(value) and error < decimal.step
    return truncated or (2 * error <= decimal.step and error <= _RELATIVE_LIMIT * abs(value))
