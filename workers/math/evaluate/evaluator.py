"""Compute the value of a tree at one point."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from zlib import crc32

from workers.math.evaluate.arithmetic import (
    EXPONENTIAL,
    MAX_BITS,
    PRECISIONS,
    Arithmetic,
    StepBudget,
    TooLarge,
    Undefined,
    Value,
    bits,
    magnitude,
)
from workers.math.tree import INFINITY, Node

_MAX_TERMS = 256
_HALF = Fraction(1, 2)
_RECIPROCALS = {"sec": "cos", "csc": "sin"}
_QUOTIENTS = {"tan": ("sin", "cos"), "cot": ("cos", "sin")}
_ANALYTIC = EXPONENTIAL | {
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


class NeedsAlgebra(Exception):
    """The tree holds an integral, limit, derivative, determinant or infinite series."""


class Evaluator(Arithmetic):
    def __init__(self, point: Callable[[str], Fraction], budget: StepBudget, precision: int = PRECISIONS[0]) -> None:
        super().__init__(budget, precision)
        self._point = point
        self._bound: dict[str, Fraction] = {}

    def value(self, node: Node) -> Value:
        self.budget.spend(1)
        op = node.op
        if op == "number":
            self.spread = max(self.spread, bits(node.value) if node.step is None else bits(node.value / node.step))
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
            return self.power(*args)
        if op == "percent":
            return self.divide(args[0], Fraction(100))
        if op == "degrees":
            return self.multiply(args[0], self.mp.pi / 180)
        if op == "apply":
            return self._unknown_function(node.name, args)
        if op == "call":
            return self._call(node.name, args)
        raise Undefined

    def _call(self, name: str, args: list[Value]) -> Value:
        if len(args) == 1:
            return self._unary(name, args[0])
        if name == "root":
            return self.power(args[0], self.divide(Fraction(1), args[1]))
        if name == "log" and len(args) == 2:
            return self.divide(self.analytic("ln", args[0]), self.analytic("ln", args[1]))
        if name == "binomial" and len(args) == 2:
            return self._binomial(*args)
        if name == "mod":
            return self.add(args[0], -self.multiply(args[1], self._unary("floor", self.divide(*args))))
        if name in ("max", "min") and args:
            return (max if name == "max" else min)(args, key=self.real)
        if name in ("gcd", "lcm") and args:
            whole = [self.whole(arg) for arg in args]
            if sum(each.bit_length() for each in whole) > MAX_BITS // 8:
                raise TooLarge
            return Fraction(getattr(math, name)(*whole))
        raise Undefined

    def _unary(self, name: str, value: Value) -> Value:
        if name in _ANALYTIC or name == "log":
            return self.analytic("ln" if name == "log" else name, value)
        if name in _RECIPROCALS:
            return self.divide(Fraction(1), self.analytic(_RECIPROCALS[name], value))
        if name in _QUOTIENTS:
            return self.divide(*(self.analytic(part, value) for part in _QUOTIENTS[name]))
        if name == "lg":
            return self._call("log", [value, Fraction(10)])
        if name == "abs":
            return abs(value)
        if name in ("re", "im", "arg"):
            return self.without_noise(getattr(self.mp, name)(self.inexact(value)))
        if name == "sign":
            return Fraction((self.real(value) > 0) - (self.real(value) < 0))
        if name in ("floor", "ceil"):
            self.spread = max(self.spread, abs(magnitude(self.real(value))))
            return Fraction((math.floor if name == "floor" else math.ceil)(self.real(value)))
        if name in ("factorial", "factorial2", "gamma"):
            return self._factorial(self.real(value) - (name == "gamma"), 2 if name == "factorial2" else 1)
        raise Undefined

    def _factorial(self, value: Fraction, stride: int) -> Value:
        if value > MAX_BITS or (value > 1 and value * math.log2(value) > MAX_BITS):
            raise TooLarge
        if value.denominator == 2 and stride == 1 and value > -1:
            count = int(value + _HALF)
            return self.multiply(self._factorial(Fraction(2 * count - 1), 2) / 2**count, self.mp.sqrt(self.mp.pi))
        count = self.whole(value)
        if count < 1 - stride:
            raise Undefined
        self.budget.spend(max(count, 0) // 8 * stride**2)
        return Fraction(math.factorial(count) if stride == 1 else math.prod(range(count, 0, -2)))

    def _binomial(self, top: Value, bottom: Value) -> Fraction:
        count, total = self.whole(bottom), self.real(top)
        natural = total.denominator == 1 and total >= 0
        count = min(count, total.numerator - count) if natural else count
        if count < 0:
            return Fraction(0)
        if count * bits(total) > MAX_BITS or (count > _MAX_TERMS and not natural):
            raise TooLarge
        self.budget.spend(count // 2)
        if natural:
            return Fraction(math.comb(total.numerator, count))
        factors = ((total - index) / (index + 1) for index in range(count))
        return Fraction(reduce(self.multiply, factors, Fraction(1)))

    def _series(self, node: Node) -> Value:
        first, last = (self.whole(self.value(bound)) for bound in node.args[1:])
        if last - first > _MAX_TERMS:
            raise TooLarge
        combine, total = (self.add, Fraction(0)) if node.op == "sum" else (self.multiply, Fraction(1))
        outer = self._bound
        try:
            for index in range(first, last + 1):
                self._bound = {**outer, node.name: Fraction(index)}
                self.budget.spend(2)
                total = combine(total, self.value(node.args[0]))
        finally:
            self._bound = outer
        return total

    def _unknown_function(self, name: str, args: list[Value]) -> Value:
        """An arbitrary polynomial, chosen by the name, so that f(x + 1) equals f(1 + x) and nothing else."""
        total: Value = Fraction(crc32(name.encode(errors="replace")) % 1009 + 1, 211)
        for arg in args:
            shifted = self.add(arg, self.multiply(total, Fraction(7, 13)))
            total = self.add(self.multiply(self.power(shifted, Fraction(3)), Fraction(3, 101)), self.add(arg, total))
        return total
