"""What a row says of its prompt and its completions, without making a check."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from rewardq.datasets.columns import Row, look_up, structured
from rewardq.datasets.prompts import question_in, question_of
from rewardq.errors import InvalidInput

GOLDS = ("gold", "ground_truth", "answer")

_ENDINGS = ("cut_off", "finish_reason", "finish_reasons")
_CUT_OFF = (True, "length", "true", "True", "TRUE")


def stated_question(row: Row) -> str | None:
    return ("check" in row and question_in(look_up(row, "check.question"))) or question_of(row)


def stated_gold(row: Row) -> Any:
    found = (look_up(row, place) for place in ("gold", "check.gold", "reward_model.ground_truth", *GOLDS))
    return next((gold for gold in found if gold is not None and not isinstance(gold, dict)), None)


def cut_off(row: Row, samples: int) -> list[bool]:
    """For each completion, whether the row says that it hit the token limit."""
    for name in _ENDINGS:
        if name in row and len(values := _as_list(row[name])) == samples:
            return [value in _CUT_OFF for value in values]
    return [False] * samples


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str) and value.startswith("["):
        with suppress(InvalidInput):
            value = structured(value, "")
    return value if isinstance(value, list) else [value]
