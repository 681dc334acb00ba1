"""Find where a completion states its final answer.

Everything searches from the end with string methods and looks at a bounded number of marks, so the time is linear in
the completion's length with a small constant.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee

from msgspec import Struct

from rewardq.checks.answers import AnswerMode
from workers.math.prose import closing_sentence, first_sentence

_MAX_MARKS = 24
_MAX_STATEMENTS = 4
_MAX_BRACES = 2000
_MAX_GAP = 160
_WINDOW = 4096

_THINK_END = re.compile(r"</think(?:ing)?>")
_THINK_START = re.compile(r"<think(?:ing)?>")
_END_TOKEN = re.compile(r"(?:<[|｜][\w▁]{1,30}[|｜]>|</s>|<eo[as]>|<end_of_turn>)$")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_BOX_OPENING = re.compile(r"\\(?:boxed|fbox)(?:\s{0,9}(\{)| ([^\s$]{1,200}))")
_STATEMENT = re.compile(
    r"""(?:nswers?|NSWERS?)(?:
        (?P<json>["']\ {0,9}:\s{0,9})
        |[*_\ ]{0,4}(?:\ ?to\ th(?:e|is)\ (?:question|problem)\ |\([^()\n]{1,30}\)[*\ ]{0,3})?
            (?:(?:is|IS|are|(?:would|should|will|must)\ be)\b[*_\ ]{0,4}[:：]?|[:：=])
        |(?P<heading>[*_\ ]{0,4}\r?\n)
    )
    |答案[*\ ]{0,3}(?:】[:：]?|应?该?[是为选][:：]?|[:：])|答[:：]|故选[:：]?|\#\#\#\#(?!\#)|\nA:""",
    re.VERBOSE,
)
_HEADING = re.compile(r"(?:^|\n)[#*_ ]{0,8}(?:final )?a$", re.IGNORECASE)
_LEAD_IN = re.compile(r"(?:(?:the|my) )?(?:(?:correct|final) )?a$", re.IGNORECASE)
_HASHES_VALUE = re.compile(r"(?![ *]{0,4}(?:[A-Za-z]{2}[^\n]{0,200}\n\s{0,9}\S|\d{1,2}[.)] [*A-Za-z]))")
_JSON_KEY = re.compile(r"""["'](?:(?:final|correct)[_ ]?)?a$""", re.IGNORECASE)
_JSON_VALUE = re.compile(r""""(?:[^"\\]|\\.){0,4000}"|'[^']{0,4000}'|\[[^{}]{0,4000}\]|[^,}\n]{1,4000}""", re.DOTALL)
_UNDOUBLED = re.compile(r"(?<!\\)\\(?:frac|boxed|begin|binom|beta|t(?:ext|imes|heta|an|frac)|right|neq)")
_BARE_VALUE = re.compile(r"(?!\W{0,4}[A-Za-z]{2,12} ).{0,40}\d")
_RETRACTION = re.compile(r"\b(?:wait|actually|mistake|wrong|incorrect|recheck\w*)\b|不对|错误", re.IGNORECASE)
_FILLER = re.compile(
    r"(?:[\s$.,;*，。、]|\\[()\[\], ]|\\q?quad|\\text\{|\}|\band\b|和|(\bor\b(?: maybe| perhaps)?|或者?))*", re.I
)
_MARKS = {
    "line": ("nswer", "NSWER", "答", "故选", "\nA:"),
    "json": ("nswer",),
    "hashes": ("####",),
    "marked": ("nswer", "NSWER", "答", "故选", "\nA:", "####"),
}


class Missing(Exception):
    """The completion has no answer. The message says why."""


class Found(Struct, frozen=True):
    text: str
    place: str
    """Where it stood, for `Result.detail`."""
    is_prose: bool = False
    """Whether words may surround the value."""
    guesses: tuple[str, ...] = ()
    """Other answers that are offered along with it."""
    boxes: tuple[str, ...] = ()
    """All the final boxes, which a gold of as many parts takes together."""


class _Mark(Struct, frozen=True):
    start: int
    end: int
    text: str
    place: str = ""


def after_reasoning(completion: str, thinking: bool) -> str:
    """The part of the completion that is not reasoning."""
    start = completion.rfind("</think")
    if start >= 0 and (tag := _THINK_END.match(completion, start)):
        completion = completion[tag.end() :]
    elif thinking or (start >= 0 and _THINK_END.search(completion)):
        raise Missing("the reasoning never ends with </think>")
    if "<think" in completion and (tag := _THINK_START.search(completion)):
        completion = completion[: tag.start()]
        if not completion.strip():
            raise Missing("the reasoning never ends with </think>")
    completion = completion.rstrip()
    for _ in range(3):
        if completion.endswith(">") and (token := _END_TOKEN.search(completion, max(len(completion) - 40, 0))):
            completion = completion[: token.start()].rstrip()
    return completion


def candidates(text: str, mode: AnswerMode) -> Iterator[Found]:
    """The places that may hold the answer, best first. The caller takes the first that holds its kind of answer."""
    anywhere = mode in ("auto", "marked")
    box = _last_box(text, len(text)) if anywhere or mode == "boxed" else -1
    tag = text.rfind("<answer>") if anywhere or mode == "tags" else -1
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
        yield Found(closing_sentence(text), "the closing sentence", is_prose=True)


def _guesses(text: str, last: _Mark, earlier: Iterable[_Mark]) -> tuple[str, ...]:
    """The rivals of the last answer, if it ends a list of guesses. `earlier` goes from back to front.

    A list is two answers joined by "or", or three different ones with nothing between them that end elsewhere than they
    began. Anything less is a correction or a repetition.
    """
    run = [last]
    offered = False
    for mark in earlier:
        gap = _FILLER.fullmatch(text, mark.end, run[-1].start) if run[-1].start - mark.end <= _MAX_GAP else None
        if not gap or mark.place != run[0].place:
            break
        offered |= bool(gap[1])
        run.append(mark)
    texts = [mark.text.strip(" .") for mark in run]
    listed = len(set(texts)) > 2 and texts[0] != texts[-1]
    return tuple(dict.fromkeys(other for other in texts if other != texts[0])) if offered or listed else ()


def _last_box(text: str, end: int, start: int = 0) -> int:
    boxed = text.rfind("\\boxed", start, end)
    return max(boxed, text.rfind("\\fbox", max(boxed, start), end))


def _box_at(text: str, start: int, limit: int) -> _Mark | None:
    """The box that opens at `start`, if it closes before `limit`."""
    opening = _BOX_OPENING.match(text, start, limit)
    if not opening:
        return None
    if not opening[1]:
        return _Mark(start, opening.end(), opening[2].removesuffix("\\)").removesuffix("\\]"))
    depth = 1
    for brace in islice(_BRACE.finditer(text, opening.end(), limit), _MAX_BRACES):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return _Mark(start, brace.end(), text[opening.end() : brace.start()].strip())
    return None


def _in_boxes(text: str, start: int) -> tuple[Found, int]:
    last = _box_at(text, start, len(text))
    if last is None:
        raise Missing(f"the last box is not closed, or has more than {_MAX_BRACES:,} braces")
    marks = [last]
    while len(marks) < _MAX_MARKS and (start := _last_box(text, start, max(start - 3 * _MAX_GAP, 0))) >= 0:
        earlier = _box_at(text, start, marks[-1].start)
        if earlier is None and len(marks) == 1 and (outer := _box_at(text, start, len(text))):
            marks = [outer]
        if earlier is None or marks[-1].start - earlier.end > _MAX_GAP:
            break
        marks.append(earlier)
    if len(marks) == 1:
        return Found(marks[0].text, "the last box"), marks[0].end
    boxes = tuple(mark.text for mark in reversed(marks))
    return Found(last.text, "the last box", guesses=_guesses(text, last, marks[1:]), boxes=boxes), last.end


def _in_tags(text: str, start: int) -> Iterator[Found]:
    marks: list[_Mark] = []
    limit = len(text)
    while start >= 0 and len(marks) < _MAX_MARKS and (end := text.find("</answer>", start, limit)) >= 0:
        marks.append(_Mark(start, end + len("</answer>"), text[start + len("<answer>") : end].strip()))
        start, limit = text.rfind("<answer>", max(start - 3 * _MAX_GAP, 0), start), start
    if not marks:
        raise Missing("the last <answer> is not closed")
    content, guesses = marks[0].text, _guesses(text, marks[0], marks[1:])
    if guesses:
        yield Found(content, "the <answer> tags", guesses=guesses)
    yield from candidates(content, "marked")
    # Several lines without a word are a list, not working that ends in a conclusion.
    worded = len(content) > _WINDOW or re.search(r"[a-z]{2} [a-z]{2}|[一-鿿]{2}", content)
    yield Found(closing_sentence(content) if worded else content, "the <answer> tags", is_prose=bool(worded))


def _overruling(text: str) -> Iterator[Found]:
    """A "Final answer: 7" that ends the completion, which counts over a box before it."""
    mark = next(_statements(text, "line"), None)
    if mark and mark.place == "the final answer line" and len(text) - mark.end < 40 and _BARE_VALUE.match(mark.text):
        yield next(_in_statements(text, "line"))


def _in_statements(text: str, mode: str) -> Iterator[Found]:
    marks = _statements(text, mode)
    for _ in range(_MAX_STATEMENTS):
        if (mark := next(marks, None)) is None:
            return
        marks, earlier = tee(marks)
        if mark.place == "the answer line" and _RETRACTION.search(text, mark.end, mark.end + _MAX_GAP):
            return
        inner = _last_box(mark.text, len(mark.text)) if mode != "marked" else -1
        if inner >= 0:
            yield _in_boxes(mark.text, inner)[0]
        yield Found(mark.text, mark.place, is_prose=True, guesses=_guesses(text, mark, earlier))


def _statements(text: str, mode: str) -> Iterator[_Mark]:
    """Each "Answer:", "the answer is", "####" and the like, from the last to the first."""
    positions = {needle: text.rfind(needle) for needle in _MARKS[mode]}
    limit = len(text)
    for _ in range(_MAX_MARKS):
        needle = max(positions, key=positions.__getitem__)
        start = positions[needle]
        if start < 0:
            return
        positions[needle] = text.rfind(needle, 0, start)
        if (match := _STATEMENT.match(text, start)) and (mark := _statement(match, mode, limit)):
            limit = mark.start
            yield mark


def _statement(match: re.Match[str], mode: str, limit: int) -> _Mark | None:
    text, start, end = match.string, match.start(), match.end()
    before = text[max(start - 30, 0) : start]
    if match["json"]:
        value = _JSON_VALUE.match(text, end) if mode != "line" and _JSON_KEY.search(before) else None
        return _Mark(start, value.end(), _json_text(value[0]), "the JSON answer") if value else None
    if mode == "json" or (match["heading"] and not _HEADING.search(before)):
        return None
    if match[0] == "####" and not _HASHES_VALUE.match(text, end):
        return None  # a Markdown heading
    if match[0].startswith("答案】") and limit == len(text):
        return _Mark(start, limit, closing_sentence(text[end:]), "the answer line")
    sentence, end = first_sentence(text, end, limit)
    lead_in = _LEAD_IN.search(before)
    place = "the final answer line" if "final a" in before[-7:].lower() else "the answer line"
    return _Mark(
        start - len(lead_in[0] if lead_in else ""), end, sentence, "the #### line" if match[0] == "####" else place
    )


def _json_text(source: str) -> str:
    if source.startswith("["):
        return source[1:-1].replace('"', "").replace("\\\\", "\\") if source.endswith("]") else source
    # LaTeX whose backslashes were not doubled is invalid JSON, or valid with "\f" as a form feed.
    if source.startswith('"') and not _UNDOUBLED.search(source):
        with suppress(ValueError):
            return str(json.loads(source, strict=False))
    return source.strip("\"' ")
