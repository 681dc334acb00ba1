"""`rewardq score`: read the input files, score their rows, and write the output and the summary."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import UNSET

from rewardq.datasets.formats import revid
from rewardq.display.phrases import counted
from rewardq.errors import InvalidInput
from rewardq.offline.grader import GradedRow, Grader
from rewardq.offline.layout import Layout
from rewardq.offline.progress import say
from rewardq.offline.regrouping import in_order, regroup, results_of
from rewardq.offline.summary import Summary
from rewardq.results import Group
from rewardq.tables import experience
from rewardq.tables.groups import scores_json
from rewardq.tables.reading import Inputs
from rewardq.tables.replacing import beside
from rewardq.tables.writing import Write, format_of, writing, writing_any

_ITEM_ERROR = "rewardq_error"  # an item may have an `error` of its own


def score(
    grader: Grader, inputs: Inputs, out: str | None, *, ks: Sequence[int], keep_columns: bool, restart: bool
) -> Summary:
    is_json = out is not None and format_of(out) == "json"
    in_place = out is not None and inputs.include(out)
    if in_place and not (is_json and len(inputs.paths) == 1):
        raise InvalidInput(f"{out} is an input; only a .json file, scored alone, can be its own output")
    as_items = is_json or keep_columns
    with Summary(grader, ks) as summary, grader.running(out, _output(out, inputs, as_items), restart=restart) as run:
        write, grade = run
        rows = grade(inputs) if as_items else map(GradedRow.without_values, grade(inputs))
        groups = summary.counting(regroup(_checked(rows, out, in_place, keep_columns)))
        if write and as_items:
            items = _items(groups, grader.layout, keep_columns)
            for item in in_order(items):
                write(item if is_json or isinstance(item, dict) else {_ITEM_ERROR: f"not an object: {item!r:.60}"})
        else:
            for group in groups:
                if write:
                    write(_record(group))
        if out and beside(out, "draft") and grader.malformed and not grader.graded_rows and _holds_data(out):
            raise InvalidInput(f"no row could be scored, so {out} is left as it was")
        summary.finish()
    if summary.ungrouped:
        say(
            f"{counted(summary.ungrouped, 'prompt')} came in several rows of one completion; to score those as one"
            " group, name the column that they share with --id"
        )
    return summary


def _output(out: str | None, inputs: Inputs, as_items: bool) -> AbstractContextManager[Write | None]:
    return nullcontext() if out is None else writing_any(out, inputs.paths) if as_items else writing(out)


def _checked(rows: Iterable[GradedRow], out: str | None, in_place: bool, keep_columns: bool) -> Iterator[GradedRow]:
    """The rows, once it is sure that the output loses nothing that they need."""
    for graded in rows:
        if in_place and graded.row.value is UNSET:
            raise InvalidInput(f"{out} is left as it was, since {graded.row.place} would be lost")
        if out and keep_columns and graded.is_logged:
            experience.copy_stored(graded.row, out)
        yield graded


def _record(group: Sequence[GradedRow]) -> dict[str, Any]:
    """A line of an output that has only the scores."""
    first = group[0]
    record = {"id": first.id, **scores_json(Group(id="", results=results_of(group)))}
    more = {
        "data_source": first.source,
        "error": first.error and f"{first.row.where}: {first.error}",
        "skipped": first.skipped,
    }
    return record | {name: value for name, value in more.items() if value is not None}


def _items(groups: Iterable[list[GradedRow]], layout: Layout, keep_columns: bool) -> Iterator[tuple[int, Any]]:
    for group in groups:
        advantages = iter(Group(id="", results=results_of(group)).advantages())
        for graded in group:
            yield graded.number, _item(graded, list(islice(advantages, len(graded.results))), layout, keep_columns)


def _item(graded: GradedRow, advantages: list[float], layout: Layout, keep_columns: bool) -> Any:
    """All that was read of a row, since it may replace the input, and then the scores."""
    if graded.row.value is UNSET:
        return {_ITEM_ERROR: f"{graded.row.where}: {graded.error}"}
    if graded.skipped or not isinstance(graded.row.value, dict):
        return graded.row.value
    columns = layout.own_columns(graded.row) if keep_columns and not graded.error else graded.row.value
    item = {name: value for name, value in columns.items() if name != _ITEM_ERROR}
    if graded.error:
        return item | {_ITEM_ERROR: graded.error}
    if graded.revid_item:
        item |= revid.outcome(graded.revid_item, graded.results) | {"step_map": item.get("step_map", [])}
    if keep_columns or not graded.revid_item:
        item |= scores_json(Group(id="", results=graded.results)) | {"advantages": advantages}
    return item


def _holds_data(out: str) -> bool:
    return Path(out).exists() and Path(out).stat().st_size > 0
