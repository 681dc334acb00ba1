"""Decode a completion's tokens without losing its reasoning marks."""

from __future__ import annotations

from typing import Any

from rewardq.reasoning import split_reasoning

PROMPT_ENDING = 32
"""This many of a prompt's last tokens show whether it opens the reasoning."""


def hides_reasoning_marks(tokenizer: Any) -> bool:
    """Whether `skip_special_tokens` drops a reasoning mark, as it does for Magistral and Gemma."""
    added = getattr(tokenizer, "added_tokens_decoder", {}).values()
    return any(token.special and split_reasoning(token.content, False).marks for token in added)
