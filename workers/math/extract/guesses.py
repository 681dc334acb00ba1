"""The places where a completion marks an answer, and when several marks are a list of guesses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum

from msgspec import Struct

MAX_MARKS = 24
MAX_GAP = 160
"""Marks that are further apart, in characters, do not belong together."""

_FILLER = re.compile(
    r"(?:[\s$.,;*，。、]|\\[()\[\], ]|\\q?quad|\\text\{|\}|\band\b|和|(\bor\b(?: maybe| perhaps)?|或者?))*", re.I
)


class Place(Enum):
    BOX = "the last box"
    TAGS = "the <answer> tags"
    LINE = "the answer line"
    FINAL_LINE = "the final answer line"
    HASHES = "the #### line"
    JSON = "the JSON answer"
    SENTENCE = "the closing sentence"


class Mark(Struct, frozen=True):
    start: int
    end: int
    text: str
    place: Place = Place.BOX


def rivals(text: str, last: Mark, earlier: Iterable[Mark]) -> tuple[str, ...]:
    """The rivals of the last answer, if it ends a list of guesses. `earlier` goes from back to front.

    A list is two answers joined by "or", or three different ones with nothing between them that end elsewhere than they
    began. Anything less is a correction or a repetition.
    """
    run = [last]
    offered = False
    for mark in earlier:
        gap = _FILLER.fullmatch(text, mark.end, run[-1].start) if run[-1].start - mark.end <= MAX_GAP else None
        if not gap or mark.place != run[0].place:
            break
        offered |= bool(gap[1])
        run.append(mark)
    texts = [mark.text.strip(" .") for mark in run]
    listed = len(set(texts)) > 2 and texts[0] != texts[-1]
    return tuple(dict.fromkeys(other for other in texts if other != texts[0])) if offered or listed else ()
