"""`rewardq cancel`."""

from __future__ import annotations

from typing import Annotated

import typer

from rewardq.cli.operating import NamespaceOption, RunningUrlOption, inspector_for, print_json, settings_for
from rewardq.cli.options import JsonOption


def command(
    groups: Annotated[list[str], typer.Argument(metavar="GROUP...", help="The groups' ids.")],
    url: RunningUrlOption = None,
    namespace: NamespaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """End what groups have not yet scored as `unscored`, and kill what is running for them.

    Results that are already in stay. If any id is unknown, nothing is cancelled.
    """
    from rewardq.display import phrases
    from rewardq.results import Result
    from rewardq.store.for_client import ClientStore

    settings = settings_for(url, namespace)
    store = inspector_for(settings)
    for group in groups:
        store.group(settings.namespace, group, count=1)
    cancelled, _ = ClientStore(store.link, settings).collect(
        groups, cancel_with=Result.unscored("Cancelled by an operator.")
    )
    if as_json:
        print_json({"namespace": settings.namespace, "groups": groups, "cancelled": cancelled})
    else:
        print(f"Cancelled {phrases.counted(cancelled, 'completion')}." if cancelled else "Nothing was left to cancel.")
