"""Use sympy for the integrals, limits, derivatives, determinants and infinite series that we cannot evaluate.

The sympy objects are built from our own tree, never from text: sympy's parsers pass text to `eval`.
"""

from __future__ import annotations

from typing import Any

import sympy

from workers.math.compare.scalars import POINTS
from workers.math.tree import BINDERS, Node

_DIGITS = 40
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "inf": sympy.oo}
_UNDEFINED = (sympy.nan, sympy.zoo, sympy.AccumBounds)
_RENAMED = {"abs": "Abs", "ceil": "ceiling", "max": "Max", "min": "Min", "mod": "Mod", "ln": "log"}
_OPERATIONS: dict[str, Any] = {
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "neg": lambda value: -value,
    "div": lambda top, bottom: top / bottom,
    "percent": lambda value: value / 100,
    "degrees": lambda value: value * sympy.pi / 180,
    "brackets": lambda *entries: list(entries),
    "matrix": lambda *rows: sympy.ImmutableMatrix(rows),
}


def same(gold: Node, answer: Node) -> bool:
    try:
        values = [_build(node, {}).doit(integrals=False) for node in (gold, answer)]
        if _refuted_by_quadrature(*values):
            return False
        return _agree_numerically(*(value.doit() for value in values))
    except MemoryError:
        raise
    except Exception:  # sympy refuses an expression with errors of every type
        return False


def _refuted_by_quadrature(gold: Any, answer: Any) -> bool:
    """sympy can search for minutes for an antiderivative that does not exist, and most answers are plainly wrong."""
    if gold.free_symbols or answer.free_symbols:
        return False
    left, right = (side.evalf(8, maxn=8) for side in (gold, answer))
    return bool(left.is_Float and right.is_Float and abs(left - right) > max(abs(left), 1) / 100)


def _agree_numerically(gold: Any, answer: Any) -> bool:
    """Whether both have a value at every test point, and the values share 30 significant digits."""
    symbols = gold.free_symbols | answer.free_symbols
    for point in POINTS if symbols else POINTS[:1]:
        values = {symbol: sympy.Rational(*point(symbol.name).as_integer_ratio()) for symbol in symbols}
        left, right = (side.subs(values).evalf(_DIGITS, chop=False) for side in (gold, answer))
        if left.has(*_UNDEFINED):
            return False
        if left != right and not abs(left - right) <= abs(left) * sympy.Rational(1, 10 ** (_DIGITS - 10)):
            return False
    return True


def _build(node: Node, bound: dict[str, Any]) -> Any:
    if node.op == "number":
        return sympy.Rational(node.value.numerator, node.value.denominator)
    if node.op == "constant":
        return _CONSTANTS[node.name]
    if node.op == "symbol":
        return bound.get(node.name, sympy.Symbol(node.name, positive=True))
    if node.op in BINDERS:
        return _bind(node, bound)
    args = [_build(arg, bound) for arg in node.args]
    if node.op != "call":
        return _OPERATIONS[node.op](*args)
    if node.name == "lg":
        return sympy.log(*args, 10)
    # The name is one of our vocabulary's, not the model's.
    return getattr(sympy, _RENAMED.get(node.name, node.name))(*args)


def _bind(node: Node, bound: dict[str, Any]) -> Any:
    limits = [_build(arg, bound) for arg in node.args[1:]]
    if not limits:
        operation = sympy.Derivative if node.op == "derivative" else sympy.Integral
        return operation(_build(node.args[0], bound), _build(Node("symbol", name=node.name), bound))
    # A bound variable may go below zero, which a free one is taken not to.
    variable = sympy.Symbol(node.name, **{"integer" if node.op in ("sum", "prod") else "real": True})
    body = _build(node.args[0], {**bound, node.name: variable})
    if node.op == "limit":
        return sympy.Limit(body, variable, limits[0], "+-" if limits[0].is_finite else "+")
    return {"integral": sympy.Integral, "sum": sympy.Sum, "prod": sympy.Product}[node.op](body, (variable, *limits))
