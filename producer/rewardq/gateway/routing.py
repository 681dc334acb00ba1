"""What the modules of routes share."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from fastapi import Request

from rewardq.client import AsyncClient
from rewardq.errors import InvalidInput
from rewardq.scoring.options import Options

# An adapter's option is refused unless it is listed here, since it may name a server, a folder or code to import.
_FOR_REQUESTS = {
    "timeout",
    "retries",
    "on_ungraded",
    "reward_range",
    "scoring_mode",
    "route",
    "routes",
    "extras",
    "part",
}
_ADAPTERS_ARGUMENTS = ("queries", "prompts", "labels")
_NOT_FOR_REQUESTS = (*(name for name in Options.__struct_fields__ if name not in _FOR_REQUESTS), *_ADAPTERS_ARGUMENTS)


def client_of(request: Request) -> AsyncClient:
    client: AsyncClient = request.app.state.client
    return client


def adapter_options(request: Request, timeout: float | None = None) -> dict[str, Any]:
    """The options in the query string. `timeout` stands unless they have one."""
    options: dict[str, Any] = {"timeout": timeout}
    for name, text in request.query_params.items():
        if name in _NOT_FOR_REQUESTS:
            raise InvalidInput(f"`{name}` cannot be set by a request")
        options[name] = text
        with suppress(ValueError, RecursionError):
            options[name] = json.loads(text)
    return options | {"url": request.app.state.url}
