"""An entry, and the rules that grade an answer with the library's own scorer."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

Scorer = Callable[[str], float]
"""Gives an answer's reward. It may raise for an answer that it cannot read, which is then wrong."""

GOLD = "answer"
"""Among the keys of the metadata that a rule needs, this stands for the gold."""

# Scorers are built with their task's default configuration, which must cover the entries of any other.
_CONFIGURATIONS = {"word_ladder": {"min_word_length": 3, "max_word_length": 5}}


class BrokenEntry(Exception):
    """Its message follows the words "the entry"."""


class Entry(NamedTuple):
    task: str
    answer: str | None
    metadata_text: str

    @property
    def gold(self) -> str:
        if not (self.answer and self.answer.strip()):
            raise BrokenEntry("has no gold")
        return self.answer.strip()

    def read(self, *keys: str) -> list[Any]:
        metadata = self.metadata() | ({GOLD: self.gold} if GOLD in keys else {})
        if missing := [key for key in keys if metadata.get(key) is None]:
            raise BrokenEntry(f"lacks `metadata.{missing[0]}`")
        return [metadata[key] for key in keys]

    def metadata(self) -> dict[str, Any]:
        """A new copy each time, since some of the library's scorers write to it."""
        if not isinstance(metadata := json.loads(self.metadata_text), dict):
            raise BrokenEntry("has `metadata` that is not an object")
        return metadata


Rule = Callable[[Entry], Scorer]
"""Reads an entry before any answer is seen, so whatever it raises is the entry's fault."""


def by_library(*needs: str, form: str = r"(?s).+", partial_above: float = 1.0, control: str | None = None) -> Rule:
    """The library's score for an answer that has this form, since many scorers skip what they do not expect.

    `needs` are the keys of the metadata that the scorer reads. A score below 1 counts only above `partial_above`.
    Where no gold shows that the scorer can read an entry, `control` does: an answer to which it always gives something.
    """
    pattern = re.compile(form)

    def rule(entry: Entry) -> Scorer:
        entry.read(*needs)
        scorer = _library_scorer(entry.task)

        def uncorrected(answer: str) -> float:
            return float(scorer(answer, {"answer": entry.answer, "metadata": entry.metadata()}))

        if control and not uncorrected(control):
            raise BrokenEntry("cannot be read by the library's scorer")

        def score(answer: str) -> float:
            reward = uncorrected(answer) if pattern.fullmatch(answer) else 0
            return reward if reward == 1 or partial_above < reward < 1 else 0

        return score

    return rule


def with_unique_keys(rule: Rule, names: Callable[[str], list[str]]) -> Rule:
    """Refuse an answer that gives one name two values, of which the library would keep the last."""

    def stricter(entry: Entry) -> Scorer:
        score = rule(entry)
        return lambda answer: score(answer) if len(found := names(answer)) == len(set(found)) else 0

    return stricter


@cache
def _library_scorer(task: str) -> Callable[[str, dict[str, Any]], float]:
    import reasoning_gym

    scorer: Callable[[str, dict[str, Any]], float]
    scorer = reasoning_gym.create_dataset(task, seed=0, **_CONFIGURATIONS.get(task, {})).score_answer
    return scorer
