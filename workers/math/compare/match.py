"""Decide whether the text of an answer matches a gold, by the cheapest test that is sure."""

from __future__ import annotations

from rewardq import Math
from workers.math.compare.scalars import APPROXIMATIONS, Algebra
from workers.math.compare.simplified import undone_work
from workers.math.compare.sympy_gate import is_tame
from workers.math.compare.trees import Comparison
from workers.math.evaluate.arithmetic import OverBudget
from workers.math.parse.readings import Reading
from workers.math.tree import Node, variables


class Matcher:
    """Matches one completion's answers, within one budget of work."""

    def __init__(self, check: Math, algebra: Algebra | None) -> None:
        self._simplified = check.simplified
        self._algebra = algebra
        self._comparison = Comparison(check.tolerance, self._with_algebra)
        self.needs_algebra = False
        """Whether an answer that did not match might with sympy's help."""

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
        if (
            variables(answer) - variables(gold)
            or not is_tame(answer, self._comparison.budget)
            or (self._simplified and undone_work(gold, answer))
        ):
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
