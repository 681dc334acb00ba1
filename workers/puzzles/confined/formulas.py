"""Rules for the tasks whose answer is a formula. The library evaluates it as Python; here its syntax tree is read."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy

from workers.puzzles.confined.entries import Entry, Scorer

_LONGEST = 20_000
_LARGEST_EXPONENT, _MOST_BITS = 1000, 100_000
_ARITHMETIC = re.compile(r"[-+*/()\s0-9]+")
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_TRIGONOMETRIC = ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth")
_FUNCTIONS = {
    **{name: getattr(sympy, name) for name in (*_TRIGONOMETRIC, "exp", "log", "ln", "sqrt", "cbrt", "Abs", "Rational")},
    **{f"{prefix}{name}": getattr(sympy, f"a{name}") for name in _TRIGONOMETRIC for prefix in ("a", "arc")},
    "abs": sympy.Abs,
}
_CONSTANTS = {"E": sympy.E, "pi": sympy.pi, "I": sympy.I}
_SYMBOL, _CONSTANT = re.compile(r"[a-zA-Z]_?\d?"), re.compile(r"[CcKk]_?\d?")
_POINT = sympy.Float("0.3719", 40)


def countdown(entry: Entry) -> Scorer:
    return _reaching(*entry.read("numbers", "target"))


def puzzle24(entry: Entry) -> Scorer:
    return _reaching(entry.read("numbers")[0], 24)


def polynomial(entry: Entry) -> Scorer:
    """The same terms, so the product must be multiplied out."""
    wanted = _expression(entry.gold)
    return lambda answer: bool(_expression(answer) == wanted)


def antiderivative(entry: Entry) -> Scorer:
    """An unevaluated `Integral` only repeats the question. It counts if it is the gold, as it is in a few entries."""
    text, name = entry.read("integrand", "variable")
    integrand, variable = _expression(text), sympy.Symbol(name)

    def score(answer: str) -> float:
        if answer == entry.answer:
            return 1
        given = _expression(answer)
        if not all(_CONSTANT.fullmatch(symbol.name) for symbol in given.free_symbols - {variable}):
            return 0
        difference = sympy.diff(given, variable) - integrand
        return bool(difference == 0 or (_may_be_zero(difference) and sympy.simplify(difference) == 0))

    return score


def _reaching(numbers: list[int], target: int) -> Scorer:
    """Each of the numbers once, with the four operations, in exact arithmetic."""
    wanted = sorted(map(int, numbers))

    def score(answer: str) -> float:
        if not _ARITHMETIC.fullmatch(answer) or sorted(map(int, re.findall(r"\d+", answer))) != wanted:
            return 0
        return bool(_value(_tree(answer), lambda node: Fraction(ast.literal_eval(node))) == target)

    return score


def _may_be_zero(difference: Any) -> bool:
    """Its value at one point shows most answers wrong, in a small part of the time that simplifying takes."""
    value = abs(difference.xreplace(dict.fromkeys(difference.free_symbols, _POINT)).evalf())
    return not (value.is_Float and value > 1e-9)


def _tree(text: str) -> ast.expr:
    if len(text) > _LONGEST or "#" in text:
        raise ValueError("it is not a formula")
    return ast.parse(" ".join(text.split()), mode="eval").body


def _value(node: ast.expr, other: Callable[[ast.expr], Any]) -> Any:
    """Apply the four operations. `other` gives the value of any other node, or raises."""
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_value(node.left, other), _value(node.right, other))
    if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_value(node.operand, other))
    return other(node)


def _expression(text: str) -> Any:
    return _value(_tree(text), _symbolic)


def _symbolic(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return sympy.Rational(*Fraction(str(value)).as_integer_ratio())
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(id=name) if _SYMBOL.fullmatch(name):
            return sympy.Symbol(name)
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(argument, _symbolic) for argument in node.args))
        case ast.BinOp(op=ast.Pow()):
            return _power(_value(node.left, _symbolic), _value(node.right, _symbolic))
    raise ValueError(f"a formula cannot hold {type(node).__name__}")


def _power(base: Any, exponent: Any) -> Any:
    if exponent.is_Rational:
        bits = max(abs(base.p), base.q).bit_length() if base.is_Rational else 1
        if abs(exponent) > _LARGEST_EXPONENT or bits * abs(exponent) > _MOST_BITS:
            raise ValueError("the power is too large")
    return base**exponent
