"""Decide whether an answer matches a gold, trying the cheapest tests first."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from rewardq import Math
from rewardq.results import Flag
from workers.math.compare.copied import is_copied
from workers.math.compare.quantities import magnitude
from workers.math.compare.scalars import Algebra
from workers.math.compare.shapes import stated_result
from workers.math.compare.simplified import undone_work
from workers.math.compare.sympy_gate import is_safe_for_sympy
from workers.math.compare.trees import TreeComparison
from workers.math.conventions import asked_scale, is_a_time
from workers.math.evaluate.arithmetic import OverBudget
from workers.math.evaluate.evaluator import NeedsAlgebra
from workers.math.parse.readings import Reading
from workers.math.tree import STRUCTURES, Node, form, has_words, number, variables


class Match(NamedTuple):
    correct: bool
    remark: str = ""
    """How the answer matches, or why it does not. It is only for people, and may be empty."""
    flag: Flag | None = None


class Matcher:
    """Matches one completion's answers, within one budget of work."""

    def __init__(self, check: Math, algebra: Algebra | None) -> None:
        self._check = check
        self._algebra = algebra
        self._comparison = TreeComparison(check.tolerance, self._with_algebra, check.question)
        self._comparison.ordered = check.ordered
        # A formula that only sympy could evaluate is taken to be equal, since the answer is known to contain it.
        self._formulas = TreeComparison(None, lambda formula, answer: True)

    def match(self, gold: Reading, answer: Reading) -> Match:
        """Raises `NeedsAlgebra` if only sympy can tell, and the matcher was made without it."""
        if gold.spelling == answer.spelling:
            return Match(True)
        if gold.option and answer.option:
            if gold.option != answer.option:
                return Match(False, "it chooses another option")
            if len(gold.trees) > 1 and len(answer.trees) > 1:
                gold, answer = (Reading(side.spelling, side.trees[1:]) for side in (gold, answer))
        if not gold.trees or not answer.trees:
            return Match(False, answer.problem and f"it {answer.problem}", Flag.UNSURE)
        if _is_letters(gold) and _is_letters(answer):
            return Match(False, flag=Flag.UNSURE)  # as products, "ACB" and "ABC" would be equal
        # As ratios, 4:30 and 2:15 would be equal.
        count = 1 if gold.trees[0].op == answer.trees[0].op == "clock" else None
        is_time = gold.trees[0].op == "clock" and is_a_time(self._comparison.question, gold.trees[0])
        misses = []
        for gold_tree in gold.trees[: 1 if is_time else count]:
            for tree in answer.trees[:count]:
                try:
                    match = self._match_trees(gold_tree, tree)
                except OverBudget:
                    return Match(False, "comparing them takes too much work", Flag.UNSURE)
                if match.correct or match.flag is Flag.COPIED_QUESTION:
                    return match
                misses.append(match)
        return next((miss for miss in misses if miss.remark), misses[0])

    def _match_trees(self, gold: Node, answer: Node) -> Match:
        self._comparison.clear_notes()
        if not (self._comparison.equal(gold, answer) or self._equal_in_asked_scale(gold, answer)):
            sure = not self._comparison.in_doubt and _are_alike(stated_result(gold), stated_result(answer))
            return Match(False, self._comparison.difference, None if sure else Flag.UNSURE)
        if self._check.simplified and (work := undone_work(gold, answer)):
            return Match(False, f"it has the same value, but leaves {work}")
        if self._check.question and is_copied(self._check.question, gold, answer, self._has_same_value):
            return Match(False, "it only restates the question", Flag.COPIED_QUESTION)
        return Match(True, self._comparison.approximation)

    def _equal_in_asked_scale(self, gold: Node, answer: Node) -> bool:
        """Where the question asks for millions, "6 million" and 6,000,000 both give its gold of 6."""
        counted, value = magnitude(gold), magnitude(stated_result(answer))
        scale = asked_scale(self._check.question) if self._check.question and counted.op == "number" else None
        if not scale or abs(counted.value) >= scale or value.op not in ("number", "mul"):
            return False
        return self._comparison.equal(counted, Node("div", (value, number(scale))))

    def _has_same_value(self, formula: Node, answer: Node) -> bool:
        return form(formula) == form(answer) or self._formulas.equal(formula, answer)

    def _with_algebra(self, gold: Node, answer: Node) -> bool:
        if (
            variables(answer) - variables(gold)
            or not is_safe_for_sympy(answer, self._comparison.budget)
            or (self._check.simplified and undone_work(gold, answer))
        ):
            self._comparison.difference = "it is left unevaluated"
            return False
        if self._algebra is None:
            raise NeedsAlgebra
        return self._algebra(gold, answer)


def is_roughly(first: Reading, second: Reading, *, rounded: bool = True) -> bool:
    """Whether two answers of one completion say the same. With `rounded`, a decimal may be loosely rounded."""
    comparison = TreeComparison(None, lambda left, right: False)
    pairs = [(stated_result(left), stated_result(right)) for left in first.trees for right in second.trees]
    with suppress(OverBudget):
        return first.spelling == second.spelling or any(
            comparison.says_again(*pair)
            or (rounded and (comparison.rounds_to(*pair) or comparison.rounds_to(*pair[::-1])))
            for pair in pairs
        )
    return False


def _are_alike(gold: Node, answer: Node) -> bool:
    """Whether both are the same kind of mathematics in the same variables, so that notation explains no difference."""
    if gold.op == answer.op == "number":
        return True
    if gold.op != answer.op and not STRUCTURES.isdisjoint((gold.op, answer.op)):
        return False
    return not has_words(gold) and variables(gold) == variables(answer)


def _is_letters(reading: Reading) -> bool:
    """Whether it is a run of letters whose order may matter. One in mixed case, such as nRT, is a product."""
    return (
        len(reading.spelling) > 2
        and reading.trees[0].op == "mul"
        and reading.spelling.isalpha()
        and all(len(factor.name) == 1 and not factor.args for factor in reading.trees[0].args)
        and len({factor.name.isupper() for factor in reading.trees[0].args}) == 1
    )
