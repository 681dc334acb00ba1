"""Separate a completion's answer from its reasoning and its end tokens."""

from __future__ import annotations

import re

_THINK_END = re.compile(r"</think(?:ing)?>")
_THINK_START = re.compile(r"<think(?:ing)?>")
_END_TOKEN = re.compile(r"(?:<[|｜][\w▁]{1,30}[|｜]>(?:user)?|</s>|<eo[as]>|<end_of_turn>)$")


class UnfinishedReasoning(Exception):
    """The completion ends while it is still reasoning, so it has no answer."""


def after_reasoning(completion: str, thinking: bool) -> str:
    """The part of the completion that is not reasoning."""
    # One character is found many times as fast as a word.
    start = completion.rfind("</think") if "<" in completion else -1
    if start >= 0 and (tag := _THINK_END.match(completion, start)):
        completion = completion[tag.end() :]
    elif thinking or (start >= 0 and _THINK_END.search(completion)):
        raise UnfinishedReasoning("the reasoning never ends with </think>")
    if "<" in completion and "<think" in completion and (tag := _THINK_START.search(completion)):
        completion = completion[: tag.start()]
        if not completion.strip():
            raise UnfinishedReasoning("the reasoning never ends with </think>")
    completion = completion.rstrip()
    for _ in range(3):
        if not completion.endswith((">", ">user")) or not (token := _END_TOKEN.search(completion[-40:])):
            break
        completion = completion.removesuffix(token[0]).rstrip()
    return completion
