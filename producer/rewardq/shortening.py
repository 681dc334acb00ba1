"""Shorten long text and values for display."""

from __future__ import annotations

import reprlib

LIST_ITEMS = 6
"""How many items of a list `brief` shows."""

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 200
_BRIEF.maxlevel = 3
_BRIEF.maxlist = LIST_ITEMS


def brief(value: object) -> str:
    try:
        return _BRIEF.repr(value)
    except ValueError:
        return "(holds an integer too long to print)"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def excerpt(text: str, length: int) -> str:
    """Both ends of a long text: the answer is at the end, and what it answers at the start."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[... {len(text) - length:,} characters left out ...]\n{text[-(length // 2) :]}"
