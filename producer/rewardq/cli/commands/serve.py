"""`rewardq serve`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Annotated

import typer

from rewardq import limits
from rewardq.cli.options import UrlOption
from rewardq.errors import RewardqError


def command(
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(envvar="REWARDQ_TOKEN", help="What requests must present. Other users can see a command line."),
    ] = None,
    max_body_mb: Annotated[int, typer.Option(min=1, help="The largest request body, in MiB.")] = 64,
    url: UrlOption = None,
) -> None:
    """Score and run code over HTTP: for OpenRLHF, slime, open-instruct, SandboxFusion's clients and any other."""
    if not all(map(find_spec, ("fastapi", "fastapi_offline", "uvicorn"))):
        raise RewardqError("`serve` needs rewardq's `http` extra: pip install '.[http]'")
    from rewardq.gateway.server import serve

    serve(host, port, url=url, token=token, max_body=max_body_mb * limits.MIB)
