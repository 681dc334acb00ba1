"""Compare equations and inequalities up to rearrangement, and tell those that only name a value."""

from __future__ import annotations

from contextlib import suppress

from workers.math.compare.scalars import POINTS, ValueComparison
from workers.math.evaluate.arithmetic import Undefined
from workers.math.tree import STRUCTURES, Node, minus, number, substitute, variables, walk

_MIRRORED = {">": "<", ">=": "<="}


def is_name(node: Node) -> bool:
    """Whether `node = value` only names the value: x, f(x), AB, AB:CD, sin(a), |z| or (x, y)."""
    if node.op == "brackets" or (node.op == "call" and node.name != "root"):
        return all(map(is_name, node.args))
    if node.op in ("mul", "div", "ratio"):
        return all(is_name(arg) and not (len(arg.name) == 1 and arg.name.islower()) for arg in node.args)
    return node.op in ("symbol", "word", "apply") or (node.op == "constant" and node.name in ("e", "i"))


def is_asked_quantity(node: Node) -> bool:
    """Whether a question could ask for the node's value, as it may for m + n or r^2, but not for 2x + 1."""
    terms = node.args if node.op == "add" else (node,)
    return bool(variables(node)) and not any(
        term.op == "number" or (term.op == "mul" and term.args[0].op == "number") for term in terms
    )


def are_definitions(gold: Node, answer: Node) -> bool:
    """Whether each gives a name a value that holds neither name, so that rearranging cannot make them equal."""
    names = gold.args[0], answer.args[0]
    if not gold.name == answer.name == "=" or any(name.op not in ("symbol", "apply") for name in names):
        return False
    return (variables(gold.args[1]) | variables(answer.args[1])).isdisjoint(name.name for name in names)


def same_relation(gold: Node, answer: Node, scalars: ValueComparison) -> bool:
    gold, answer = _ascending(gold), _ascending(answer)
    if gold.name != answer.name or any(side.op in STRUCTURES for side in gold.args + answer.args):
        return False
    if all(scalars.same(*sides) for sides in zip(gold.args, answer.args, strict=True)):
        return True
    if len(gold.args) != 2 or gold.name == "in" or not variables(gold) or variables(gold) != variables(answer):
        return False
    if _proportional(minus(*gold.args), minus(*answer.args), scalars, positively="<" in gold.name):
        return True
    return gold.name == "=" and (_solves(gold, answer, scalars) or _solves(answer, gold, scalars))


def _ascending(relation: Node) -> Node:
    signs = relation.name.split()
    if not all(sign in _MIRRORED for sign in signs):
        return relation
    return Node("relation", relation.args[::-1], " ".join(_MIRRORED[sign] for sign in reversed(signs)))


def _proportional(gold: Node, answer: Node, scalars: ValueComparison, *, positively: bool) -> bool:
    """Whether one is the other times a constant, which is read off at one point and must then hold at all."""
    functions = {part.name for part in walk(gold) if part.op == "apply"}
    for point in POINTS[:4]:
        with suppress(Undefined):
            values = scalars.estimate(gold, point), scalars.estimate(answer, point)
            if not all(values) or (positively and (values[0] > 0) != (values[1] > 0)):
                return False
            fixed = {name: number(point(name)) for name in variables(gold) - functions}
            return scalars.same(
                Node("mul", (gold, substitute(answer, fixed))), Node("mul", (answer, substitute(gold, fixed)))
            )
    return False


def _solves(solved: Node, other: Node, scalars: ValueComparison) -> bool:
    """Whether `solved` is `v = ...`, and `other` is linear in v with that as its root: y = 1/x and xy = 1."""
    unknown, root = solved.args if solved.args[0].op == "symbol" else solved.args[::-1]
    if unknown.op != "symbol" or unknown.name in variables(root):
        return False
    residual = minus(*other.args)
    at_zero, at_one = (substitute(residual, {unknown.name: number(value)}) for value in (0, 1))
    slope = minus(at_one, at_zero)
    return not scalars.same(slope, number(0)) and scalars.same(residual, Node("mul", (slope, minus(unknown, root))))
