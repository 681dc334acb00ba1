"""What the subcommands share: their common options, and text that is safe to print."""

from __future__ import annotations

from typing import Annotated

import typer

UrlOption = Annotated[
    str | None, typer.Option("--url", help="Redis URL. Default: $REWARDQ_URL, else the local cluster.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


def plain(text: str, *, keep: str = "\n\t") -> str:
    """`text` with escape sequences, direction overrides and lone surrogates spelled out, so that it stays text.

    Rich reads markup in a bare string: give it `rich.text.Text(plain(text))`.
    """
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)
