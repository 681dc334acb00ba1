"""Make users' and models' text safe to print."""

from __future__ import annotations


def plain(text: str, *, keep: str = "\n\t") -> str:
    """`text` with escape sequences, direction overrides and lone surrogates spelled out, so that it stays text.

    Rich reads markup in a bare string: give it `rich.text.Text(plain(text))`.
    """
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)
