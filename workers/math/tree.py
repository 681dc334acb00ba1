"""The tree that an answer is parsed into.

| `op` | `args` | Other fields |
|---|---|---|
| `number` | | `value`; for a decimal, `step`, its last digit's place value; `name`: `scientific` or `measured` |
| `symbol`, `word`, `constant` | | `name`; the constants are `pi`, `e`, `i`, `inf`, `reals` and `dots` |
| `add`, `mul`, `div`, `pow`, `neg`, `pm`, `mp`, `ratio`, `degrees`, `percent` | operands | `name` |
| `call` (a function we know), `apply` (one we do not) | arguments | `name` |
| `sum`, `prod`, `integral`, `limit`, `derivative` | the body, then any bounds | `name` of the variable |
| `unit` | the magnitude | `unit`; or `name`, for a base or a modulus |
| `clock` | | `value`, the minutes since midnight; `name`: `am`, `pm` or empty |
| `relation` | sides | `name`: the signs between them, joined by spaces |
| `list` | items | `name`: `,`, `and`, `or` or `;` |
| `brackets` (a tuple or an interval) | items | `name`: the two brackets |
| `set`, `union`, `intersect`, `without`, `compound` | members | |
| `matrix`, `cases` | `brackets`, one for each row | |

A sum that was written as a mixed number has the name `mixed`, and a repeating decimal's fraction the name `repeating`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace


class Unreadable(Exception):
    """Some part of the text does not parse. The message completes "the answer ..."."""


UnitFactors = tuple[tuple[str, int], ...]
"""Unit symbols with their powers, sorted: `(("m", 1), ("s", -2))`."""


class UnitPhrase(Struct, frozen=True):
    """The words that follow a value."""

    factors: UnitFactors = ()
    nouns: frozenset[str] = frozenset()
    """The other words, which say what is counted."""
    assumed: bool = False
    """The letters may as well be variables, as in `2 m`. They are a unit only if the other side has one too."""


class Node(Struct, frozen=True, cache_hash=True, gc=False):
    op: str
    args: tuple[Node, ...] = ()
    name: str = ""
    value: Fraction = Fraction(0)
    step: Fraction | None = None
    unit: UnitPhrase | None = None


_MAX_HEIGHT = 64

PI = Node("constant", name="pi")
INFINITY = Node("constant", name="inf")
REALS = Node("constant", name="reals")
DOTS = Node("constant", name="dots")
BINDERS = frozenset({"sum", "prod", "integral", "limit", "derivative"})
STRUCTURES = frozenset(
    {"relation", "list", "brackets", "set", "union", "intersect", "without", "compound", "matrix", "cases", "clock"}
)


def number(value: int | Fraction) -> Node:
    return Node("number", value=Fraction(value))


def call(name: str, *args: Node) -> Node:
    return Node("call", args, name)


def negated(node: Node) -> Node:
    if node.op == "number":
        return replace(node, value=-node.value)
    return node.args[0] if node.op == "neg" else Node("neg", (node,))


def minus(left: Node, right: Node) -> Node:
    return Node("add", (left, negated(right)))


def is_integer(node: Node) -> bool:
    return node.op == "number" and node.step is None and node.value.denominator == 1


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += node.args


def has_words(node: Node) -> bool:
    return any(part.op == "word" for part in walk(node))


def require_shallow(node: Node) -> None:
    """Refuse a tree that is too deep for the functions that recurse over it."""
    level = [node]
    for _ in range(_MAX_HEIGHT):
        if not (level := [arg for part in level for arg in part.args]):
            return
    raise Unreadable("is nested too deeply")


def rewrite(node: Node, rule: Callable[[Node], Node]) -> Node:
    """Apply `rule` to every node, leaves first."""
    return rule(replace(node, args=tuple(rewrite(arg, rule) for arg in node.args)) if node.args else node)


def form(node: Node) -> str:
    """A key that is equal for trees that differ only in the order and grouping of their terms, factors and signs."""
    if node.op == "symbol":
        return repr(node.name)
    if node.op == "add" and node.name != "mixed":
        return f"add({' '.join(sorted(map(form, terms(node))))})"
    if node.op in BINDERS and len(node.args) > 1:  # the name of a bound variable is arbitrary
        node = Node(node.op, (substitute(node.args[0], {node.name: Node("symbol")}), *node.args[1:]))
    if node.op not in ("mul", "div", "neg", "number"):
        # A clock's value is its time, and a unit's nouns say nothing of its form.
        fields = node.name, node.value.numerator, node.unit and node.unit.factors
        return f"{node.op}{fields}({' '.join(map(form, node.args))})"
    above: list[str] = []
    below: list[str] = []
    negative, pending = False, [(node, above)]
    while pending:
        part, side = pending.pop()
        if part.op == "number":
            top, bottom = part.value.as_integer_ratio()
            negative ^= top < 0
            side += [f"{abs(top):x}/{bottom:x}{part.name == 'scientific'}"] if abs(top) != bottom else []
        elif part.op == "div":
            pending += [(part.args[0], side), (part.args[1], below if side is above else above)]
        elif part.op in ("mul", "neg"):
            negative ^= part.op == "neg"
            pending += [(arg, side) for arg in part.args]
        else:
            side.append(form(part))
    prefix = "-" * negative + "repeating" * (node.name == "repeating")
    return f"{prefix}({' '.join(sorted(above))})/({' '.join(sorted(below))})"


def terms(node: Node) -> list[Node]:
    """The terms of a sum, also of sums within it. A mixed number is one term."""
    is_sum = node.op == "add" and node.name != "mixed"
    return [term for arg in node.args for term in terms(arg)] if is_sum else [node]


def substitute(node: Node, values: dict[str, Node]) -> Node:
    return rewrite(node, lambda part: values.get(part.name, part) if part.op == "symbol" else part)


def variables(node: Node) -> set[str]:
    """The names that the value depends on."""
    if node.op in ("symbol", "word"):
        return {node.name}
    names = {node.name} if node.op == "apply" else set()
    for arg in node.args:
        if arg.op != "number":
            names |= variables(arg)
    return names - {node.name} if node.op in BINDERS and len(node.args) > 1 else names
