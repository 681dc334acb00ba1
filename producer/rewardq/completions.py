"""What counts as a completion: a string, or a list of chat messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rewardq import limits, wire
from rewardq.checks import Check
from rewardq.errors import InvalidInput

Completion = str | Sequence[Mapping[str, Any]]

EMPTY_REASONING = "<think></think>"
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")


def text_of(completion: Completion, check: Check | None = None) -> str:
    """The text to grade: the string itself, or the content of the last assistant message.

    If `check` expects the prompt's reasoning to be closed, and the message holds its reasoning apart from its content,
    the text starts with empty reasoning.
    """
    text = completion if isinstance(completion, str) else _content(_last_reply(completion).get("content"))
    if check and expects_thinking(check) and has_separate_reasoning(completion):
        text = EMPTY_REASONING + text
    may_be_too_long = len(text) * 4 > limits.COMPLETION_BYTES
    if may_be_too_long and len(wire.encode_text(text[: limits.COMPLETION_BYTES + 1])) > limits.COMPLETION_BYTES:
        raise InvalidInput(f"the completion is longer than the limit of {limits.COMPLETION_BYTES // limits.MIB} MiB")
    return text


def has_separate_reasoning(completion: Completion) -> bool:
    """Whether a response parser has moved the reasoning out of the last assistant message's text."""
    if isinstance(completion, str):
        return False
    reply = _last_reply(completion)
    parts = content if isinstance(content := reply.get("content"), list | tuple) else ()
    types = [part.get("type") for part in parts if isinstance(part, Mapping)]
    return any(reply.get(key) or key in types for key in _REASONING_KEYS)


def reads_reasoning(check: Check) -> bool:
    """Whether the check's judge leaves out the reasoning and the end tokens by itself."""
    return hasattr(check, "thinking")


def expects_thinking(check: Check) -> bool:
    """Whether the check takes the completion to start inside its reasoning."""
    return getattr(check, "thinking", False)


def _last_reply(messages: Any) -> Mapping[str, Any]:
    if hasattr(messages, "tolist"):  # tables give lists as numpy arrays
        messages = messages.tolist()
    if not isinstance(messages, list | tuple) or not all(isinstance(message, Mapping) for message in messages):
        raise InvalidInput(f"a completion must be a string or a list of chat messages, not {messages!r:.60}")
    replies = [message for message in messages if message.get("role") in ("assistant", "model", None)]
    if not replies:
        if messages:
            raise InvalidInput("the completion's chat messages have none from the assistant")
        return {}
    if replies[-1].keys().isdisjoint(("role", "content")):
        raise InvalidInput(f"a chat message needs a `role` and a `content`, and this one is {replies[-1]!r:.60}")
    reply: Mapping[str, Any] = replies[-1]
    return reply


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
