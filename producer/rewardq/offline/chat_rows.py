"""Turn a row's prompt and one of its completions into the messages that fine-tuning libraries read."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import dropwhile
from typing import Any

from rewardq.datasets import prompts
from rewardq.datasets.columns import Row, is_chat_as_text, listed, look_up, present, structured
from rewardq.errors import InvalidInput
from rewardq.graded_text import MASKED_ROLE

Messages = list[dict[str, Any]]

# The last two are where verl's dumps and MBPP have it.
_PLACES = (*prompts.PROMPTS, *prompts.PROBLEMS, "check.question", "question_content", "input", "text")
_MODEL = ("assistant", "model", None)
_PROMPTERS = ("system", "developer", "user")


def conversation(row: Row, completion: Any) -> tuple[Messages, Messages]:
    """The prompt's messages and the completion's. A completion that starts with its prompt needs none from the row."""
    messages = _messages(completion) if not isinstance(completion, str) else [_message("assistant", completion)]
    reply = list(dropwhile(lambda message: message["role"] in _PROMPTERS, messages))
    return messages[: len(messages) - len(reply)] or _prompt(row, completion), reply


def _prompt(row: Row, completion: Any) -> Messages:
    for place in _PLACES:
        value = look_up(row, place)
        if isinstance(value, str) and is_chat_as_text(value):
            value = structured(value, place)
        if isinstance(value, str) and value and value != completion:
            return [_message("user", value)]
        if isinstance(value, list) and all(isinstance(message, Mapping) for message in value):
            messages = _messages(value)
            while messages and messages[-1]["role"] in _MODEL:  # the dataset's own answer
                messages.pop()
            if messages:
                return messages
    raise InvalidInput(
        f"a chat row needs a prompt, and the row has none (it has {listed(row)}); name it with --column prompt=COLUMN"
    )


def _messages(value: Any) -> Messages:
    if not (isinstance(value, list) and all(isinstance(message, Mapping) for message in value)):
        raise InvalidInput(f"a completion must be a string or a list of chat messages, not {value!r:.60}")
    return [_message(message.get("role"), "") | _without_role(message) for message in value]


def _without_role(message: Row) -> dict[str, Any]:
    return {name: value for name, value in present(message).items() if name != "role"}


def _message(role: Any, content: str) -> dict[str, Any]:
    return {"role": "assistant" if role in _MODEL else "tool" if role == MASKED_ROLE else role, "content": content}
