"""Find the one query that a turn gives as its answer."""

from __future__ import annotations

import re
from typing import NamedTuple

from rewardq.code_spans import is_spoken_of
from rewardq.fences import Fence, find_fences
from rewardq.turns import Answered
from workers.sql.syntax import starts_as_query

# SkyRL's `<sql>` is a call of its tool, so it marks an answer only inside these.
_TAG = re.compile(r"<(/?)(?:solution|answer)>", re.IGNORECASE)
_INNER = re.compile(r"<sql>(.*)</sql>|`([^`]*)`", re.IGNORECASE | re.DOTALL)
_LANGUAGE = re.compile(r"[ \t]{0,8}(?:my|postgre)?sql(?:ite3?)?\b", re.IGNORECASE)
_JOINS_GUESSES = re.compile(r"[\s,;/]{0,20}(?:(?:or|and)[\s:]{1,20})?", re.IGNORECASE)


class Found(NamedTuple):
    query: str
    is_marked: bool
    """It stood in tags or a code block, and was not the whole reply."""
    is_hedged: bool = False
    """Another query, in tags of its own, is offered right beside it."""


def find_query(text: str, *, is_cut_off: bool = False) -> Found | None:
    """What the last answer tags hold, or else the last block of SQL, or else the whole text if that is a query.

    The start of a query is often a query too, so one that the token limit may have cut short is not an answer.
    """
    if spans := _tagged(text, is_cut_off):
        queries = [_unwrapped(text[opening.end() : end]) for opening, end, _ in spans[-2:]]
        is_beside = len(spans) > 1 and _JOINS_GUESSES.fullmatch(text, spans[-2][2], spans[-1][0].start())
        return Found(queries[-1], True, bool(is_beside) and queries[0] != queries[1])
    if (block := _last_block(text, is_cut_off)) is not None:
        return Found(_trimmed(block), True)
    whole = _trimmed(text.strip().strip("`") if text.lstrip().startswith("`") else text)
    return Found(whole, False) if starts_as_query(whole) and not is_cut_off else None


def answered(text: str) -> Answered:
    found = find_query(text)
    return Answered.NO if found is None else Answered.MARKED if found.is_marked else Answered.WITH_VALUE


def _tagged(text: str, is_cut_off: bool) -> list[tuple[re.Match[str], int, int]]:
    """For each element: its opening tag, the end of its content, and its end. A stop string may take the last tag."""
    spans, opening = [], None
    for tag in _TAG.finditer(text):
        if is_spoken_of(tag):
            continue
        if tag[1] and opening:
            spans.append((opening, tag.start(), tag.end()))
        opening = None if tag[1] else tag
    if opening and starts_as_query(_unwrapped(text[opening.end() :])):
        spans.append((opening, opening.end() if is_cut_off else len(text), len(text)))
    return spans


def _unwrapped(content: str) -> str:
    if not starts_as_query(content):
        if inner := _INNER.fullmatch(content.strip()):
            content = inner[1] or inner[2] or ""
        content = _last_block(content, False) or content
    return _trimmed(content)


def _last_block(text: str, is_cut_off: bool) -> str | None:
    """The last fenced block that is labelled as SQL, or that has no label and holds a query."""
    last, opener = None, None
    for fence in find_fences(text):
        if opener and fence.can_close(opener):
            last = _query_in(text, opener, fence.position) or last
            opener = fence if fence.names_language else None
        elif not opener:
            opener = fence
    if opener and (unclosed := _query_in(text, opener, len(text))):
        return "" if is_cut_off else unclosed
    return last


def _query_in(text: str, opener: Fence, end: int) -> str | None:
    block = text[opener.position + len(opener.marks) : end]
    if label := _LANGUAGE.match(block):
        return block[label.end() :]
    return block if starts_as_query(block) else None


def _trimmed(query: str) -> str:
    return query.strip().rstrip("; \t\r\n")
