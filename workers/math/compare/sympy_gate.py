"""Decide whether an answer is small enough for sympy, which expands every power however large it is."""

from __future__ import annotations

from fractions import Fraction

from workers.math.evaluate.arithmetic import OverBudget, StepBudget, TooLarge, Undefined
from workers.math.evaluate.evaluator import Evaluator, NeedsAlgebra
from workers.math.tree import BINDERS, DOTS, STRUCTURES, Node, walk

_MAX_NODES = 60
_MAX_BINDERS = 2
_MAX_NUMBER = 10**6
_MAX_EXPONENT = 20
_TYPICAL_VALUE = 1.5
_GROWING = frozenset({"factorial", "factorial2", "gamma", "binomial", "exp"})
_UNSUPPORTED = (STRUCTURES | {"word", "apply", "unit", "ratio"}) - {"matrix", "brackets"}


def is_safe_for_sympy(answer: Node, budget: StepBudget) -> bool:
    parts = list(walk(answer))
    binders = [part for part in parts if part.op in BINDERS]
    if len(parts) > _MAX_NODES or len(binders) > _MAX_BINDERS or DOTS in parts:
        return False
    try:
        # A variable is as large as any bound that it may reach.
        reach = max([_TYPICAL_VALUE, *(_size(bound, 1, budget) for part in binders for bound in part.args[1:])])
        return reach <= _MAX_NUMBER and all(_is_safe_part(part, reach, budget) for part in parts)
    except (TooLarge, OverBudget, NeedsAlgebra):
        return False


def _is_safe_part(node: Node, reach: float, budget: StepBudget) -> bool:
    if node.op == "number":
        return max(abs(node.value.numerator), node.value.denominator) <= _MAX_NUMBER
    if node.op == "pow" and any(part.op == "pow" and part.args[0].op in ("add", "pow") for part in walk(node.args[0])):
        return False
    sizes = node.args[1:] if node.op in ("pow", "sum", "prod") else node.args if node.name in _GROWING else ()
    return node.op not in _UNSUPPORTED and all(_size(size, reach, budget) <= _MAX_EXPONENT for size in sizes)


def _size(node: Node, reach: float, budget: StepBudget) -> float:
    """The magnitude with every variable at `reach`. Infinity counts as 0: sympy does not compute with it."""
    try:
        return float(min(abs(Evaluator(lambda name: Fraction(reach), budget).value(node)), _MAX_NUMBER + 1))
    except Undefined:
        return 0
