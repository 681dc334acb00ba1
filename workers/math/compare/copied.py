"""Tell whether an answer only restates a formula of the question."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from itertools import islice

from workers.math.compare.quantities import magnitude
from workers.math.compare.relations import is_asked_quantity
from workers.math.compare.shapes import COLLECTIONS, PERCENT_OR_DEGREES, separate_values
from workers.math.compare.simplified import is_unsolved, undone_work
from workers.math.parse.questions import formulas_of
from workers.math.tree import Node, form, walk

_MAX_PARTS = 16
_SHORT_VALUE = 5
"""The most nodes in a value, such as 1/2 or 1/sqrt(2), that may be both a given and the result by chance."""
_FEW_FORMULAS = 2
"""A question with no more formulas than this, one of which has the gold's value, asks for another form of it."""


def is_copied(question: str, gold: Node, answer: Node, equal: Callable[[Node, Node], bool]) -> bool:
    """Whether a part of an answer that matches the gold comes from the question, and is not in the gold's own form."""
    results = list(separate_values(gold))
    gold_forms = set(map(_bare_form, results))
    # Forms ignore grouping and factors of 1, so (6)(-1) has the form of -6 and still leaves work undone.
    parts = (_result_of(part, gold, question) for part in islice(separate_values(answer), _MAX_PARTS))
    changed = [part for part in parts if _bare_form(part) not in gold_forms or undone_work(gold, part)]
    if not changed:
        return False
    formulas, asked = formulas_of(question)
    in_gold = {form(node) for result in results for node in walk(result)}
    sides = (side for formula in formulas for side in sides_of(formula) if side.op != "symbol")
    given = {key: side for side in sides if (key := form(side)) not in in_gold or undone_work(gold, side)}
    converted = (
        {form(side) for formula in asked for side in sides_of(formula)} if len(asked) <= _FEW_FORMULAS else set()
    )
    for part in changed:
        if undone_work(gold, part) and _restates(part, given.values(), equal):
            return True
        if is_unsolved(gold, part) and any(side.op == "relation" and equal(side, part) for side in given.values()):
            return True
        for key in filter(given.__contains__, map(form, walk(part))):
            if (key in converted or len(list(walk(given[key]))) > _SHORT_VALUE) and equal(given[key], part):
                return True
    return False


def _result_of(part: Node, gold: Node, question: str) -> Node:
    """The value in `f(9) - f(3) = 210`, whose left side may repeat what is asked. A copied equation stays whole."""
    is_labelled = part.op == "relation" and part.name == "=" and is_asked_quantity(part.args[0])
    if not is_labelled or gold.op == "relation" or form(part) in map(form, formulas_of(question).all):
        return part
    return part.args[1]


def _restates(unfinished: Node, given: Collection[Node], equal: Callable[[Node, Node], bool]) -> bool:
    """Whether the unfinished answer stands anywhere in the question, or is one of its formulas rearranged or padded."""
    own_form, own_atoms = form(unfinished), _atoms(unfinished)
    if any(form(node) == own_form for formula in given for node in walk(formula) if node.args):
        return True
    return any(formula.args and _atoms(formula) <= own_atoms and equal(formula, unfinished) for formula in given)


def sides_of(formula: Node) -> list[Node]:
    """The formula, and each of its sides or members."""
    inner = formula.args if formula.op == "relation" or formula.op in COLLECTIONS else ()
    return [formula, *(side for arg in inner for side in sides_of(arg))]


def _bare_form(node: Node) -> str:
    """The form without a unit or a percent or degree sign, which an answer may leave out or add."""
    node = magnitude(node)
    return form(node.args[0] if node.op in PERCENT_OR_DEGREES else node)


def _atoms(node: Node) -> Counter[Hashable]:
    """The numbers and letters, whatever is done to them. A root's index can be written in many ways, so it is none."""
    parts = list(walk(node))
    atoms: Counter[Hashable] = Counter((part.name, abs(part.value)) for part in parts if not part.args)
    return atoms - Counter(("", part.args[1].value) for part in parts if part.op == "call" and part.name == "root")
