"""Fill in what a check learns from its row's prompt: the question, and whether the reasoning is open."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from rewardq.checks import Check
from rewardq.datasets import columns
from rewardq.datasets.columns import Row
from rewardq.errors import InvalidInput
from rewardq.reasoning import opens_reasoning

PROMPTS = ("prompt", "messages", "responses_create_params.input")
PROBLEMS = ("question", "problem", "extra_info.question")


def fill(check: Check, row: Row, prompt: Any = None) -> Check:
    """`check` with `question` and `thinking` set, where its kind reads them and it has left them unset."""
    changes: dict[str, Any] = {}
    if check.reads_question and check.known_question is None:
        changes["question"] = question_of(row, prompt)
    if check.reads_reasoning and not check.expects_thinking:
        changes["thinking"] = any(isinstance(text, str) and opens_reasoning(text) for text in _prompts(row, prompt))
    return check.with_fields(**changes) if any(changes.values()) else check


def question_of(row: Row, prompt: Any = None) -> str | None:
    """The problem's own text if the row has it, and otherwise what the prompt asks."""
    values = chain((columns.look_up(row, place) for place in (*PROBLEMS, *PROMPTS)), [prompt])
    return next((question for value in values if value is not None and (question := question_in(value))), None)


def question_in(value: Any) -> str:
    """The text itself, or that of the user's last message: earlier ones may be examples, with their answers."""
    if isinstance(value, str) and not columns.is_chat_as_text(value):
        return str(value)
    with suppress(InvalidInput):
        value = columns.structured(value, "prompt")
    messages = [message for message in _objects(value) if message.get("role") == "user"]
    content = messages[-1].get("content") if messages else ""
    if isinstance(content, str):
        return str(content)
    return "\n".join(part["text"] for part in _objects(content) if isinstance(part.get("text"), str))


def _prompts(row: Row, prompt: Any) -> list[Any]:
    return [*(columns.look_up(row, place) for place in PROMPTS), prompt]


def _objects(value: Any) -> list[Row]:
    items = columns.plain(value)
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list | tuple) else []
