"""Find the problem's text for the checks that have a `question`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.datasets import columns
from rewardq.datasets.columns import Row

_PROMPTS = ("prompt", "messages", "responses_create_params.input")
_PROBLEMS = ("question", "problem", "extra_info.question")


def fill(check: Check, row: Row, prompt: Any = None) -> Check:
    """`check` with the row's problem, or else with the prompt, as its `question`, unless it has one already."""
    if getattr(check, "question", "") is not None:
        return check
    found = (*(columns.look_up(row, place) for place in (*_PROBLEMS, *_PROMPTS)), prompt)
    question = next(filter(None, map(_text, found)), None)
    return replace(check, question=question) if question else check


def _text(value: Any) -> str:
    """The text itself, or that of the user's last message: earlier ones may be examples, with their answers."""
    if isinstance(value, str):
        return str(value)
    messages = [message for message in _objects(value) if message.get("role") == "user"]
    content = messages[-1].get("content") if messages else ""
    if isinstance(content, str):
        return str(content)
    return "\n".join(part["text"] for part in _objects(content) if isinstance(part.get("text"), str))


def _objects(value: Any) -> list[Row]:
    items = columns.plain(value)
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list | tuple) else []
