"""From what a trainer passes with a sample, a label and decoded tokens, to a check and a completion."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from rewardq.checks import Check
from rewardq.datasets import check_from, routes
from rewardq.datasets.routes import Route, route_for
from rewardq.errors import InvalidInput
from rewardq.trainers._options import Options

_END_TOKEN = re.compile(r"(?:<[|｜][^<>\s]{1,48}[|｜]>|</s>|<eos>|<pad>|<end_of_turn>|<turn\|>|\s+)\Z")
_END_TOKEN_LENGTH = 52
_SHORTEST_ANCHOR = 8
_JSON_OBJECT = re.compile(r'\s*\{\s*"')


def check_for(label: Any, options: Options, prompt: object = None, default: Route | str | None = None) -> Check:
    """The check for a label, read by the options' route, else by `default`, else by its shape."""
    route = route_for(options.route or default or _by_shape)
    return options.fit(_remembered(route, label) if isinstance(label, str) else routes.check_for(route, label), prompt)


# Each sample of a group brings the same label, and tests can be tens of megabytes of JSON.
_remembered = lru_cache(maxsize=32)(routes.check_for)


def _by_shape(label: Any) -> Check:
    """A check, a dataset's row or the JSON text of either; anything else is a math gold."""
    if isinstance(label, str) and _JSON_OBJECT.match(label):
        try:
            label = json.loads(label)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"the label starts as a JSON object but is not one: {error}") from None
    if isinstance(label, Mapping) and label.get("kind") is None and label.get("inputs") is not None:
        return routes.check_for("code", label)
    return check_from(label) if isinstance(label, Check | Mapping) else routes.check_for("math", label)


def without_end_tokens(text: str) -> str:
    """`text` without closing special tokens, which would otherwise stand in its last line as part of the answer."""
    end = len(text)
    while token := _END_TOKEN.search(text, max(0, end - _END_TOKEN_LENGTH), end):
        end = token.start()
    return text[:end]


def without_prompt(query: str, prompt: str) -> str:
    """What follows `prompt` in `query`, so that an answer in the prompt is never taken for the model's.

    The query went through a tokenizer, which may have changed the prompt's spaces, cut off its start or expanded its
    image tokens. So the longest ending of the prompt that is found, spaces aside, marks the place.
    """
    if query.startswith(prompt):
        return query[len(prompt) :]
    ending = whole = "".join(prompt.split())
    text = "".join(query.split())
    while ending and ending not in text:
        ending = ending[len(ending) // 2 :] if len(ending) >= 2 * _SHORTEST_ANCHOR else ""
    if not ending:
        return query
    characters = len(text) - len(text.split(ending, whole.count(ending))[-1])
    return query[next(islice(re.finditer(r"\S", query), characters - 1, None)).end() :]
