"""Decide whether the text of an answer matches a gold, by the cheapest test that is sure."""

from __future__ import annotations

from fractions import Fraction

from rewardq import Math
from workers.math.compare import Comparison
from workers.math.evaluate import Budget, Evaluator, NeedsAlgebra, OverBudget, TooLarge, Undefined
from workers.math.read import Reading
from workers.math.scalars import APPROXIMATIONS, POINTS, Algebra
from workers.math.simplified import undone_work
from workers.math.tree import BINDERS, Node, walk

_ALGEBRA_NODES = 60
_ALGEBRA_BINDERS = 2
_ALGEBRA_NUMBER = 10**6
_ALGEBRA_EXPONENT = 12


class Matcher:
    """Matches one completion's answers, within one budget of work."""

    def __init__(self, check: Math, algebra: Algebra | None) -> None:
        self._simplified = check.simplified
        self._algebra = algebra
        self._comparison = Comparison(check.tolerance, self._with_algebra)
        self.needs_algebra = False
        """Whether an answer that did not match might with Math-Verify's help."""

    def match(self, gold: Reading, answer: Reading) -> tuple[bool, str]:
        """Whether they match, and a remark on how or why not, which may be empty."""
        if gold.spelling == answer.spelling:
            return True, ""
        if not gold.trees or not answer.trees:
            return False, answer.problem and f"it {answer.problem}"
        if _is_letters(gold) and _is_letters(answer):
            return False, ""  # as products, "ACB" and "ABC" would be equal
        # As ratios, 4:30 and 2:15 would be equal.
        count = 1 if gold.trees[0].op == answer.trees[0].op == "clock" else None
        remark = ""
        for gold_tree in gold.trees[:count]:
            for tree in answer.trees[:count]:
                self._comparison.note = ""
                try:
                    equal = self._comparison.equal(gold_tree, tree)
                except OverBudget:
                    return False, "comparing them takes too much work"
                if not equal:
                    remark = remark or self._comparison.note
                elif self._simplified and (work := undone_work(gold_tree, tree)):
                    remark = f"it has the same value, but leaves {work}"
                else:
                    return True, self._comparison.note if self._comparison.note in APPROXIMATIONS else ""
        return False, remark

    def _with_algebra(self, gold: Node, answer: Node) -> bool:
        if not _is_tame(answer) or (self._simplified and undone_work(gold, answer)):
            self._comparison.note = "it is left unevaluated"
            return False
        self.needs_algebra = self._algebra is None
        return self._algebra is not None and self._algebra(gold, answer)


def _is_letters(reading: Reading) -> bool:
    return (
        len(reading.spelling) > 2
        and reading.trees[0].op == "mul"
        and reading.spelling.isalpha()
        and all(len(factor.name) == 1 and not factor.args for factor in reading.trees[0].args)
    )


def _is_tame(answer: Node) -> bool:
    """Whether sympy may see the answer. It computes whatever it is given, and expands every power."""
    parts = list(walk(answer))
    if len(parts) > _ALGEBRA_NODES or sum(part.op in BINDERS for part in parts) > _ALGEBRA_BINDERS:
        return False
    for part in parts:
        if part.op == "number" and max(abs(part.value.numerator), part.value.denominator) > _ALGEBRA_NUMBER:
            return False
        if part.op == "pow" or part.name in ("factorial", "factorial2", "gamma", "binomial", "exp"):
            sizes = part.args[1:] if part.op == "pow" else part.args
            if not all(map(_is_small, sizes)) or (part.op == "pow" and _holds_power_of_sum(part.args[0])):
                return False
        if part.op in ("sum", "prod") and not all(map(_is_small, part.args[1:])):
            return False
    return True


def _holds_power_of_sum(node: Node) -> bool:
    return any(part.op == "pow" and part.args[0].op in ("add", "pow") for part in walk(node))


def _is_small(node: Node) -> bool:
    evaluator = Evaluator(lambda name: POINTS[1](name) + Fraction(1), Budget())
    try:
        return bool(abs(evaluator.value(node)) <= _ALGEBRA_EXPONENT)
    except Undefined:
        return True  # infinity, as the bound of a series
    except (TooLarge, OverBudget, NeedsAlgebra):
        return False
