"""Compare sets of real numbers, whether written as intervals, inequalities, unions or differences.

The endpoints of both sets cut the number line into places: each endpoint is one, and so is each gap between two. The
sets are equal if they cover the same places.
"""

from __future__ import annotations

from fractions import Fraction
from functools import reduce

from workers.math.compare.quantities import magnitude
from workers.math.compare.scalars import POINTS, Point, ValueComparison
from workers.math.evaluate.arithmetic import Undefined
from workers.math.tree import INFINITY, REALS, STRUCTURES, Node, negated, variables, walk

_INEQUALITIES = frozenset({"<", "<=", ">", ">=", "!="})
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_MINUS_INFINITY = negated(INFINITY)
_MAX_ENDS = 40


def describes_region(node: Node) -> bool:
    """Whether the node can only be a set of real numbers. `(1, 2)` alone may as well be a point."""
    return any(
        part.op in ("union", "intersect", "without")
        or part in (REALS, INFINITY)
        or (part.op == "relation" and not _INEQUALITIES.isdisjoint(part.name.split()))
        for part in walk(node)
    )


def same_region(gold: Node, answer: Node, scalars: ValueComparison) -> bool:
    unknowns: tuple[set[str], set[str]] = (set(), set())
    try:
        regions = _region(gold, unknowns[0]), _region(answer, unknowns[1])
    except Undefined:
        return False
    if len(unknowns[0] | unknowns[1]) > 1:
        return False
    ends = [_ends(region) for region in regions]
    parameters = {name for side in ends for end in side for name in variables(end)}
    if len(ends[0]) + len(ends[1]) > _MAX_ENDS or parameters & (unknowns[0] | unknowns[1]):
        return False
    for point in POINTS if parameters else POINTS[:1]:
        try:
            places = _places(ends[0], ends[1], point, scalars)
            covered = [_covered(region, places) for region in regions]
        except Undefined:
            continue
        # Both must have the same endpoints: at a = 2, "x < a or x > 1" would otherwise equal all the reals.
        if parameters and {places[end] for end in ends[0]} != {places[end] for end in ends[1]}:
            return False
        if covered[0] != covered[1]:
            scalars.difference = "they are different sets of numbers"
        return covered[0] == covered[1]
    return False


def _interval(low: Node, high: Node, brackets: str) -> Node:
    return Node("brackets", (low, high), brackets)


def _region(node: Node, unknowns: set[str]) -> Node:
    """The node as intervals under set operations. Adds the variables that it constrains to `unknowns`."""
    if node in (REALS, Node("symbol", name="R")):
        return _interval(_MINUS_INFINITY, INFINITY, "()")
    if node.op == "brackets" and len(node.args) == 2 and all(arg.op not in STRUCTURES for arg in node.args):
        return node
    if node.op == "relation":
        return _solutions(node, unknowns)
    if node.op == "set" and len(node.args) == 1 and node.args[0].op == "relation":
        return _solutions(node.args[0], unknowns)
    if node.op == "set":
        return Node("union", tuple(_interval(member, member, "[]") for member in node.args))
    if node.op == "add" and len(node.args) == 2 and node.args[1].op == "neg" and node.args[1].args[0].op in STRUCTURES:
        node = Node("without", (node.args[0], node.args[1].args[0]))
    if node.op == "list":
        conditions = node.name in (",", "and") and all(arg.op == "relation" for arg in node.args)
        node = Node("both" if conditions else "union", node.args)
    if node.op in ("union", "intersect", "without", "both"):
        return Node(node.op, tuple(_region(arg, unknowns) for arg in node.args))
    if node.op in STRUCTURES or node in (INFINITY, _MINUS_INFINITY):
        raise Undefined
    return _interval(node, node, "[]")


def _solutions(relation: Node, unknowns: set[str]) -> Node:
    sides, signs = relation.args, relation.name.split()
    if signs == ["in"] and sides[0].op == "symbol":
        unknowns.add(sides[0].name)
        return _region(sides[1], unknowns)
    if signs == ["="] and sides[0].op == "symbol" and (sides[1].op in STRUCTURES or sides[1] == REALS):
        return _region(sides[1], unknowns)  # the set's name, as in A = (0, 1)
    if len(sides) == 2 and sides[0].op not in ("symbol", "apply"):
        sides, signs = sides[::-1], [_MIRRORED.get(signs[0], "")]
    unknown = sides[len(sides) - 2]
    if len(sides) > 3 or unknown.op not in ("symbol", "apply") or not all(sign in _MIRRORED for sign in signs):
        raise Undefined
    unknowns.add(unknown.name)
    if len(sides) == 2:
        return _ray(signs[0], sides[1])
    if signs[0][0] != signs[1][0] or signs[0][0] not in "<>":
        raise Undefined
    low, high, signs = (sides[0], sides[2], signs) if signs[0][0] == "<" else (sides[2], sides[0], signs[::-1])
    return _interval(low, high, "(["["=" in signs[0]] + ")]"["=" in signs[1]])


def _ray(sign: str, end: Node) -> Node:
    if sign == "=":
        return _interval(end, end, "[]")
    if sign == "!=":
        return Node("union", (_ray("<", end), _ray(">", end)))
    if sign[0] == "<":
        return _interval(_MINUS_INFINITY, end, "(]" if "=" in sign else "()")
    return _interval(end, INFINITY, "[)" if "=" in sign else "()")


def _ends(region: Node) -> list[Node]:
    if region.op == "brackets":
        return [end for end in region.args if end not in (INFINITY, _MINUS_INFINITY)]
    return [end for arg in region.args for end in _ends(arg)]


def _places(gold: list[Node], answer: list[Node], point: Point, scalars: ValueComparison) -> dict[Node, int]:
    """Number the ends along the line with odd numbers, which leaves the even ones to the gaps."""
    values: dict[Node, Fraction] = {}
    for end in gold + answer:
        if end not in values:
            twin = next((other for other in values if other in gold and scalars.same(other, end)), None)
            values[end] = values[twin] if twin else scalars.estimate(magnitude(end), point)
    order = sorted(set(values.values()))
    places = {end: 2 * order.index(value) + 1 for end, value in values.items()}
    return places | {_MINUS_INFINITY: -1, INFINITY: 2 * len(order) + 1}


def _covered(region: Node, places: dict[Node, int]) -> set[int]:
    if region.op == "brackets":
        low, high = (places[end] for end in region.args)
        covered = set(range(low + (region.name[0] == "("), high + (region.name[1] == "]"))) - {-1, places[INFINITY]}
        if not covered:
            raise Undefined  # (3, 1) is a point, not an empty interval
        return covered
    parts = [_covered(arg, places) for arg in region.args]
    if region.op == "without":
        return parts[0] - parts[1]
    union: set[int] = set().union(*parts)
    if region.op == "union":
        return union
    # Conditions that no number meets together, such as "x < 1, x > 3", are meant as a union.
    return reduce(set.__and__, parts) or (union if region.op == "both" else set())
