"""Reasoning Gym's entries, which name their task in `metadata.source_dataset`, and the rows that wrap them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rewardq.checks.answer import AnswerMode
from rewardq.checks.puzzle import Puzzle
from rewardq.datasets import columns
from rewardq.datasets.columns import Row
from rewardq.datasets.errors import UnknownSource
from rewardq.datasets.puzzle_tasks import TASKS
from rewardq.datasets.sources import source_of
from rewardq.errors import InvalidInput

NAME = "reasoning_gym"

_TASK = "metadata.source_dataset"
_PROMPTS = ("prompt", "messages", "responses_create_params.input", "question")
_OTHERWISE = "or give your own scorer with fallback= (--fallback), or another route with routes= (--route SOURCE=ROUTE)"


def puzzle(ground_truth: Any, row: Row) -> Puzzle:
    """The route of these rows. The ground truth may be null, as some tasks have none, or be the whole entry.

    Nemotron's rows have the entry's columns. Guru's have `task`, and `metadata` or `entry`, in `extra_info`.
    """
    whole = _entry_in(ground_truth)
    places = (whole, columns.look_up(row, "extra_info.entry"), row.get("extra_info"), row)
    found = (columns.look_up(place, "metadata") for place in places)
    given = [columns.mapping(metadata, "metadata") for metadata in found if metadata not in (None, "")]
    metadata = next((each for each in given if "source_dataset" in each), given[0] if given else {})
    names = metadata.get("source_dataset"), *(columns.look_up(place, "task") for place in places), row.get("ability")
    if not (task := next((name for name in names if isinstance(name, str)), None)):
        whose, where = f"{source(row)!r:.100}", f"`{_TASK}` or `extra_info.task`"
        raise UnknownSource(f"a row of {whose} needs a task of Reasoning Gym: name it in {where}, {_OTHERWISE}")
    if task not in TASKS:
        raise UnknownSource(f"Reasoning Gym has no task called {task!r:.100}: correct the name, {_OTHERWISE}")
    gold = whole.get("answer") if whole else ground_truth
    gold = None if columns.is_null(gold) else gold
    return Puzzle(task=task, gold=gold, metadata=dict(metadata), answer=_place_asked_for(row))


ROUTES = {"*": puzzle}  # a mix may call its entries anything, and a name that has a route of its own still wins


def recognises(row: Row) -> bool:
    task = columns.look_up(row, _TASK)
    return isinstance(task, str) and (task in TASKS or ("question" in row and "answer" in row))


def source(row: Row) -> str:
    return source_of(row) or NAME


def ground_truth(row: Row) -> Any:
    return row.get("answer", row.get("ground_truth"))


def _place_asked_for(row: Row) -> AnswerMode:
    """The library's system prompts ask for tags, while Nemotron's rows have only the question."""
    prompt = "".join(str(columns.look_up(row, column)) for column in _PROMPTS)
    if "<answer>" not in prompt:
        return "auto"
    return "marked" if "boxed" in prompt else "tags"


def _entry_in(ground_truth: Any) -> Row | None:
    """A gold may be a JSON object too, so an entry's text must name a task."""
    if isinstance(ground_truth, Mapping):
        return ground_truth
    with suppress(InvalidInput):
        if isinstance(ground_truth, str) and str(columns.look_up(ground_truth, _TASK)) in TASKS:
            return columns.mapping(ground_truth, "ground_truth")
    return None
