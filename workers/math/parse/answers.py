"""Parse a whole answer: lists, relations, sets, tuples, matrices and units, over the grammar of expressions."""

from __future__ import annotations

from itertools import pairwise

from workers.math.parse.expressions import MAX_DEPTH, ExpressionParser
from workers.math.parse.tokens import Token
from workers.math.parse.units import unit_at
from workers.math.tree import Node, Unreadable, require_shallow

_SET_OPERATORS = {"cup": "union", "cap": "intersect", "setminus": "without"}
_MATRICES = ("matrix", "pmatrix", "bmatrix", "Bmatrix", "smallmatrix", "array", "vmatrix")
_CONDITION_WORDS = ("if", "for", "when")
_SYSTEMS = ("cases", "dcases", "aligned", "align", "gathered")


def parse(tokens: list[Token]) -> Node:
    """Parse all the tokens. Raises `Unreadable` if any is left over."""
    parser = _AnswerParser(tokens if len(tokens) < 2 * MAX_DEPTH else _without_doubled_brackets(tokens))
    node = parser.content()
    if parser.kind:
        raise parser.unexpected()
    require_shallow(node)
    return node


def _without_doubled_brackets(tokens: list[Token]) -> list[Token]:
    """Turn `((x))` into `(x)`, so that redundant brackets do not count toward the depth limit."""
    openings: list[int] = []
    closed: dict[int, int] = {}
    doubled: set[int] = set()
    for index, (kind, _) in enumerate(tokens):
        if kind in ("(", "[", "{"):
            openings.append(index)
        elif kind in (")", "]", "}") and openings:
            start = closed[index] = openings.pop()
            if closed.get(index - 1) == start + 1 and (tokens[start], kind) == (
                tokens[start + 1],
                tokens[index - 1].kind,
            ):
                doubled |= {start, index} if tokens[start].kind + kind in ("()", "{}") else set()
    return [token for index, token in enumerate(tokens) if index not in doubled]


def _list(items: list[Node], name: str) -> Node:
    return items[0] if len(items) == 1 else Node("list", tuple(items), name)


class _AnswerParser(ExpressionParser):
    def content(self) -> Node:
        items, name = [self._series()], ";"
        while self.kind in ("or", ";"):
            name = "or" if self.take() == "or" or self.accept("or") else name
            self.accept("and")
            items.append(self._series())
        return _list(items, name)

    def _series(self) -> Node:
        items, name = [self._relation()], ","
        while self.kind in (",", "and"):
            if self.take() == "and" or self.accept("and"):
                name = "and"
            if self.kind == "or":
                break
            items.append(self._relation())
        return _list(items, name)

    def _relation(self) -> Node:
        sides = [self._set_operation()]
        signs = []
        while self.kind == "sign" or (self.kind == ":" and sides[-1].op == "word"):
            signs.append(self.take().replace(":", "="))
            sides.append(self._set_operation())
        return Node("relation", tuple(sides), " ".join(signs)) if signs else sides[0]

    def _set_operation(self) -> Node:
        node = self._ratio()
        while self.kind in _SET_OPERATORS:
            node = Node(_SET_OPERATORS[self.take()], (node, self._ratio()))
        return node

    def _ratio(self) -> Node:
        terms = [self._quantity()]
        while terms[0].op != "word" and self.accept(":"):
            terms.append(self._quantity())
        return terms[0] if len(terms) == 1 else Node("ratio", tuple(terms))

    def _quantity(self) -> Node:
        node = self.sum()
        if self.accept("pmod") or (self.ahead(2) == ("(", "mod") and self._open_modulus()):
            modulus = self.script()
            return Node("unit", (node,), f"mod {modulus}")
        parts = []
        while self.kind in ("word", "upright", "(") and (unit := unit_at(self.tokens, self.position)):
            parts.append(Node("unit", (node,), unit=unit[0]))
            self.move_to(unit[1])
            if self.kind != "number":
                return parts[0] if len(parts) == 1 else Node("compound", tuple(parts))
            node = self.sum()
        if parts:
            raise self.unexpected()
        return node

    def _open_modulus(self) -> bool:
        """Make the rest of `(mod n)` look like the argument of `\\pmod`."""
        if self.ahead(4)[3] != ")":
            return False
        del self.tokens[self.position + 3]
        self.move_to(self.position + 2)
        return True

    def enclosure(self) -> Node:
        if self.accept("emptyset"):
            return Node("set")
        if self.kind == "begin":
            return self._environment()
        opening = self.expect("(", "[", "{", "\\{")
        if opening in ("{", "\\{"):
            return self._braces(opening)
        inner = self.content()
        closing = self.expect(")", "]")
        if inner.op == "list" and inner.name in ",;":
            return Node("brackets", inner.args, opening + closing)
        if opening + closing not in ("()", "[]"):
            raise Unreadable("has brackets that do not match")
        return inner

    def _braces(self, opening: str) -> Node:
        closing = opening.replace("{", "}")
        if opening == "\\{" and self.kind == "begin":
            return self._environment()  # \left\{ \begin{array} ... \right.
        if self.accept(closing):
            return Node("set")
        for head in (("letter",), ("letter", "sign", "constant")):
            *kinds, bar = self.ahead(len(head) + 1)
            if tuple(kinds) == head and bar in ("|", ":") and self._builds_set(opening, len(head)):
                self.move_to(self.position + len(head) + 1)
                condition = self.content()
                self.expect(closing)
                return condition
        inner = self.content()
        if self.kind in ("choose", "over"):
            operator, operands = self.take(), (inner, self.sum())
            inner = Node("div", operands) if operator == "over" else Node("call", operands, "binomial")
        self.expect(closing)
        if inner.op == "list":
            return Node("set", inner.args)
        return inner if opening == "{" else Node("set", (inner,))

    def _builds_set(self, opening: str, head: int) -> bool:
        """Whether `{x |` begins a condition on real x, and not a product such as `{x|y|}`."""
        if head > 1 and self.tokens[self.position + 2].text != "reals":
            return False
        return opening == "\\{" or (self.position == 1 and "sign" in self.ahead(8))

    def _environment(self) -> Node:
        name = self.take()
        if name not in _MATRICES + _SYSTEMS:
            raise Unreadable(f"uses the environment {name}")
        if name in ("cases", "dcases") and self._has_conditions():
            return self._cases()
        rows: list[list[Node]] = []
        while self.kind != "end":
            if name in _SYSTEMS:
                self._drop_alignment()
            rows.append([self._relation()])
            while self.accept("&"):
                rows[-1].append(self._relation())
            self.accept(",")
            if self.kind != "end":
                self.expect("\\\\")
        if self.take() != name or len({len(row) for row in rows}) != 1:
            raise Unreadable("has a malformed matrix")
        if len(rows[0]) == 1 and all(row[0].op == "relation" for row in rows):
            return _list([row[0] for row in rows], "and")
        matrix = Node("matrix", tuple(Node("brackets", tuple(row), "()") for row in rows))
        return Node("call", (matrix,), "det") if name == "vmatrix" else matrix

    def _has_conditions(self) -> bool:
        """Whether an `&` starts a second column, and does not just align an equals sign."""
        rest = self.tokens[self.position :]
        return any(token.kind == "&" and following.kind != "sign" for token, following in pairwise(rest))

    def _cases(self) -> Node:
        """A function that is defined piecewise, as rows of a value and its condition."""
        rows = []
        while not self.accept("end"):
            value = self._relation()
            self.accept(",")
            self.expect("&")
            if self.text in _CONDITION_WORDS:
                self.take()
            rows.append(Node("brackets", (value, self._relation()), "()"))
            if self.kind in (",", ";") or self.text == ".":
                self.take()
            if self.kind != "end":
                self.expect("\\\\")
        return Node("cases", tuple(rows))

    def _drop_alignment(self) -> None:
        """Remove the `&` of `x &= 1`."""
        kinds = self.ahead(6)
        if "&" in kinds[:-1] and kinds[kinds.index("&") + 1] == "sign":
            del self.tokens[self.position + kinds.index("&")]
            self.move_to(self.position)
