"""Compute the value of a tree: exactly where it is rational, otherwise with mpmath.

Every size is estimated before it is computed, and all work is paid for from a budget that counts steps, not time.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce
from typing import Any
from zlib import crc32

import mpmath

from workers.math.tree import INFINITY, Node

Value = Any
"""A `Fraction`, or mpmath's real or complex number."""

PRECISIONS = (512, 1536, 4096, 16384)
MAX_BITS = 1 << 16
_MAX_TERMS = 256
_MAX_ARGUMENT_BITS = 256
_NOISE_BITS = 64
_STEPS = 10_000
_HALF = Fraction(1, 2)
_EXPONENTIAL = frozenset({"exp", "sinh", "cosh", "tanh", "coth", "sech", "csch"})
_RECIPROCALS = {"sec": "cos", "csc": "sin"}
_QUOTIENTS = {"tan": ("sin", "cos"), "cot": ("cos", "sin")}
_ANALYTIC = _EXPONENTIAL | {
    "sin",
    "cos",
    "ln",
    "asin",
    "acos",
    "atan",
    "acot",
    "asec",
    "acsc",
    "asinh",
    "acosh",
    "atanh",
}


class Undefined(Exception):
    """The tree has no value at this point."""


class TooLarge(Exception):
    """The value is too large to compute."""


class OverBudget(Exception):
    """The comparison has used up its steps."""


class NeedsAlgebra(Exception):
    """The tree holds an integral, limit, derivative, determinant or infinite series."""


class Budget:
    """The steps left for one completion. A step is a few microseconds."""

    def __init__(self) -> None:
        self._steps = _STEPS

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise OverBudget


@cache
def context(precision: int) -> Any:
    """A context of our own: the global one belongs to sympy and to custom checks."""
    own = mpmath.MPContext()
    own.prec = precision
    return own


def bits(value: Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


class Evaluator:
    """Values at one point and one precision."""

    def __init__(self, point: Callable[[str], Fraction], budget: Budget, precision: int = PRECISIONS[0]) -> None:
        self._point = point
        self._budget = budget
        self._bound: dict[str, Fraction] = {}
        self._cost = (precision // PRECISIONS[0]) ** 2
        self.mp = context(precision)
        self.spread = 0
        """The most bits that a difference could hide behind: 10^50 + sqrt(2) needs 166 before its root shows."""
        self.left_reals = False
        """Whether a real argument gave a value that is not real, where equal forms may take different branches."""

    def value(self, node: Node) -> Value:
        self._budget.spend(1)
        op = node.op
        if op == "number":
            return node.value
        if op in ("symbol", "word"):
            return self._bound[node.name] if node.name in self._bound else self._point(node.name)
        if op == "constant" and node.name in ("pi", "e", "i"):
            return self.mp.j if node.name == "i" else +getattr(self.mp, node.name)
        if op in ("sum", "prod") and node.args[2] != INFINITY:
            return self._series(node)
        if op in ("sum", "prod", "integral", "limit", "derivative") or node.name == "det":
            raise NeedsAlgebra
        args = [self.value(arg) for arg in node.args]
        if op == "add":
            return reduce(self.add, args)
        if op == "mul":
            return reduce(self.multiply, args)
        if op == "neg":
            return -args[0]
        if op == "div" or (op == "ratio" and len(args) == 2):
            return self.divide(*args)
        if op == "pow":
            return self._power(*args)
        if op == "percent":
            return self.divide(args[0], Fraction(100))
        if op == "degrees":
            return self.multiply(args[0], self.mp.pi / 180)
        if op == "apply":
            return self._unknown_function(node.name, args)
        if op == "call":
            return self._call(node.name, args)
        raise Undefined

    def inexact(self, value: Value) -> Value:
        if not isinstance(value, Fraction):
            return value
        self.spread = max(self.spread, bits(value))
        return self.mp.mpf(value.numerator) / value.denominator

    def add(self, left: Value, right: Value) -> Value:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return self._exactly(operator.add, left, right)
        if not left or not right:
            return left or right
        left, right = self.inexact(left), self.inexact(right)
        small, large = sorted((self.mp.mag(left), self.mp.mag(right)))
        total = self._settled(left + right, large)
        self.spread = max(self.spread, large - small, large - self.mp.mag(total) if total else 0)
        return total

    def multiply(self, left: Value, right: Value) -> Value:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return self._exactly(operator.mul, left, right)
        return self._settled(self.inexact(left) * self.inexact(right))

    def divide(self, left: Value, right: Value) -> Value:
        if not right:
            raise Undefined
        return self.multiply(left, 1 / right)

    def _exactly(
        self, operation: Callable[[Fraction, Fraction], Fraction], left: Fraction, right: Fraction
    ) -> Fraction:
        # Reducing a fraction takes time in the product of the sizes.
        self._budget.spend(bits(left) * bits(right) >> 19)
        result = operation(left, right)
        if bits(result) > MAX_BITS:
            raise TooLarge
        return result

    def _settled(self, value: Value, scale: int | None = None) -> Value:
        """The value without the parts that are only rounding noise beside 2**scale, so that sin(pi) is 0."""
        self._budget.spend(4 + self._cost // 8)
        if not self.mp.isfinite(value):
            raise Undefined
        if not value:
            return Fraction(0)
        size = self.mp.mag(value)
        if abs(size) > MAX_BITS:
            raise TooLarge
        noise = max(size, size if scale is None else scale) - self.mp.prec + _NOISE_BITS
        if size < noise:
            return Fraction(0)
        if not value.imag or self.mp.mag(value.imag) < noise:
            return value.real
        return value if self.mp.mag(value.real) >= noise else self.mp.mpc(0, value.imag)

    def _power(self, base: Value, exponent: Value) -> Value:
        if not base:
            if exponent.imag or exponent.real <= 0:
                raise Undefined
            return base
        if isinstance(exponent, Fraction):
            if exponent.denominator == 1 and isinstance(base, Fraction):
                size = math.log2(abs(base.numerator) * base.denominator)
                if size and (bits(exponent) > 32 or size * abs(exponent.numerator) > MAX_BITS):
                    raise TooLarge
                self._budget.spend(int(size * abs(exponent.numerator)) >> 9 if size else 0)
                return base ** (exponent.numerator if size else exponent.numerator % 2)
            if exponent.denominator % 2 and not base.imag and base.real < 0:
                magnitude = self._power(-base, exponent)  # the real root
                return -magnitude if exponent.numerator % 2 else magnitude
        base, power = self.inexact(base), self.inexact(exponent)
        if power and self.mp.mag(power) > 20:
            raise TooLarge
        self.spread = max(self.spread, abs(self.mp.mag(power)) if power else 0)
        algebraic = isinstance(exponent, Fraction) and exponent.denominator <= 2
        self._budget.spend(10 + self._cost // 2 if algebraic else 30 * self._cost)
        result = self._settled(self.mp.power(base, power))
        self.left_reals |= bool(result.imag and not base.imag and not power.imag)
        return result

    def _analytic(self, name: str, argument: Value) -> Value:
        argument = self.inexact(argument)
        size = self.mp.mag(argument) if argument else 0
        grows = name in _EXPONENTIAL or (argument.imag and name in ("sin", "cos"))
        if name != "ln" and size > (15 if grows else _MAX_ARGUMENT_BITS):
            raise TooLarge
        self._budget.spend(30 * self._cost)
        self.spread = max(self.spread, abs(size) if name != "ln" else 0)
        try:
            result = getattr(self.mp, name)(argument)
        except ZeroDivisionError:
            raise Undefined from None
        result = self._settled(result, None if name in _EXPONENTIAL else 0 if name == "ln" else min(size, 8))
        self.left_reals |= bool(result.imag and not argument.imag)
        return result

    def _call(self, name: str, args: list[Value]) -> Value:
        if len(args) == 1:
            return self._unary(name, args[0])
        if name == "root":
            return self._power(args[0], self.divide(Fraction(1), args[1]))
        if name == "log" and len(args) == 2:
            return self.divide(self._analytic("ln", args[0]), self._analytic("ln", args[1]))
        if name == "binomial" and len(args) == 2:
            return self._binomial(*args)
        if name == "mod":
            return self.add(args[0], -self.multiply(args[1], self._unary("floor", self.divide(*args))))
        if name in ("max", "min") and args:
            return (max if name == "max" else min)(args, key=self.real)
        if name in ("gcd", "lcm") and args:
            whole = [self._whole(arg) for arg in args]
            if sum(each.bit_length() for each in whole) > MAX_BITS // 8:
                raise TooLarge
            return Fraction(getattr(math, name)(*whole))
        raise Undefined

    def _unary(self, name: str, value: Value) -> Value:
        if name in _ANALYTIC or name == "log":
            return self._analytic("ln" if name == "log" else name, value)
        if name in _RECIPROCALS:
            return self.divide(Fraction(1), self._analytic(_RECIPROCALS[name], value))
        if name in _QUOTIENTS:
            return self.divide(*(self._analytic(part, value) for part in _QUOTIENTS[name]))
        if name == "lg":
            return self._call("log", [value, Fraction(10)])
        if name == "abs":
            return abs(value)
        if name in ("re", "im", "arg"):
            return self._settled(getattr(self.mp, name)(self.inexact(value)))
        if name == "sign":
            return Fraction((self.real(value) > 0) - (self.real(value) < 0))
        if name in ("floor", "ceil"):
            return Fraction((math.floor if name == "floor" else math.ceil)(self.real(value)))
        if name in ("factorial", "factorial2", "gamma"):
            return self._factorial(self.real(value) - (name == "gamma"), 2 if name == "factorial2" else 1)
        raise Undefined

    def real(self, value: Value) -> Fraction:
        """A real value as a fraction. One within noise of a whole number is that number, so that floor(lg 1000) is 3."""
        if isinstance(value, Fraction):
            return value
        if value.imag:
            raise Undefined
        self.spread = max(self.spread, abs(self.mp.mag(value)))
        nearest = self.mp.nint(value)
        if not self._settled(value - nearest, self.mp.mag(value)):
            return Fraction(int(nearest))
        return Fraction(*mpmath.libmp.to_rational(value._mpf_))

    def _whole(self, value: Value) -> int:
        exact = self.real(value)
        if exact.denominator != 1:
            raise Undefined
        return exact.numerator

    def _factorial(self, value: Fraction, stride: int) -> Value:
        if value > MAX_BITS or (value > 1 and value * math.log2(value) > MAX_BITS):
            raise TooLarge
        if value.denominator == 2 and stride == 1 and value > -1:
            count = int(value + _HALF)
            return self.multiply(self._factorial(Fraction(2 * count - 1), 2) / 2**count, self.mp.sqrt(self.mp.pi))
        count = self._whole(value)
        if count < 1 - stride:
            raise Undefined
        self._budget.spend(max(count, 0) // 8 * stride**2)
        return Fraction(math.factorial(count) if stride == 1 else math.prod(range(count, 0, -2)))

    def _binomial(self, top: Value, bottom: Value) -> Fraction:
        count, total = self._whole(bottom), self.real(top)
        natural = total.denominator == 1 and total >= 0
        count = min(count, total.numerator - count) if natural else count
        if count < 0:
            return Fraction(0)
        if count * bits(total) > MAX_BITS or (count > _MAX_TERMS and not natural):
            raise TooLarge
        self._budget.spend(count // 2)
        if natural:
            return Fraction(math.comb(total.numerator, count))
        factors = ((total - index) / (index + 1) for index in range(count))
        return Fraction(reduce(self.multiply, factors, Fraction(1)))

    def _series(self, node: Node) -> Value:
        first, last = (self._whole(self.value(bound)) for bound in node.args[1:])
        if last - first > _MAX_TERMS:
            raise TooLarge
        combine, total = (self.add, Fraction(0)) if node.op == "sum" else (self.multiply, Fraction(1))
        outer = self._bound
        try:
            for index in range(first, last + 1):
                self._bound = {**outer, node.name: Fraction(index)}
                self._budget.spend(2)
                total = combine(total, self.value(node.args[0]))
        finally:
            self._bound = outer
        return total

    def _unknown_function(self, name: str, args: list[Value]) -> Value:
        """A function with no symmetry, fixed by its name, so that f(x + 1) equals f(1 + x) and nothing else."""
        total: Value = Fraction(crc32(name.encode(errors="replace")) % 1009 + 1, 211)
        for arg in args:
            shifted = self.add(arg, self.multiply(total, Fraction(7, 13)))
            total = self.add(self.multiply(self._power(shifted, Fraction(3)), Fraction(3, 101)), self.add(arg, total))
        return total
