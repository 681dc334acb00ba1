"""The ways in which `rewardq status` shows a cluster: once, live, or as a health check."""

from __future__ import annotations

import time
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import msgspec

from rewardq.cli.inspecting import print_json
from rewardq.display import phrases
from rewardq.display.escaping import plain
from rewardq.errors import Unavailable
from rewardq.store.inspection import LISTED_GROUPS, Inspector
from rewardq.store.inspection_records import NamespaceState

if TYPE_CHECKING:
    from rich.console import RenderableType

_REFRESH_SECONDS = 1.0


def show_once(store: Inspector, namespace: str | None, *, as_json: bool) -> None:
    if as_json:
        print_json(_report(store, namespace))
    else:
        from rewardq.cli import views

        views.show(_view(store, namespace))


def keep_showing(store: Inspector, namespace: str | None, *, as_json: bool) -> None:
    """Refresh the status until Ctrl-C. Once it has reached Redis, it carries on through an outage."""
    from rich.live import Live

    from rewardq.cli import views

    store.link.verify()
    screen = views.console()
    live = Live(console=screen, screen=True, auto_refresh=False) if screen.is_terminal and not as_json else None
    with suppress(KeyboardInterrupt), live or nullcontext():
        while True:
            try:
                frame: Any = _report(store, namespace) if as_json else _view(store, namespace)
            except Unavailable as error:
                frame = {"error": str(error)} if as_json else views.line(f"rewardq: {error}", "bold red")
            if as_json:
                print_json(frame, one_line=True)
            elif live:
                live.update(frame, refresh=True)
            else:
                views.show(frame, "")
            time.sleep(_REFRESH_SECONDS)


def is_beating(store: Inspector, name: str, *, as_json: bool) -> bool:
    """Check that a worker is alive. `name` is a Celery node name, or the host part of one."""
    try:
        named = [worker for worker in store.workers() if name in (worker.name, worker.name.rpartition("@")[2])]
    except Unavailable as error:
        beating, detail = False, str(error)
    else:
        worker = min(named, key=lambda each: each.silent_seconds, default=None)
        beating = bool(worker and worker.alive)
        detail = (
            f"{worker.name} last beat {phrases.duration(worker.silent_seconds)} ago"
            if worker
            else f"no worker called {name!r} is listed at {store.link.address}"
        )
    if as_json:
        print_json({"beating": beating, "detail": detail})
    else:
        print(plain(detail))
    return beating


def _report(store: Inspector, namespace: str | None) -> dict[str, Any]:
    overview = msgspec.structs.asdict(store.overview(namespace))
    return {
        "url": str(store.link.address),
        **overview,
        "namespaces": _namespaces(store, namespace),
        "groups": store.groups(namespace),
    }


def _view(store: Inspector, namespace: str | None) -> RenderableType:
    from rewardq.cli import views

    overview, groups = store.overview(namespace), store.groups(namespace)
    count = phrases.shown(len(groups) if namespace else overview.open_groups, views.ROWS)
    count += " or more" if namespace and len(groups) == LISTED_GROUPS else ""
    return views.status(store.link.address, overview, _namespaces(store, namespace), groups, count)


def _namespaces(store: Inspector, namespace: str | None) -> list[NamespaceState]:
    return [state for state in store.namespaces() if namespace in (None, state.name)]
