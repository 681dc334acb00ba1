"""Find a made-up question by what it asks, whatever its label is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from rewardq.turns.labels import ANY_LABEL, PART_OF_A_REPLY, PROMPT_READ, QUESTION_READ, REPLY_LABEL

_MOST_ENDS = 16
_FEWEST_WORDS = 3
_ASKS = re.compile(r"[?？]|(?:^|[.,] )(?i:find|compute|calculate|solve|evaluate|simplify|determine|write)\b")
_WORD = re.compile(r"[^\W\d_]{4,}")
_DIGITS = re.compile(r"\d+")
_END_OF_LINE = re.compile(r"\?[*_ \r]{0,4}\n")


def may_ask(text: str) -> bool:
    """A quick test that most completions fail."""
    return bool(_END_OF_LINE.search(text) or REPLY_LABEL.search(text))


def other_questions(text: str, start: int, prompt: str | None) -> Iterator[tuple[int, int]]:
    """The span of the label, or of the line break, before each question that has nothing to do with the text so far.

    Such a question has a label of its own, a reply's label after it, or both.
    """
    replies = {reply.start() for reply in islice(REPLY_LABEL.finditer(text, start), _MOST_ENDS)}
    asking = {mark.end() - 1 for mark in islice(_END_OF_LINE.finditer(text, start), _MOST_ENDS)}
    for end in sorted(replies | asking):
        near = max(start, end - QUESTION_READ)
        at = text.rfind("\n", near, near + len(text[near:end].rstrip()))
        if at < 0:
            continue
        label = ANY_LABEL.match(text, at + 1)
        if not label and (above := text.rfind("\n", near, at)) >= 0:  # a heading on a line of its own
            label = ANY_LABEL.match(text, above + 1)
            label = label if label and not text[label.end() : at].strip("*_ \r") else None
        is_answered = end in replies
        if not (label or (is_answered and prompt)):
            continue
        span = (label.start() - 1, label.end()) if label else (at, at + 1)
        asked, before = text[span[1] : end].strip("*_ \r\n"), text[max(start, span[0] - PROMPT_READ) : span[0]]
        if not _ASKS.search(asked) or (label and _heads_a_part(label[1], before)):
            continue
        if _is_unrelated(asked, f"{(prompt or '')[-PROMPT_READ:]} {before}", is_framed=bool(label) and is_answered):
            yield span


def _heads_a_part(name: str, before: str) -> bool:
    """Whether the label belongs to the reply's own outline."""
    return bool(PART_OF_A_REPLY.search(name)) or name in ANY_LABEL.findall(before)


def _is_unrelated(asked: str, known: str, *, is_framed: bool) -> bool:
    """Whether most of its numbers and words are new. A model that checks its work uses those that it already has.

    For a question between two labels the numbers decide, or the words if it has no numbers.
    """
    numbers, words, known = set(_DIGITS.findall(asked)), _WORD.findall(asked.lower()), known.lower()
    new_words = sum(word not in known for word in words)
    has_new_words = new_words >= _FEWEST_WORDS and 2 * new_words > len(words)
    has_new_numbers = 2 * len(numbers - set(_DIGITS.findall(known))) > len(numbers)
    if is_framed:
        return has_new_numbers if numbers else has_new_words
    return has_new_numbers and has_new_words
