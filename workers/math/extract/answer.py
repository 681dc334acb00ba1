"""Find where a completion states its final answer.

Everything searches from the end with string methods and looks at a bounded number of marks, so the time is linear in
the completion's length with a small constant.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, tee

from msgspec import Struct

from rewardq.checks.answer import AnswerMode
from workers.math.extract.guesses import MAX_GAP, MAX_MARKS, Mark, Place, rivals
from workers.math.extract.prose import closing_sentence
from workers.math.extract.statements import statements

_MAX_STATEMENTS = 4
_MAX_BRACES = 2000

_BRACE = re.compile(r"\\[\\{}]|[{}]")
_BOX_OPENING = re.compile(r"\\(?:boxed|fbox)(?:\s{0,9}(\{)| ([^\s$]{1,200}))")
_BARE_VALUE = re.compile(r"(?!\W{0,4}[A-Za-z]{2,12} ).{0,40}\d")
_WORDS = re.compile(r"[a-z]{2} [a-z]{2}|[一-鿿]{2}")
_FAREWELL = re.compile(r"(?:Let me know|I hope|Hope this|Feel free|If you have any)\D*$")
_DIGITS = re.compile(r"-?\d+(?:\.\d+)?|\.$")
_NUMBER_LINE = re.compile(r"\s{1,4}(?:[-*] )?(-?[\d./]{1,40}) ?(?:\r?\n|$)")
_RETRACTION = re.compile(
    r"\b(?:wait[,.!]|actually,|made a mistake"
    r"|(?:that|this)(?: is| was|'s) (?:wrong|incorrect|not right|a mistake))|不对",
    re.IGNORECASE,
)


class Missing(Exception):
    """The completion has no answer. The message says why."""


class Found(Struct, frozen=True):
    text: str
    place: Place
    is_prose: bool = False
    """Whether words may surround the value."""
    guesses: tuple[str, ...] = ()
    """Other answers that are offered along with it."""
    boxes: tuple[str, ...] = ()
    """All the final boxes, which a gold of as many parts takes together."""


def candidates(text: str, mode: AnswerMode) -> Iterator[Found]:
    """The places that may hold the answer, best first. The caller takes the first that holds its kind of answer."""
    anywhere = mode in ("auto", "marked")
    box = _last_box(text, len(text)) if anywhere or mode == "boxed" else -1
    tag = text.rfind("<answer>") if (anywhere or mode == "tags") and ">" in text else -1
    if tag >= 0 and not box > text.find("</answer>", tag) >= 0:
        yield from _in_tags(text, tag)
        return
    if box >= 0:
        found, end = _in_boxes(text, box)
        if anywhere and "inal " in text[end:]:
            yield from _overruling(text[end:])
        yield found
    if mode not in ("boxed", "tags"):
        yield from _in_statements(text, "marked" if anywhere else mode)
    if mode == "auto":
        yield _closing(text, Place.SENTENCE)


def _last_box(text: str, end: int, start: int = 0) -> int:
    boxed = text.rfind("\\boxed", start, end)
    return max(boxed, text.rfind("\\fbox", max(boxed, start), end))


def _box_at(text: str, start: int, limit: int) -> Mark | None:
    """The box that opens at `start`, if it closes before `limit`."""
    opening = _BOX_OPENING.match(text, start, limit)
    if not opening:
        return None
    if not opening[1]:
        return Mark(start, opening.end(), opening[2].removesuffix("\\)").removesuffix("\\]"))
    depth = 1
    for brace in islice(_BRACE.finditer(text, opening.end(), limit), _MAX_BRACES):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return Mark(start, brace.end(), text[opening.end() : brace.start()].strip())
    return None


def _in_boxes(text: str, start: int) -> tuple[Found, int]:
    last = _box_at(text, start, len(text))
    if last is None:
        raise Missing(f"the last box is not closed, or has more than {_MAX_BRACES:,} braces")
    marks = [last]
    while len(marks) < MAX_MARKS and (start := _last_box(text, start, max(start - 3 * MAX_GAP, 0))) >= 0:
        earlier = _box_at(text, start, marks[-1].start)
        if earlier is None and len(marks) == 1 and (outer := _box_at(text, start, len(text))):
            marks = [outer]
        if earlier is None or marks[-1].start - earlier.end > MAX_GAP:
            break
        marks.append(earlier)
    if len(marks) == 1:
        return Found(marks[0].text, Place.BOX), marks[0].end
    boxes = tuple(mark.text for mark in reversed(marks))
    return Found(last.text, Place.BOX, guesses=rivals(text, last, marks[1:]), boxes=boxes), last.end


def _in_tags(text: str, start: int) -> Iterator[Found]:
    marks: list[Mark] = []
    limit = len(text)
    while start >= 0 and len(marks) < MAX_MARKS and (end := text.find("</answer>", start, limit)) >= 0:
        marks.append(Mark(start, end + len("</answer>"), text[start + len("<answer>") : end].strip(), Place.TAGS))
        start, limit = text.rfind("<answer>", max(start - 3 * MAX_GAP, 0), start), start
    if not marks:
        raise Missing("the last <answer> is not closed")
    content, guesses = marks[0].text, rivals(text, marks[0], marks[1:])
    if guesses:
        yield Found(content, Place.TAGS, guesses=guesses)
    yield from candidates(content, "marked")
    # Several lines without a word are a list, not working that ends in a conclusion.
    worded = _WORDS.search(content, 0, 4096)
    yield _closing(content, Place.TAGS) if worded else Found(content, Place.TAGS)


def _closing(text: str, place: Place) -> Found:
    """The closing sentence. Three in a row that differ only in their numbers are guesses."""
    run = [closing_sentence(text)]
    if _FAREWELL.match(run[0]):
        text = text[: text.rfind(run[0])]
        run = [closing_sentence(text)]
    while len(run) < 3 and run[0] and _DIGITS.sub("0", run[-1]) == _DIGITS.sub("0", run[0]):
        text = text[: text.rfind(run[-1])].rstrip("-* ")
        run.append(closing_sentence(text))
    listed = len(set(run)) == 3 and len({_DIGITS.sub("0", sentence) for sentence in run}) == 1
    return Found(run[0], place, is_prose=True, guesses=tuple(run[1:]) if listed else ())


def _overruling(text: str) -> Iterator[Found]:
    """A "Final answer: 7" that ends the completion, which counts over a box before it."""
    mark = next(statements(text, "line"), None)
    if mark and mark.place == Place.FINAL_LINE and len(text) - mark.end < 40 and _BARE_VALUE.match(mark.text):
        yield next(_in_statements(text, "line"))


def _in_statements(text: str, mode: str) -> Iterator[Found]:
    marks = statements(text, mode)
    for _ in range(_MAX_STATEMENTS):
        if (mark := next(marks, None)) is None:
            return
        marks, earlier = tee(marks)
        if mark.place == Place.LINE and _RETRACTION.search(text, mark.end, mark.end + MAX_GAP):
            return
        inner = _last_box(mark.text, len(mark.text)) if mode != "marked" else -1
        if inner >= 0:
            yield _in_boxes(mark.text, inner)[0]
        following = _NUMBER_LINE.match(text, mark.end)
        guesses = (following[1],) if following and mark.text[-1:].isdigit() else rivals(text, mark, earlier)
        yield Found(mark.text, mark.place, is_prose=True, guesses=guesses)
