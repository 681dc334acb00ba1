"""Options and connections for the commands that inspect a running cluster. None of them starts one."""

from __future__ import annotations

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from rewardq.settings import Settings

if TYPE_CHECKING:
    from rewardq.store.inspection import Inspector

RunningUrlOption = Annotated[
    str | None,
    typer.Option("--url", help="Redis URL. Default: $REWARDQ_URL, else a running local cluster, else localhost."),
]
NamespaceOption = Annotated[
    str | None, typer.Option("--namespace", help="The group's namespace. Default: $REWARDQ_NAMESPACE, else `default`.")
]
NamespaceFilter = Annotated[str | None, typer.Option("--namespace", help="List only this namespace's work.")]
GroupArgument = Annotated[str, typer.Argument(metavar="GROUP", help="The group's id.")]


def settings_for(url: str | None, namespace: str | None = None) -> Settings:
    settings = Settings.from_environment()
    given: dict[str, Any] = {"url": url or settings.url, "namespace": namespace or settings.namespace}
    return Settings(**msgspec.structs.asdict(settings) | given)


def inspector_for(settings: Settings) -> Inspector:
    from rewardq.local.identity import default_address
    from rewardq.store.connection import Link
    from rewardq.store.inspection import Inspector

    return Inspector(Link(default_address(settings)))


def print_json(report: object, *, one_line: bool = False) -> None:
    """Print JSON in ASCII, so that no control character from a model reaches the terminal."""
    print(json.dumps(msgspec.to_builtins(report), indent=None if one_line else 2), flush=True)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
