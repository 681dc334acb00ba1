"""The forms that a tool call takes in chat messages and datasets, and the text in which the workers get one."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

MOST_CALLS = 128
"""In one turn. A reply with more is stuck in a loop."""


class UntypedForm(NamedTuple):
    """A way to write a call that does not show whether an argument is text or JSON."""

    call: re.Pattern[str]
    """Its groups are the name and the text of the arguments."""
    argument: re.Pattern[str]
    """Its groups are the name and the value."""
    mark: str
    """What each argument starts with."""

    @classmethod
    def of(cls, call: str, mark: str, argument: str) -> UntypedForm:
        return cls(re.compile(call, re.DOTALL), re.compile(rf"\s*{re.escape(mark)}{argument}", re.DOTALL), mark)


_NAME = r"([^<>\n]{1,256})"
UNTYPED_FORMS = (
    # Qwen3-Coder's
    UntypedForm.of(rf"<function={_NAME}>(.*)</function>", "<parameter=", rf"{_NAME}>\n?(.*?)\n?</parameter>"),
    # GLM's
    UntypedForm.of(
        r"([\w.-]{1,256})\s*(<arg_key>.*|)", "<arg_key>", rf"{_NAME}</arg_key>\s*<arg_value>(.*?)</arg_value>"
    ),
)


def has_untyped_arguments(text: str) -> bool:
    return any(form.mark in text for form in UNTYPED_FORMS)


def name_and_arguments(call: Any) -> tuple[str, Any]:
    """Read OpenAI's form or a flat one. The arguments may still be JSON text. Without a name, the name is empty."""
    if not isinstance(call, Mapping):
        return "", None
    if isinstance(call.get("function"), Mapping):
        call = call["function"]
    name = call.get("name")
    arguments: Any = next((call[key] for key in ("arguments", "parameters") if call.get(key) not in (None, "")), {})
    return name if isinstance(name, str) else "", arguments


def as_text(name: str, arguments: Any) -> str:
    """The call as Hermes writes it. Each `<` is escaped, so that no argument can end the call or start another."""
    body = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False, default=_plain)
    return "<tool_call>{}</tool_call>".format(body.replace("<", r"\u003c"))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
