"""The rule of `propositional_logic`, which asks for any conclusion that follows from the premises.

The library pays every valid compound, so it pays a copy of a premise, or one with `∨ anything` added. Here a formula is
a truth table: an integer with a bit for each way of setting the variables.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
from operator import and_
from typing import Any

from workers.puzzles.confined.entries import Entry, Scorer

_OPERAND = r"[¬( ]*[A-Z][) ]*"
_FORMULA = re.compile(rf"{_OPERAND}(?:[∨∧→↔]{_OPERAND})*")
_LONGEST = 500
_FOR_A_LONE_VARIABLE = 0.25


def conclusion(entry: Entry) -> Scorer:
    from reasoning_gym.logic.propositional_logic import Expression

    texts, names = entry.read("premises", "variables")
    tables = _Tables(names)
    given = list(map(Expression.from_string, texts))
    premises = list(map(tables.of, given))
    known = reduce(and_, premises)
    literals = [table for variable in tables.variables.values() for table in (variable, tables.true ^ variable)]
    is_more_to_find = known and any(not known & ~literal and literal not in premises for literal in literals)
    example = entry.metadata().get("example_answer")

    def restates(part: Any) -> bool:
        """Whether it says what one premise does, or what several do together and no more briefly than they."""
        table = tables.of(part)
        joined = {its: _length(premise) for premise, its in zip(given, premises, strict=True) if not table & ~its}
        is_their_sum = table == reduce(and_, joined, tables.true)
        return table in premises or (is_their_sum and _length(part) >= sum(joined.values()))

    def score(answer: str) -> float:
        if len(answer) > _LONGEST or not _FORMULA.fullmatch(answer):
            return 0
        formula = Expression.from_string(answer)
        if known & ~tables.of(formula):
            return 0
        if answer == example:
            return 1
        if tables.of(formula) in (tables.true, *premises):
            return 0
        if is_more_to_find and all(map(restates, _conjuncts(formula))):
            return 0
        # It is padded if it still follows whatever stands in the place of one of its variables.
        for leaf in _leaves(formula) if known else ():
            if not known & ~(tables.of(formula, leaf, 0) & tables.of(formula, leaf, tables.true)):
                return 0
        return 1 if formula.operator else _FOR_A_LONE_VARIABLE

    return score


class _Tables:
    def __init__(self, names: list[str]) -> None:
        cases = range(2 ** len(names))
        self.true = 2 ** len(cases) - 1
        self.variables = {name: sum(1 << case for case in cases if case >> at & 1) for at, name in enumerate(names)}

    def of(self, formula: Any, leaf: Any = None, value: int = 0) -> int:
        """The formula's table, with `value` in the place of `leaf`."""
        if not formula.operator:
            return value if formula is leaf else self.variables[formula.left]
        left = self.of(formula.left, leaf, value)
        right = self.of(formula.right, leaf, value) if formula.right else 0
        table = {"¬": ~left, "∧": left & right, "∨": left | right, "→": ~left | right, "↔": ~(left ^ right)}
        return int(table[formula.operator.value] & self.true)


def _conjuncts(formula: Any) -> list[Any]:
    is_conjunction = formula.operator and formula.operator.value == "∧"
    return _conjuncts(formula.left) + _conjuncts(formula.right) if is_conjunction else [formula]


def _length(formula: Any) -> int:
    return len(list(_leaves(formula)))


def _leaves(formula: Any) -> Iterator[Any]:
    if not formula.operator:
        yield formula
        return
    for side in filter(None, (formula.left, formula.right)):
        yield from _leaves(side)
