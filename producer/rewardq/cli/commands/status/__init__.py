"""`rewardq status`."""

from __future__ import annotations

from typing import Annotated

import typer

from rewardq.cli.inspecting import NamespaceFilter, RunningUrlOption, inspector_for, settings_for
from rewardq.cli.options import JsonOption


def command(
    url: RunningUrlOption = None,
    namespace: NamespaceFilter = None,
    watch: Annotated[
        bool, typer.Option("--watch", "-w", help="Refresh every second, until Ctrl-C. With --json, a line each time.")
    ] = False,
    require_worker: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For health checks: exit 0 if this worker, or one on this host, is beating."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the queues, each namespace's work and rewards, the workers, what is running and recent failures."""
    from rewardq.cli.commands.status import modes

    store = inspector_for(settings_for(url, namespace))
    if require_worker is not None:
        raise typer.Exit(0 if modes.is_beating(store, require_worker, as_json=as_json) else 1)
    (modes.keep_showing if watch else modes.show_once)(store, namespace, as_json=as_json)
