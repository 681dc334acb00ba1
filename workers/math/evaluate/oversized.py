"""Compare values that are too large to compute: by their form, or modulo a large prime."""

from __future__ import annotations

import math
from fractions import Fraction

from workers.math.evaluate.arithmetic import StepBudget, TooLarge, Undefined
from workers.math.evaluate.evaluator import Evaluator, NeedsAlgebra
from workers.math.tree import Node, form, number, variables

# A safe prime, so that every base but 0, 1 and -1 has an order above 2**190. It is one less than a multiple of 8 and of
# every odd prime under 100, which makes each of those primes a square modulo it, so that square roots have remainders.
_SMALL_PRIMES = math.prod(n for n in range(2, 100) if all(n % factor for factor in range(2, n)))
_PRIME = 4 * _SMALL_PRIMES * 680645922560950735439 - 1
_MAX_EXPONENT_BITS = 120


def same_oversized(gold: Node, answer: Node, budget: StepBudget) -> bool | None:
    """Whether the values are equal, or None if neither test can tell."""
    if form(gold) == form(answer):
        return True
    if variables(gold) or variables(answer):
        return None
    evaluator = Evaluator(Fraction, budget)
    try:
        return _remainder(gold, evaluator) == _remainder(answer, evaluator)
    except (TooLarge, Undefined, NeedsAlgebra):
        return None


def _remainder(node: Node, evaluator: Evaluator) -> int:
    if node.op == "call" and node.name == "root" and node.args[1] == number(2):
        radicand = evaluator.value(node.args[0])
        if not isinstance(radicand, Fraction) or radicand <= 0 or not _has_small_factors(radicand):
            raise TooLarge
        return pow(_remainder(number(radicand), evaluator), (_PRIME + 1) // 4, _PRIME)
    if node.op == "pow":
        exponent = evaluator.value(node.args[1])
        if not isinstance(exponent, Fraction) or exponent.denominator != 1 or abs(exponent) >= 2**_MAX_EXPONENT_BITS:
            raise TooLarge
        return _power(_remainder(node.args[0], evaluator), exponent.numerator)
    if node.op not in ("add", "mul", "div", "neg"):
        value = evaluator.value(node)
        if not isinstance(value, Fraction):
            raise TooLarge
        return value.numerator * _power(value.denominator, -1) % _PRIME
    args = [_remainder(arg, evaluator) for arg in node.args]
    if node.op == "div":
        return args[0] * _power(args[1], -1) % _PRIME
    return (-args[0] if node.op == "neg" else sum(args) if node.op == "add" else math.prod(args)) % _PRIME


def _has_small_factors(value: Fraction) -> bool:
    """Whether all of its prime factors are under 100."""
    product = value.numerator * value.denominator
    return product.bit_length() <= 64 and pow(_SMALL_PRIMES, 64, product) == 0


def _power(base: int, exponent: int) -> int:
    if base % _PRIME == 0:
        raise Undefined
    return pow(base, exponent, _PRIME)
