"""What counts as a completion: a string, or a list of chat messages or of the Responses API's output items."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from rewardq import limits, tool_calls, wire
from rewardq.checks import Check
from rewardq.errors import InvalidInput
from rewardq.turns import join_turns

Completion = str | Sequence[Mapping[str, Any]]

EMPTY_REASONING = "<think></think>"
_OWN_ROLES = ("assistant", "model", None)
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")


class PartTexts(str):
    """A completion's text for each part of a combined check. It is a type, as a model could write a mark in a text."""

    texts: Sequence[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> PartTexts:
        joined = cls("\n\n".join(dict.fromkeys(texts)))
        joined.texts = texts
        return joined


def text_of(completion: Completion, check: Check | None = None, *, cut_off: bool = False) -> str:
    """The text to grade: the string itself, or the content of the last assistant message.

    For a check that reads an answer it holds every assistant message, and says whether the last was `cut_off`.
    """
    if isinstance(completion, PartTexts):
        return completion
    if check and (parts := check.named_parts):
        return PartTexts.of([text_of(completion, part, cut_off=cut_off) for part in parts.values()])
    if not (check and check.reads_reasoning):
        text = completion if isinstance(completion, str) else _content(_last_reply(completion).get("content"))
    elif isinstance(completion, str):
        text = join_turns([completion], cut_off=cut_off)
    else:
        text = join_turns([_turn(reply, check) for reply in _replies(completion)], cut_off=cut_off)
    may_be_too_long = len(text) * 4 > limits.COMPLETION_BYTES
    if may_be_too_long and len(wire.encode_text(text[: limits.COMPLETION_BYTES + 1])) > limits.COMPLETION_BYTES:
        raise InvalidInput(f"the completion is longer than the limit of {limits.COMPLETION_BYTES // limits.MIB} MiB")
    return text


def has_separate_reasoning(completion: Completion) -> bool:
    """Whether a response parser has moved the reasoning out of the last assistant message's text."""
    return not isinstance(completion, str) and _holds_reasoning_apart(_last_reply(completion))


def has_tool_calls(completion: Completion) -> bool:
    """Whether a response parser has moved calls out of the text of any assistant message."""
    return not isinstance(completion, str) and any(map(_calls, _replies(completion)))


def as_messages(items: Any) -> list[Mapping[str, Any]]:
    """Chat messages as they are, or those that a Responses API's items stand for."""
    if hasattr(items, "tolist"):  # tables give lists as numpy arrays
        items = items.tolist()
    if not isinstance(items, list | tuple) or not all(isinstance(item, Mapping) for item in items):
        raise InvalidInput(f"a completion must be a string or a list of chat messages, not {items!r:.60}")
    if not any(map(_is_responses_item, items)):
        return list(items)
    messages: list[Mapping[str, Any]] = []
    for are_own, run in groupby(items, _is_the_models):
        its = list(run)
        messages += [_as_one_reply(its)] if are_own else map(_as_other_message, its)
    return messages


def _is_responses_item(item: Mapping[str, Any]) -> bool:
    """Whether it is one of the Responses API's items that are not messages."""
    kind = str(item.get("type"))
    return not item.get("role") and (kind == "reasoning" or kind.endswith(("_call", "_call_output")))


def _is_the_models(item: Mapping[str, Any]) -> bool:
    """A hosted tool's call holds that tool's output, and so is not."""
    if _is_responses_item(item):
        return item["type"] in ("reasoning", "function_call")
    return item.get("role") in _OWN_ROLES


def _as_one_reply(items: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """The Responses API splits a turn into its reasoning, its text and each of its calls."""
    texts = (_content(item.get("content")) for item in items if not _is_responses_item(item))
    reply: dict[str, Any] = {"role": "assistant", "content": "\n".join(filter(None, texts))}
    if thoughts := [item.get("content") or item.get("summary") for item in items if item.get("type") == "reasoning"]:
        parts = (part for parts in thoughts if isinstance(parts, list) for part in parts if isinstance(part, Mapping))
        # Encrypted reasoning has no text, and the message must still show that it had some.
        reply["reasoning_content"] = "\n".join(str(part.get("text") or "") for part in parts) or "\n"
    if calls := [tool_calls.name_and_arguments(item) for item in items if item.get("type") == "function_call"]:
        reply["tool_calls"] = [{"name": name, "arguments": arguments} for name, arguments in calls]
    return reply


def _as_other_message(item: Mapping[str, Any]) -> Mapping[str, Any]:
    if not _is_responses_item(item):
        return item
    output = item.get("output")
    return {"role": "tool", "content": output if isinstance(output, str | list) else ""}


def _turn(reply: Mapping[str, Any], check: Check) -> str:
    """A message's content. It starts with empty reasoning if `check` expects the reasoning that it holds apart."""
    if check.reads_calls and (calls := _calls(reply)):
        return EMPTY_REASONING * check.expects_thinking + calls
    is_closed = check.expects_thinking and _holds_reasoning_apart(reply)
    return EMPTY_REASONING * is_closed + _content(reply.get("content"))


def _calls(reply: Mapping[str, Any]) -> str:
    calls: Any = reply.get("tool_calls")
    calls = calls.tolist() if hasattr(calls, "tolist") else calls or ()
    if not isinstance(calls, list | tuple) or not all(isinstance(call, Mapping) for call in calls):
        raise InvalidInput(f"a message's `tool_calls` must be a list of objects, not {calls!r:.60}")
    return "".join(tool_calls.as_text(*tool_calls.name_and_arguments(call)) for call in calls)


def _holds_reasoning_apart(reply: Mapping[str, Any]) -> bool:
    parts = content if isinstance(content := reply.get("content"), list | tuple) else ()
    types = [part.get("type") for part in parts if isinstance(part, Mapping)]
    return any(reply.get(key) or key in types for key in _REASONING_KEYS)


def _last_reply(messages: Any) -> Mapping[str, Any]:
    return (_replies(messages) or [{}])[-1]


def _replies(messages: Any) -> list[Mapping[str, Any]]:
    messages = as_messages(messages)
    replies = [message for message in messages if message.get("role") in _OWN_ROLES]
    if messages and not replies:
        raise InvalidInput("the completion's chat messages have none from the assistant")
    if replies and replies[-1].keys().isdisjoint(("role", "content", "tool_calls")):
        raise InvalidInput(f"a chat message needs a `role` and a `content`, and this one is {replies[-1]!r:.60}")
    return replies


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
