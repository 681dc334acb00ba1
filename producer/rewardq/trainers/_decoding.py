"""Tell whether a trainer's way of decoding completions loses their reasoning marks."""

from __future__ import annotations

from typing import Any

from rewardq.reasoning import is_mark_token


def hides_reasoning_marks(tokenizer: Any) -> bool:
    """Whether `skip_special_tokens` drops a reasoning mark, as it does for Magistral and Gemma."""
    added = getattr(tokenizer, "added_tokens_decoder", {}).values()
    return any(token.special and is_mark_token(token.content) for token in added)
