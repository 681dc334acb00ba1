"""The little that must be known of a statement's text: whether it is a query, and how its outermost level orders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|[\w$]+|\S""", re.DOTALL
)
_OFFSET = re.compile(r"limit (\d{1,18}) , .*|limit .* offset (\d{1,18})", re.ASCII | re.DOTALL)


class Ordering(NamedTuple):
    """A query whose outermost level has an ORDER BY."""

    head: str
    """The query up to the end of that clause."""
    has_limit: bool
    offset: int | None
    """How many rows its LIMIT clause skips. None if that is not written as a plain number."""


def starts_as_query(text: str) -> bool:
    first, *following = [token[0].lower() for token in islice(_tokens(text), 4)] or [""]
    return first in ("select", "values") or (first == "with" and ("as" in following or "(" in following))


def ordering_of(query: str) -> Ordering | None:
    """None if the rows may come in any order. An ORDER BY in a subquery or a window does not order the result."""
    tokens = list(_outermost(query))
    words = [token[0].lower() for token in tokens]
    if ("order", "by") not in pairwise(words):
        return None
    end = words.index("limit") if "limit" in words else len(words)
    limit = words[end:]
    offset = None if "offset" in limit or "," in limit else 0
    if plain := _OFFSET.fullmatch(" ".join(limit)):
        offset = int(plain[1] or plain[2])
    return Ordering(query[: tokens[end - 1].end()], bool(limit), offset)


def _outermost(query: str) -> Iterator[re.Match[str]]:
    """The statement's tokens, with a closing parenthesis for all that it encloses."""
    depth = 0
    for token in takewhile(lambda token: token[0] != ";", _tokens(query)):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            yield token


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if not token.lastgroup)
