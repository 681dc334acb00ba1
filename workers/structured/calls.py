"""Read the tool calls of the model's last turn, in the forms of Hermes, Qwen3-Coder, GLM, ToolRL, Llama and Mistral."""

from __future__ import annotations

import heapq
import re
from itertools import islice
from typing import Any, NamedTuple

from rewardq.checks.reply import ReplyCheck
from rewardq.shortening import brief
from rewardq.tool_calls import MOST_CALLS, UNTYPED_FORMS, name_and_arguments
from rewardq.turns import Answered, Turn, last_turn
from workers.structured.documents import Unreadable, parse

_MOST_TAGS = 4000
_CLOSING = "</tool_call>"
# A pattern that starts with fixed text is found many times quicker than one with alternatives.
_TAGS = [
    *(re.compile(re.escape(tag)) for tag in ("<tool_call>", _CLOSING, "<|python_tag|>", "[TOOL_CALLS]")),
    *(re.compile(rf"<{bar}tool[▁_]calls?(?:[▁_]\w{{0,8}}begin{bar})?>") for bar in (r"\|", "｜")),
]
_STARTS_CALL = re.compile(r"\s*[{\[<]")
_MARKER = "\ue000"  # of Unicode's private use area
_PLACEHOLDER = re.compile(rf"{_MARKER}(\d*){_MARKER}")
_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_TOO_MANY = f"there are over {MOST_CALLS} calls"


class Untyped(str):
    """An argument in Qwen3-Coder's or GLM's form, which does not show whether it is text or JSON."""

    def as_data(self) -> Any:
        text = self.strip()
        try:
            return _PYTHON_WORDS[text] if text in _PYTHON_WORDS else parse(text)
        except Unreadable:
            return str(self)


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


class Reply(NamedTuple):
    turn: Turn
    blocks: list[str]
    """The text of each of the turn's calls, or of several calls that share their tags."""

    def calls(self) -> list[ToolCall]:
        """Raises `Unreadable` if any of them is malformed."""
        calls: list[ToolCall] = []
        for block in self.blocks:
            calls += _calls_in(block.strip())
            if len(calls) > MOST_CALLS:
                raise Unreadable(_TOO_MANY)
        return calls


def read_reply(check: ReplyCheck, completion: str) -> Reply:
    """The last turn that calls a tool, or else the last that says anything.

    A placeholder stands for each call while the turns are read, so that nothing in an argument is taken for a mark.
    """
    text, bodies = _with_placeholders(completion)
    turn = last_turn(text, _answered, thinking=check.thinking, stop=check.stop, prompt=check.question)
    _, *pieces = _PLACEHOLDER.split(turn.text)
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return Reply(turn, [bodies[int(number)] if number else following for number, following in pairs])


def _answered(text: str) -> Answered:
    return Answered.MARKED if _MARKER in text else Answered.NO


def _with_placeholders(completion: str) -> tuple[str, list[str]]:
    """A call with no closing tag gets a placeholder with no number, and its body stays in the text."""
    tags = list(islice(heapq.merge(*(tag.finditer(completion) for tag in _TAGS), key=re.Match.start), _MOST_TAGS))
    pieces: list[str] = []
    bodies: list[str] = []
    position = 0
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        is_closed = following is not None and following[0] == _CLOSING
        is_mention = tag[0] == "<tool_call>" and not is_closed and not _STARTS_CALL.match(completion, tag.end())
        if tag[0] == _CLOSING or is_mention:
            continue
        pieces += completion[position : tag.start()].replace(_MARKER, "\ufffd"), _MARKER
        position = tag.end()
        if following and is_closed:
            pieces.append(str(len(bodies)))
            bodies.append(completion[position : following.start()])
            position = following.start()
        pieces.append(_MARKER)
    # What follows too many tags is never read, so it counts as one more call, which is malformed.
    rest = _MARKER * 2 + "..." if len(tags) == _MOST_TAGS else completion[position:].replace(_MARKER, "\ufffd")
    return "".join([*pieces, rest]), bodies


def _calls_in(block: str) -> list[ToolCall]:
    for form in UNTYPED_FORMS:
        if call := form.call.fullmatch(block):
            return [ToolCall(call[1].strip(), _untyped_arguments(call[2].rstrip(), form.argument))]
    try:
        found = parse(block) if block else []
    except Unreadable:
        lines = block.split("\n", MOST_CALLS)
        if not lines[0].rstrip().endswith("}") or len(lines) == 1:
            raise
        found = [parse(line) for line in lines if line.strip()]
    if isinstance(found, list) and len(found) > MOST_CALLS:
        raise Unreadable(_TOO_MANY)
    return [_call(one) for one in (found if isinstance(found, list) else [found])]


def _call(fields: Any) -> ToolCall:
    name, arguments = name_and_arguments(fields)
    if not (name and isinstance(arguments := parse(arguments) if isinstance(arguments, str) else arguments, dict)):
        raise Unreadable("it needs a `name`, and `arguments` that are an object")
    return ToolCall(name, arguments)


def _untyped_arguments(text: str, pattern: re.Pattern[str]) -> dict[str, Any]:
    arguments, position = {}, 0
    while position < len(text):
        if not (argument := pattern.match(text, position)):
            raise Unreadable(f"{brief(text[position : position + 40])} is not an argument")
        arguments[argument[1].strip()], position = Untyped(argument[2]), argument.end()
    return arguments
