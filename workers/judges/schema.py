"""Judge a document, or the arguments of a tool call, under a JSON Schema."""

from __future__ import annotations

import json
import re
from functools import partial
from typing import Any

from rewardq import Result, Schema
from rewardq.checks.schema import ANY_TOOL
from rewardq.shortening import brief
from rewardq.turns import Answered, Turn, last_turn
from workers.grading import BadCheck, Deferred, Waiting
from workers.structured.calls import Untyped, read_reply
from workers.structured.documents import Unreadable, parse, with_marks_escaped
from workers.structured.results import graded, missing
from workers.structured.schemas import Compiled, compiled

_FENCE = re.compile(r"(`{3,9})\w{0,9}[ \t\r]{0,9}\n(.*\n)\1", re.DOTALL)
_LONGEST_QUICK_TEXT = 50_000
"""Characters of YAML or TOML, whose parsers are many times slower than JSON's."""


def judge(check: Schema, completion: str) -> Result | Deferred:
    try:
        text = check.schema if isinstance(check.schema, str) else json.dumps(check.schema)
    except (TypeError, ValueError) as error:
        raise BadCheck(f"the schema is not JSON: {error}") from None
    return (_judge_call if check.tool else _judge_text)(check, compiled(text, check.strict), completion)


def _judge_text(check: Schema, schema: Compiled, completion: str) -> Result | Deferred:
    turn = _own_turn(check, completion)
    fence = _FENCE.fullmatch(turn.text.strip()) if check.allow_fence else None
    text, name = fence[2] if fence else turn.text, check.format.upper()
    if not text.strip():
        return missing(turn, "the reply is empty")
    if turn.is_cut_off and check.format != "json":  # the start of such a document is a document too
        return graded(turn, text, 0, f"the token limit cut the {name} short")

    def read() -> Result | Deferred:
        try:
            return _validated(turn, text, schema, parse(text, check.format))
        except Unreadable as error:
            return graded(turn, text, 0, f"the reply is not {name}: {error!s:.200}")

    def read_alone() -> Result | Waiting:
        return outcome.judge() if isinstance(outcome := read(), Deferred) else outcome

    is_quick = check.format == "json" or len(text) <= _LONGEST_QUICK_TEXT
    return read() if is_quick else Deferred(read_alone, warm_up=lambda: None)


def _judge_call(check: Schema, schema: Compiled, completion: str) -> Result | Deferred:
    reply = read_reply(check, completion)
    if not reply.blocks:
        return missing(reply.turn, "the reply calls no tool")
    shown = reply.blocks[0]
    wrong = partial(graded, reply.turn, shown, 0)
    try:
        calls = reply.calls()
    except Unreadable as error:
        return wrong(f"a call is malformed: {error}")
    if len(calls) != 1:
        return wrong(f"the number of calls is {len(calls)}, not 1")
    name, arguments = calls[0]
    if check.tool not in (name, ANY_TOOL):
        return wrong(f"{brief(name)} is called, and not {brief(check.tool)}")
    if check.argument is None:
        described = schema.schema.get("properties", {})
        document = {key: _typed(value, described.get(key)) for key, value in arguments.items()}
    elif check.argument in arguments:
        document = _typed(arguments[check.argument], schema.schema)
    else:
        return wrong(f"the argument {brief(check.argument)} is missing")
    return _validated(reply.turn, shown, schema, document)


def _validated(turn: Turn, text: str, schema: Compiled, document: Any) -> Result | Deferred:
    def validate() -> Result:
        fault = schema.fault_in(document)
        return graded(turn, text.strip(), fault is None, fault or "the document is valid under the schema")

    # The validator is native code, which can only be stopped in a task of its own.
    return Deferred(validate, warm_up=lambda: None) if schema.may_be_slow(document) else validate()


def _own_turn(check: Schema, completion: str) -> Turn:
    read = partial(last_turn, thinking=check.thinking, stop=check.stop)
    if check.format != "json":
        return read(completion, lambda _: Answered.NO)  # a key can look like the label of a new question
    return read(with_marks_escaped(completion), _looks_like_json, prompt=check.question)


def _looks_like_json(text: str) -> Answered:
    text = text.strip()
    return Answered.MARKED if text[:1] + text[-1:] in ("{}", "[]", "``") else Answered.NO


def _typed(value: Any, schema: Any) -> Any:
    """An argument with no type of its own is text if its schema names that type, as a server's parser decides it."""
    if not isinstance(value, Untyped):
        return value
    choices = [schema, *schema.get("anyOf", ()), *schema.get("oneOf", ())] if isinstance(schema, dict) else []
    is_text = any(isinstance(choice, dict) and "string" in choice.get("type", ()) for choice in choices)
    return str(value) if is_text and value != "null" else value.as_data()
