"""Parse JSON, YAML and TOML into JSON's values, in time that is linear in the text's length."""

from __future__ import annotations

import gc
import math
import re
import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from rewardq import limits

_ROOM_FOR_ALIASES = 400_000
"""The characters and values that aliases may add to a YAML document."""

_YAML_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_YAML_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_YAML_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_TOML_KEY = r"""[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*"""
_DEEP_TOML_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_TOML_KEY}\.){{32}}", re.MULTILINE)
"""Python's parser takes quadratic time in the parts of a dotted key."""
_JSON_STRING = re.compile(r'([{\[,:]\s{0,99})("[^"\\\n]*(?:\\["\\/bfnrtu][^"\\\n]*){0,9999}")(?=\s{0,99}[,:}\]])')
_MOST_STRINGS = 50_000
_TOO_DEEP = "it is nested too deeply"


class Unreadable(Exception):
    """The text is not one document of the format."""


def parse(text: str, written_in: str = "json") -> Any:
    was_collecting = gc.isenabled()
    gc.disable()  # collections would take most of the time of a document with a million lists
    try:
        return _PARSERS[written_in](text)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except (msgspec.DecodeError, ValueError) as error:
        raise Unreadable(str(error).removeprefix("JSON is malformed: ")) from None
    finally:
        if was_collecting:
            gc.enable()


def with_marks_escaped(text: str) -> str:
    """The text, with its JSON strings written so that nothing in them looks like a mark, as `<think>` would."""
    return _JSON_STRING.sub(
        lambda string: string[1] + string[2].replace("<", r"\u003c").replace("[", r"\u005b"), text, _MOST_STRINGS
    )


def _toml(text: str) -> Any:
    """Dates and times become text."""
    if _DEEP_TOML_KEY.search(text):
        raise Unreadable(_TOO_DEEP)
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    return msgspec.to_builtins(tomllib.loads(text, parse_float=_finite))


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise Unreadable(f"{number:.60} is not a finite number")
    return value


def _yaml(text: str) -> Any:
    import yaml

    try:
        events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        documents = [_Yaml(events).value(next(events)) for event in events if _kind(event) == "DocumentStart"]
    except yaml.YAMLError as error:
        raise Unreadable(" ".join(str(error).split())) from None
    if len(documents) != 1:
        raise Unreadable(f"it has {len(documents)} documents")
    return documents[0]


class _Yaml:
    """Builds a document by YAML 1.2's core schema, in which `no`, `12:30` and dates are text.

    PyYAML's own loaders follow YAML 1.1, and set no bound on nesting or on what aliases expand to.
    """

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._repeated = 0

    def value(self, event: Any, depth: int = 0) -> Any:
        kind, size_before = _kind(event), self._size
        if depth > limits.NESTING:
            raise Unreadable(_TOO_DEEP)
        if kind == "Alias":
            return self._alias(event.anchor)
        self._size += 1
        if kind == "Scalar":
            self._size += len(event.value)
            value = event.value if event.style or event.tag in _YAML_TEXT_TAGS else _plain_scalar(event.value)
        elif kind == "SequenceStart":
            value = [self.value(item, depth + 1) for item in self._until("SequenceEnd")]
        else:
            value = {self._key(key): self.value(next(self._events), depth + 1) for key in self._until("MappingEnd")}
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise Unreadable(f"the alias {anchor!r:.60} has no anchor before it")
        value, size = self._anchors[anchor]
        self._size += size
        self._repeated += size
        if self._repeated > _ROOM_FOR_ALIASES:
            raise Unreadable("its aliases expand too far")
        return value

    def _key(self, event: Any) -> str:
        if _kind(event) != "Scalar":
            raise Unreadable("a key is not text")
        self.value(event)
        return str(event.value)

    def _until(self, end: str) -> Iterator[Any]:
        while _kind(event := next(self._events)) != end:
            yield event


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


def _plain_scalar(text: str) -> Any:
    if not (number := _YAML_NUMBER.fullmatch(text)):
        return _YAML_WORDS.get(text, text)
    if number.lastgroup:
        return int(text, 10 if number["decimal"] else 0)
    return _finite(text)


_PARSERS: dict[str, Any] = {"json": msgspec.json.decode, "yaml": _yaml, "toml": _toml}
