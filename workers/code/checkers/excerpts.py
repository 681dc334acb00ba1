"""The part of a long output around the place where it goes wrong, for people to read."""

from __future__ import annotations

_LINES, _BYTES = 3, 150
"""How much is shown on each side of the place, at most."""


def around(text: bytes, place: int) -> str:
    """The lines around a byte's offset, with a note of what comes before and after them."""
    lowest, highest = max(0, place - _BYTES), place + _BYTES
    start = place - len(b"\n".join(text[lowest:place].split(b"\n")[-_LINES - 1 :]))
    stop = place + len(b"\n".join(text[place:highest].split(b"\n")[: _LINES + 1]))
    line, column = text.count(b"\n", 0, start) + 1, start - text.rfind(b"\n", 0, start)
    where = f"line {line:,}" + (f", byte {column:,}" if column > 1 else "")
    before, after = f"[... from {where} ...]\n" if start else "", "\n[...]" if stop + 1 < len(text) else ""
    return before + text[start : stop + (not after)].decode(errors="replace") + after


def common_start(one: bytes | str, other: bytes | str) -> int:
    """How long the start is that two texts share."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low
