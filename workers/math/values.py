"""Write an answer's value in one standard way, so that answers can be counted by value.

Nothing here needs sympy, and the work is limited by a count of steps. What cannot be evaluated goes by its spelling.
"""

from __future__ import annotations

import re
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from hashlib import blake2b

from workers.math.compare.quantities import magnitude
from workers.math.compare.scalars import POINTS, Point
from workers.math.compare.shapes import as_tuple, is_assignment, members, stated_result, without_percent_or_degrees
from workers.math.evaluate.arithmetic import OverBudget, StepBudget, TooLarge, Undefined, Value, bits
from workers.math.evaluate.evaluator import Evaluator, NeedsAlgebra
from workers.math.parse.readings import Reading
from workers.math.tree import STRUCTURES, Node, form, variables

PLAIN_NUMBER = re.compile(r"-?(?:[0-9]{1,40}(?:\.[0-9]{1,40})?|\\d?frac\{[0-9]{1,40}\}\{[0-9]{1,40}\})")
"""Most answers are of this form, whose value the client reads for itself."""

_POINTS: tuple[Point, ...] = (POINTS[0], lambda name: -POINTS[2](name))
_LONGEST = 80
_DIGITS = 20
_MOST_BITS = 4000
_LARGEST_DENOMINATOR = 10**12


@lru_cache(maxsize=1024)
def value_of(answer: Reading, *, ordered: bool, as_share: bool) -> str:
    """Such as `1/2` or `(1, 3/4)`, or a digest for a formula. `as_share` reads 50% as 1/2, and otherwise it is 50."""
    text = answer.option or answer.spelling
    if answer.trees and not text.isalpha():  # as products, "ACB" and "ABC" would be equal
        with suppress(OverBudget):
            text = _Writer(ordered, as_share).text(answer.trees[0])
    return text if len(text) <= _LONGEST else _digest(text)


def is_share(gold: Reading) -> bool:
    """Whether the gold is a plain number of at most 1, beside which a percentage is a share."""
    node = stated_result(gold.trees[0]) if gold.trees else Node("word")
    if node.op == "div" and node.args[0].op == node.args[1].op == "number":
        return abs(node.args[0].value) <= abs(node.args[1].value)
    return node.op == "number" and abs(node.value) <= 1


class _Writer:
    def __init__(self, ordered: bool, as_share: bool) -> None:
        self._ordered, self._as_share = ordered, as_share
        self._budget = StepBudget()

    def text(self, node: Node) -> str:
        node = as_tuple(magnitude(stated_result(node)))
        if is_assignment(node):
            return ", ".join(sorted(f"{form(arg.args[0])}={self.text(arg)}" for arg in node.args))
        if node.op in ("list", "set"):
            items = list(map(self.text, members(node)))
            return "; ".join(items if self._ordered and node.op == "list" else sorted(set(items))) or "{}"
        if node.op == "brackets":
            return f"{node.name[:1]}{', '.join(map(self.text, node.args))}{node.name[1:]}"
        if node.op == "union":
            return " U ".join(sorted(map(self.text, node.args)))
        if node.op in STRUCTURES and node.args:
            return f"{node.name or node.op}({', '.join(map(self.text, node.args))})"
        return self._scalar(node if self._as_share and node.op != "degrees" else without_percent_or_degrees(node))

    def _scalar(self, node: Node) -> str:
        try:
            if variables(node):
                return _digest(" ".join(self._at(node, point) for point in _POINTS))
            return self._at(node, _POINTS[0])
        except (Undefined, TooLarge, NeedsAlgebra):
            return _digest(form(node))

    def _at(self, node: Node, point: Point) -> str:
        evaluator = Evaluator(point, self._budget)
        value = evaluator.value(node)
        real = _real(evaluator, value.real)
        return f"{real} + {_real(evaluator, value.imag)} i" if value.imag else real


def _real(evaluator: Evaluator, value: Value) -> str:
    """A fraction in lowest terms if the value is one, or is within rounding of one. Otherwise its first digits."""
    if not isinstance(value, Fraction):
        near = evaluator.real(abs(value)).limit_denominator(_LARGEST_DENOMINATOR) if _is_modest(value) else None
        if near is None or evaluator.add(abs(value), -near):
            return str(evaluator.mp.nstr(value, _DIGITS))
        value = -near if value < 0 else near
    return str(value) if bits(value) <= _MOST_BITS else _digest(f"{value.numerator:x}/{value.denominator:x}")


def _is_modest(value: Value) -> bool:
    """Whether the value is far enough from the limits of the precision to be recognised as a fraction."""
    return bool(not value or 1e-30 < abs(value) < 1e60)


def _digest(text: str) -> str:
    return "#" + blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
