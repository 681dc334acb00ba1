"""Make users' and models' text safe to print."""

from __future__ import annotations

import re

# Control characters, line and paragraph separators, direction overrides and isolates, surrogates, and the byte-order
# mark. The other characters that `str.isprintable` rejects, such as wide spaces and joiners, are part of ordinary text.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


def plain(text: str, *, keep: str = "\n\t") -> str:
    """`text` with escape sequences, direction overrides and lone surrogates spelled out, so that it stays text.

    Rich reads markup in a bare string: give it `rich.text.Text(plain(text))`.
    """
    if "\n" in keep:
        text = text.replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """`plain(text)` for a table's cell, with a space for each line break and the indentation after it."""
    return re.sub(r"[\n\t][\n\t ]*", " ", plain(text).strip("\n"))
