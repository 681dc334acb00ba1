"""The options that most subcommands share."""

from __future__ import annotations

from typing import Annotated

import typer

UrlOption = Annotated[
    str | None, typer.Option("--url", help="Redis URL. Default: $REWARDQ_URL, else the local cluster.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
