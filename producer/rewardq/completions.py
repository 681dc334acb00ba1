"""What counts as a completion: a string, or a list of chat messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rewardq import limits, wire
from rewardq.errors import InvalidInput

Completion = str | Sequence[Mapping[str, Any]]


def text_of(completion: Completion) -> str:
    """The text to grade: the string itself, or the content of the last assistant message."""
    text = completion if isinstance(completion, str) else _last_reply(completion)
    may_be_too_long = len(text) * 4 > limits.COMPLETION_BYTES
    if may_be_too_long and len(wire.encode_text(text[: limits.COMPLETION_BYTES + 1])) > limits.COMPLETION_BYTES:
        raise InvalidInput(f"the completion is longer than the limit of {limits.COMPLETION_BYTES // limits.MIB} MiB")
    return text


def _last_reply(messages: Any) -> str:
    if hasattr(messages, "tolist"):  # tables give lists as numpy arrays
        messages = messages.tolist()
    if not isinstance(messages, list | tuple) or not all(isinstance(message, Mapping) for message in messages):
        raise InvalidInput(f"a completion must be a string or a list of chat messages, not {messages!r:.60}")
    replies = [message for message in messages if message.get("role") in ("assistant", "model", None)]
    if not replies:
        if messages:
            raise InvalidInput("the completion's chat messages have none from the assistant")
        return ""
    if replies[-1].keys().isdisjoint(("role", "content")):
        raise InvalidInput(f"a chat message needs a `role` and a `content`, and this one is {replies[-1]!r:.60}")
    return _content(replies[-1].get("content"))


def _content(content: object) -> str:
    if content is None:  # the message only calls a tool
        return ""
    if isinstance(content, str):
        return content
    if isinstance(content, list | tuple) and all(isinstance(part, Mapping) for part in content):
        return "".join(
            _content(part.get("text")) for part in content if part.get("type") in ("text", "output_text", None)
        )
    raise InvalidInput(f"a message's `content` must be text or a list of parts, not {content!r:.60}")
