"""From a completion's tokens to its text or its turns, without losing what the special tokens and the loss mask say."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from rewardq.checks import Check
from rewardq.graded_text import MASKED_ROLE
from rewardq.scoring.metrics import warn_once

_PROMPT_ENDING = 32


class Decoder:
    """Wraps a Hugging Face tokenizer. `end_ids` are the tokens that end generation besides the tokenizer's own."""

    def __init__(self, tokenizer: Any, end_ids: Iterable[int] = ()) -> None:
        self._tokenizer = tokenizer
        own = (getattr(tokenizer, name, None) for name in ("eos_token_id", "pad_token_id"))
        self._ends = {*own, *end_ids} - {None}
        added = getattr(tokenizer, "added_tokens_decoder", {})
        self._special = self._ends | {number for number, token in added.items() if token.special}

    def decode(self, ids: Sequence[int], *, special: bool) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=not special))

    def text(self, ids: Sequence[int]) -> str:
        """The text with the special tokens inside it, such as reasoning marks, role marks and end tokens."""
        return self.decode(self._without_ending(ids), special=True)

    def completion(self, ids: Sequence[int], check: Check) -> str:
        """The text to grade. It keeps its special tokens if `check` reads them."""
        special = check.reads_reasoning and self.has_inner_special_tokens(ids)
        return self.text(ids) if special else self.decode(ids, special=False)

    def prompt_ending(self, ids: Sequence[int]) -> str:
        """Enough of a prompt's text to show whether it opens the reasoning."""
        return self.decode(ids[-_PROMPT_ENDING:], special=True)

    def has_inner_special_tokens(self, ids: Sequence[int]) -> bool:
        """Whether a trainer's own decoding, which drops special tokens, loses more than the ending."""
        return not self._special.isdisjoint(self._without_ending(ids)[:-1])

    def turns(self, ids: Sequence[int], mask: Sequence[int] | None) -> list[dict[str, str]] | None:
        """A message for each run of the model's tokens and each run of others. None if the mask tells nothing."""
        if mask is None or len(mask) != len(ids) or all(mask) or not any(mask):
            return None
        runs = groupby(zip(ids, mask, strict=True), key=lambda pair: bool(pair[1]))
        return [
            {"role": "assistant" if own else MASKED_ROLE, "content": self.text([token for token, _ in run])}
            for own, run in runs
        ]

    def hit_limit(self, ids: Sequence[int], limit: int | None) -> bool:
        """Whether the token limit ended the completion. A stop string also leaves no end token, but comes earlier."""
        return bool(self._ends) and len(ids) >= (limit or 1) and ids[-1] not in self._special

    def _without_ending(self, ids: Sequence[int]) -> Sequence[int]:
        end = len(ids)
        while end and ids[end - 1] in self._ends:
            end -= 1
        return ids[:end]


@cache
def load_decoder(model: str | None) -> Decoder | None:
    """The decoder of a model that is on this machine, for a trainer that passes tokens but not its tokenizer."""
    if not model:
        return None
    try:
        loader = importlib.import_module("transformers").AutoTokenizer
        return Decoder(loader.from_pretrained(model, local_files_only=True, trust_remote_code=False))
    except (ImportError, OSError, ValueError) as error:
        warn_once(f"completions are read as text, since the tokenizer of {model} did not load: {error!s:.200}")
        return None
