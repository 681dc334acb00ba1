"""`rewardq replay`."""

from __future__ import annotations

from typing import Annotated

import typer

from rewardq.cli.inspecting import (
    GroupArgument,
    NamespaceOption,
    RunningUrlOption,
    inspector_for,
    print_json,
    settings_for,
)
from rewardq.cli.options import JsonOption
from rewardq.errors import InvalidInput


def command(
    group: GroupArgument,
    index: Annotated[int, typer.Argument(metavar="INDEX", help="The completion's place in the group, from 0.")],
    save: Annotated[
        str | None, typer.Option(metavar="FILE", help="First save it as a one-row file for `rewardq score`.")
    ] = None,
    url: RunningUrlOption = None,
    namespace: NamespaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score one completion again, on this machine, and show the failing test. The stored result does not change.

    Exit status: 0 it was graded, 1 its reward is null, 2 the call is wrong.
    """
    from rewardq.checks import Check
    from rewardq.cli.commands.replay import report
    from rewardq.display import failures, phrases
    from rewardq.tables.replacing import is_stdout

    settings = settings_for(url, namespace)
    store = inspector_for(settings)
    entry = store.entry(settings.namespace, group, index)
    check = store.check(entry)
    if entry.text is None or not isinstance(check, Check):
        raise InvalidInput(f"cannot replay {group}[{index}]: its text is {phrases.text_note(entry)}")
    if save:
        report.save(save, f"{group}[{index}]", check, entry.text)
        if is_stdout(save):
            return
    result = report.run(settings, check, entry.text)
    failure = failures.failure(check, result)
    if as_json:
        print_json({"id": group, "index": index, "stored": entry.result, "result": result, "failure": failure})
    else:
        report.show(f"{group}[{index}]", entry, result, failure)
    raise typer.Exit(result.reward is None)
