"""Find the problem in a prompt: what is left without the instructions that it shares with other prompts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import cached_property

from rewardq.offline.sections import both_ends, one_line

_PROMPTS_READ = 128
_SHARED_BY = 0.2
_SENTENCE_END = re.compile(r"\n|(?<=[.:?!])\s|(?<=[。：？])")


class Problems:
    """A sentence is an instruction if a fifth of a source's first prompts have it, and at least two."""

    def __init__(self) -> None:
        self._texts: defaultdict[str, set[int]] = defaultdict(set)
        self._sentences: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def add(self, source: str, prompt: str) -> None:
        texts = self._texts[source]
        if prompt and len(texts) < _PROMPTS_READ and hash(prompt) not in texts:
            texts.add(hash(prompt))
            self._sentences[source].update(set(map(hash, _sentences(prompt))))

    def problem_in(self, prompt: str) -> str:
        """One line. With no other prompt to tell the instructions by, it is longer. Call this after every `add`."""
        if one_line(prompt) == (whole := " ".join(prompt.split())):
            return whole
        is_alone = any(texts == {hash(prompt)} for texts in self._texts.values())
        if own := [sentence for sentence in _sentences(prompt) if hash(sentence) not in self._instructions]:
            before, last, after = prompt.rpartition(own[-1])
            prompt = before + last + after.partition("\n")[0]  # the rest of its line may be a shared question
            prompt = prompt[prompt.index(own[0]) :]
        return " ".join(both_ends(prompt).split()) if is_alone else one_line(prompt)

    @cached_property
    def _instructions(self) -> set[int]:
        return {
            sentence
            for source, counts in self._sentences.items()
            for sentence, prompts in counts.items()
            if prompts >= max(2, _SHARED_BY * len(self._texts[source]))
        }


def _sentences(prompt: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(prompt) if (sentence := part.strip())]
