"""Find the work that an answer leaves undone, for checks that must not reward restating the question."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from workers.math.compare.relations import is_name
from workers.math.compare.shapes import stated_result
from workers.math.tree import BINDERS, STRUCTURES, Node, is_integer, variables, walk

_LARGEST_FACTOR_TRIED = 50


def undone_work(gold: Node, answer: Node) -> str | None:
    """What the answer leaves to do more often than the gold does, as the words after "it leaves"."""
    gold, answer = stated_result(gold), stated_result(answer)
    if extra := Counter(_undone(answer)) - Counter(_undone(gold)):
        return min(extra)
    if (
        _is_rational(gold)
        and answer.op not in STRUCTURES | {"unit", "percent", "degrees", "ratio"}
        and not _is_rational(answer)
    ):
        return "arithmetic undone"
    if answer.op == "add" and _is_factored(gold):
        return "a sum unfactored"
    if answer.op == "relation" and len(variables(answer)) == 1 and _is_solved(gold) and not _is_solved(answer):
        return "a relation unsolved"
    return None


def _is_solved(node: Node) -> bool:
    return node.op != "relation" or all(is_name(side) or not variables(side) for side in node.args)


def _is_factored(node: Node) -> bool:
    if node.op == "pow":
        return _is_polynomial_sum(node.args[0]) and is_integer(node.args[1]) and node.args[1].value > 1
    factors = [arg for arg in node.args if variables(arg)] if node.op == "mul" else []
    return len(factors) > 1 and any(_is_polynomial_sum(factor) or _is_factored(factor) for factor in factors)


def _is_polynomial_sum(node: Node) -> bool:
    return node.op == "add" and bool(variables(node))


def _is_rational(node: Node) -> bool:
    return node.op == "number" or (node.op in ("add", "mul", "div", "neg") and all(map(_is_rational, node.args)))


def _undone(tree: Node) -> Iterator[str]:
    for node in walk(tree):
        if node.op in BINDERS:
            yield f"a {'product' if node.op == 'prod' else node.op} unevaluated".replace("a i", "an i")
        elif node.op == "call" and node.name != "root":
            yield f"{'log' if node.name in ('ln', 'lg') else node.name} unevaluated"
        elif _leaves_arithmetic(node):
            yield "arithmetic undone"
        elif node.op in ("div", "ratio") and _can_be_reduced(node):
            yield "a fraction unreduced"
        elif _leaves_brackets(node):
            yield "brackets unexpanded"
        elif node.op == "div" and node.args[1].op == "add":
            yield "a sum in a denominator"


def _leaves_arithmetic(node: Node) -> bool:
    if node.op in ("add", "mul") and node.name != "mixed":
        kinds = [_like_term(arg) if node.op == "add" else _like_factor(arg) for arg in node.args]
        return len(set(kinds)) < len(kinds)
    if node.op == "pow":
        return not variables(node) and is_integer(node.args[1]) and node.args[0].name not in ("pi", "e")
    if node.op == "call" and node.name == "root" and is_integer(node.args[0]) and is_integer(node.args[1]):
        radicand, index = abs(int(node.args[0].value)), min(max(int(node.args[1].value), 2), 64)
        square = index == 2 and math.isqrt(radicand) ** 2 == radicand
        return square or any(radicand % factor**index == 0 for factor in range(2, _LARGEST_FACTOR_TRIED))
    return False


def _like_term(term: Node) -> frozenset[Node]:
    """The term without its rational coefficient."""
    if _is_rational(term):
        return frozenset()
    if term.op in ("neg", "mul") or (term.op == "div" and _is_rational(term.args[1])):
        return frozenset().union(*map(_like_term, term.args))
    return frozenset([term])


def _like_factor(factor: Node) -> Node | str:
    if _is_rational(factor):
        return "rational"
    if factor.op == "call" and factor.name == "root" and not variables(factor):
        return "root"
    return factor.args[0] if factor.op == "pow" else factor


def _can_be_reduced(node: Node) -> bool:
    if not all(map(_is_rational, node.args)):
        return False
    if not all(map(is_integer, node.args)):
        return True
    return math.gcd(*(int(arg.value) for arg in node.args)) > 1 or (node.op == "div" and node.args[1].value == 1)


def _leaves_brackets(node: Node) -> bool:
    if node.op == "pow":
        return node.args[0].op == "add" and is_integer(node.args[1])
    return node.op == "mul" and any(arg.op == "add" and arg.name != "mixed" for arg in node.args)
