"""A line of a log, as the report reads it."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from rewardq.completions import text_of
from rewardq.datasets.columns import present
from rewardq.datasets.sources import source_of
from rewardq.errors import InvalidInput
from rewardq.offline.row_facts import stated_gold, stated_question
from rewardq.offline.sections import one_line
from rewardq.offline.stored_scores import LARGEST, scores_in
from rewardq.results import Result
from rewardq.shortening import excerpt
from rewardq.tables import experience
from rewardq.tables.rows import InputRow

Axis = Literal["step", "time", "line"]

_QUESTION_LENGTH = 12_000


class Line(Struct, frozen=True, kw_only=True):
    """Some or all of a group's samples. Only an adapter's line is sure to have every part."""

    id: str
    axis: Axis
    position: int
    """The step, or else the time in milliseconds, or else the line's number."""
    source: str
    prompt_key: int
    """Equal for the lines of one prompt, whatever their step."""
    prompt_id: str
    question: str
    """With any instructions around the problem."""
    gold: str | None
    part_of: str | None
    results: list[Result]
    rewards: list[float | None]
    """What the trainer got for each graded sample, after scaling and shaping."""
    completions: list[Any]

    def completion(self, at: int) -> str:
        try:
            return text_of(self.completions[at])
        except (IndexError, InvalidInput):  # a file of results has no text, and a loop may log tokens
            return ""


def read_line(row: InputRow, number: int) -> Line:
    if row.error:
        raise InvalidInput(row.error)
    columns = present(row.value)
    experience.is_logged(columns)
    scores = scores_in(columns)
    check = columns["check"] if isinstance(columns.get("check"), dict) else {}
    question = stated_question(columns) or ""
    group_id = str(columns.get("id", number))
    # A loop's group ids may be new at every step, so they name a prompt only if nothing else does.
    identity = columns.get("prompt_id", question or group_id)
    source = one_line(str(source_of(columns) or check.get("kind") or "all"))
    axis, position = _position(columns, number)
    return Line(
        id=one_line(group_id),
        axis=axis,
        position=position,
        source=source,
        prompt_key=hash((source, str(identity), repr(check))),
        prompt_id=one_line(str(columns.get("prompt_id", group_id))),
        question=excerpt(str(question), _QUESTION_LENGTH),
        gold=_gold(check.get("gold") if check else stated_gold(columns)),
        part_of=str(columns["part_of"]) if "part_of" in columns else None,
        results=scores.results,
        rewards=scores.rewards,
        completions=completions if isinstance(completions := columns.get("completions"), list) else [],
    )


def _position(columns: dict[str, Any], number: int) -> tuple[Axis, int]:
    step, time = columns.get("step"), columns.get("time")
    if isinstance(step, int | float) and abs(step) < LARGEST:
        return "step", int(step)
    if isinstance(time, int | float) and abs(time) < LARGEST:
        return "time", int(time * 1000)
    return "line", number


def _gold(gold: Any) -> str | None:
    return None if gold is None else one_line(" or ".join(map(str, gold if isinstance(gold, list) else [gold])))
