"""`rewardq cancel`."""

from __future__ import annotations

from typing import Annotated

import typer

from rewardq.cli.inspecting import NamespaceOption, RunningUrlOption, inspector_for, print_json, settings_for
from rewardq.cli.options import JsonOption
from rewardq.errors import InvalidInput


def command(
    groups: Annotated[list[str] | None, typer.Argument(metavar="GROUP...", help="The groups' ids.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Cancel every group of the namespace.")] = False,
    url: RunningUrlOption = None,
    namespace: NamespaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """End what groups have not yet scored as `unscored`, and kill what is running for them.

    Results that are already in stay. If any id is unknown, nothing is cancelled. With --all, results that nobody
    has gathered no longer hold up submissions, and are deleted when room is needed.
    """
    from rewardq.display import phrases
    from rewardq.results import Result
    from rewardq.store.for_client import ClientStore, GroupRef

    if bool(groups) == everything:
        raise InvalidInput("name the groups to cancel, or give --all, but not both")
    settings = settings_for(url, namespace)
    inspector = inspector_for(settings)
    store = ClientStore(inspector.link, settings)
    for group in groups or ():
        inspector.group(settings.namespace, group, count=1)
    groups = groups or store.unfinished_ids()
    result = Result.unscored("Cancelled by an operator.")
    cancelled = sum(
        store.cancel(
            list(map(GroupRef, groups if everything else store.with_parts(groups))), result, gathered=everything
        )
    )
    list(store.drop_cancelled())
    if as_json:
        print_json({"namespace": settings.namespace, "groups": groups, "cancelled": cancelled})
    else:
        print(f"Cancelled {phrases.counted(cancelled, 'completion')}." if cancelled else "Nothing was left to cancel.")
