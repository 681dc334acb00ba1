"""`rewardq inspect`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from rewardq import limits
from rewardq.cli.inspecting import (
    GroupArgument,
    NamespaceOption,
    RunningUrlOption,
    inspector_for,
    print_json,
    settings_for,
)
from rewardq.cli.options import JsonOption
from rewardq.shortening import excerpt

if TYPE_CHECKING:
    from rewardq.store.inspection import Inspector

_CHECK_BYTES = 16 * limits.MIB
_TEXT_CHARACTERS = 20_000


def command(
    group: GroupArgument,
    index: Annotated[
        int | None, typer.Argument(metavar="[INDEX]", help="Show this completion, counted from 0, with its text.")
    ] = None,
    url: RunningUrlOption = None,
    namespace: NamespaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a group's check, and each completion's result or where it has got to."""
    settings = settings_for(url, namespace)
    store = inspector_for(settings)
    if index is None:
        _show_group(store, settings.namespace, group, as_json=as_json)
    else:
        _show_completion(store, settings.namespace, group, index, as_json=as_json)


def _show_group(store: Inspector, namespace: str, group: str, *, as_json: bool) -> None:
    from rewardq.cli import views
    from rewardq.display import phrases
    from rewardq.display.checks import check_fields

    page = store.whole_group(namespace, group)
    entries = page.entries
    first = next((entry for entry in entries if entry.check_digest), entries[0])
    check = check_fields(store.check(first, most_bytes=_CHECK_BYTES))
    if as_json:
        print_json({**msgspec.structs.asdict(page), "check": check})
        return
    views.show(
        views.line(f"Group {group} in namespace {namespace}, submitted {phrases.duration(page.seconds)} ago"),
        views.heading("Check"),
        views.fields(check),
        views.heading("Completions", f"{page.done:,} of {page.size:,} scored"),
        views.entries(entries),
    )


def _show_completion(store: Inspector, namespace: str, group: str, index: int, *, as_json: bool) -> None:
    from rewardq.cli import views
    from rewardq.display import phrases
    from rewardq.display.checks import check_fields
    from rewardq.display.failures import stored_failure

    entry = store.entry(namespace, group, index)
    stored = store.check(entry, most_bytes=_CHECK_BYTES)
    check, failure = check_fields(stored), stored_failure(stored, entry.result)
    if as_json:
        print_json(
            {
                "namespace": namespace,
                "id": group,
                "check": check,
                "failure": failure or None,
                **msgspec.structs.asdict(entry),
            }
        )
        return
    outcome = {"state": f"{entry.state.capitalize()}. {phrases.progress(entry)}"}
    if entry.result:
        outcome = views.result_fields(entry.result) | {"answer": excerpt(entry.result.answer or "", 400)}
    views.show(
        views.line(f"Completion {group}[{index}] in namespace {namespace}"),
        views.heading("Check"),
        views.fields(check),
        views.heading("Result"),
        views.fields(outcome),
        views.failure(failure),
        views.heading("Text", phrases.text_note(entry)),
    )
    views.show_text(excerpt(entry.text or "", _TEXT_CHARACTERS))
