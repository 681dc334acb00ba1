"""Bring a gold and an answer that have units to plain values that can be compared."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from workers.math.compare.conversion import Conversion, conversions
from workers.math.tree import Node, UnitFactors, UnitPhrase, number

_DOLLAR_SIGN: UnitFactors = (("$", 1),)
_MONEY = frozenset({"$", "dollar", "cent"})
_LOGARITHMIC = frozenset({"dB"})


def magnitude(node: Node) -> Node:
    """The node without its unit."""
    return node.args[0] if node.op == "unit" else node


def magnitudes(gold: Node, answer: Node) -> list[tuple[Node, Node]]:
    """The gold's value and the answer's, in the gold's unit. There is no pair if the units rule out a match."""
    if gold.op == answer.op and gold.name != answer.name and gold.name and answer.name:
        return []  # different bases or moduli
    if {gold.op, answer.op} == {"compound", "unit"}:
        return [pair for ours in _summed(gold) for theirs in _summed(answer) for pair in magnitudes(ours, theirs)]
    ours, theirs = _unit_beside(gold, answer), _unit_beside(answer, gold)
    if (ours.assumed and not theirs.factors) or (theirs.assumed and not ours.factors):
        return []
    if _count_different_things(ours, theirs):
        return []
    gold, answer = magnitude(gold), magnitude(answer)
    if gold.step and ours.factors and _MONEY.isdisjoint(dict(ours.factors)):
        gold = replace(gold, name="measured")
    if not ours.factors or not theirs.factors or ours.factors == theirs.factors:
        return [(gold, answer)]
    return [(gold, converted) for converted in _in_unit(answer, theirs.factors, ours.factors)]


def _unit_beside(node: Node, other: Node) -> UnitPhrase:
    """The node's unit. A dollar sign counts only against dollars or cents, so that $5 matches 5 per hour."""
    unit = node.unit or UnitPhrase()
    if unit.factors == _DOLLAR_SIGN and not (other.unit and other.unit.factors in ((("cent", 1),), _DOLLAR_SIGN)):
        return UnitPhrase()
    return unit


def _count_different_things(gold: UnitPhrase, answer: UnitPhrase) -> bool:
    """Whether they count different things, as 8 apples and 8 oranges do. One word in common is enough."""
    ours, theirs = (unit.nouns | ({"a unit"} if unit.factors else set()) for unit in (gold, answer))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _summed(node: Node) -> Iterator[Node]:
    """A quantity such as 2 h 30 min in the first of its units. One that is not compound stays as it is."""
    if node.op != "compound":
        yield node
    elif all(part.unit and part.unit.factors for part in node.args):
        pairs = [magnitudes(node.args[0], part) for part in node.args]
        if all(pairs):
            yield replace(node.args[0], args=(Node("add", tuple(each[0][1] for each in pairs)),))


def _in_unit(value: Node, source: UnitFactors, target: UnitFactors) -> list[Node]:
    if not _LOGARITHMIC.isdisjoint(dict(source + target)):
        return []
    return [_converted(value, conversion) for conversion in conversions(source, target)]


def _converted(value: Node, conversion: Conversion) -> Node:
    scale, offset = conversion
    if value.op == "number":  # a decimal keeps its significant digits
        return replace(value, value=value.value * scale + offset, step=value.step and value.step * scale)
    return Node("add", (Node("mul", (value, number(scale))), number(offset)))
