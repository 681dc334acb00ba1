"""Find the other guesses that a completion offers around its answer, and whether it denies that answer."""

from __future__ import annotations

import re
from collections.abc import Iterable

from workers.math.extract.marks import MAX_GAP, MarkedAnswer, Place
from workers.math.vocabulary import NUMBER_WORDS, unit_named

_BETWEEN_MARKS = re.compile(
    r"(?:[-\s$.,;*/|，。、]|\\[()\[\], ]|\\q?quad|\\text\{|\}|\band\b|和|(\bor\b(?: maybe| perhaps)?|或者?))*", re.I
)
_MARKUP = re.compile(r"\\(?:text\w{0,2}|mbox) ?\{([^{}]{0,80})\}|\\[()\[\],; ]|\\q?quad|\\?[$*]")
# A box, a number or formula up to the next word, a number word, or an option's letter.
_VALUE = (
    r"(?:[a-z] ?= ?)?(?:\\boxed\{[^ ]{1,80}\}"
    r"|-?(?:\d|\\(?!boxed)[a-z])(?:[^ ,;)]|,(?=\d{3})|(?<![-+*/]) (?=[-+*/] |\\(?!boxed))|(?<=[-+*/]) ){0,80}"
    rf"|(?:{'|'.join(word for word in NUMBER_WORDS if word != 'one')})\b(?!-)"
    r"|(?-i:\(?(?![AI] (?!(?:is|or)\b)[a-z]|I')[A-J]\b\)?))"
)
_PERHAPS = r"maybe|perhaps|possibly|alternatively|conceivably"
_COULD_BE = r"(?:could|might|may|can)(?: (?:also|just|as|well|equally|instead|even)){0,3} be"
_FILLER = rf"(?:,? (?:{_PERHAPS}|{_COULD_BE}|it|it's|is|the|answer|even|else|just|also|option)\b){{0,6}}"
_OFFER_AFTER = re.compile(
    rf"""^(?:[a-z]+(?:\ [a-z]+)?\b)?[\ .,;(]*(?:or\ rather|or|unless|{_PERHAPS}|或者?)(?![a-z])
        |\b(?:it|this|that|the\ answer)\ {_COULD_BE.replace(" ", "[ ]")}
        |\b(?:actually|wait|no|correction)[.,:!](?=\ (?:it\ is|it's|the\ answer))|\banswer\ is\ actually|\bI\ meant\b
        |\b(?:another|other)\ (?:possible\ )?(?:possibility|answer)\ (?:is|would\ be)""",
    re.VERBOSE | re.IGNORECASE,
)
_OFFERED = re.compile(rf"{_FILLER},? ?(?P<value>{_VALUE})(?: (?P<noun>[a-z]+))?", re.IGNORECASE)
_ALSO_POSSIBLE = re.compile(
    rf"(?<![^ (])(?P<value>{_VALUE}) (?:is|are|seems|would be|could be) (?:also|both|equally|just as) "
    r"(?:possible|plausible|likely|correct|right)",
    re.IGNORECASE,
)
_OFFER_BEFORE = re.compile(
    rf"(?<![^ (])(?P<value>{_VALUE})(?: (?P<noun>[a-z]+))?[ .,;(]*(?:or\b|或者?|(?=(?:it|this) \w+ also be)){_FILLER}"
    r"[ ,:]*(?:[a-z] ?= ?)?$",
    re.IGNORECASE,
)
# "x cannot be 7" is no denial: the question may ask which value is impossible.
_DENIAL_BEFORE = re.compile(
    r"(?:(?:\bnot|\b(?:is|was)n't)(?: (?:equal|to|simply|just))*|不是"
    r"|\b(?:it|answer) (?:cannot|can't|(?:can|could|would|must) not) be"
    r"|\b(?:wrong|incorrect) answer(?: is| would be)?:?"
    r"|(?:\bnot|n't) (?:think|believe)(?: that)? (?:it is|it's|the answer is)) ?$",
    re.IGNORECASE,
)
# Once another number has come between, "that is wrong" is about that number.
_DENIAL_AFTER = re.compile(
    r"[ ,]*(?:which )?(?:is|was|would be) (?:wrong|incorrect|not (?:the answer|correct|right))"
    r"|\D*(?<!if )\b(?:(?:that|this)(?: answer)?(?: is| was|'s) (?:wrong|incorrect|not (?:right|correct)|a mistake)"
    r"|I (?:made a mistake|was wrong))",
    re.IGNORECASE,
)
_HEDGE_WORD = re.compile(rf"\b(?:or|either|not|unless|might|could|{_PERHAPS})\b|n't|\\lor|或|不是|可能", re.IGNORECASE)
# Quick tests that spare most completions the patterns above.
_CUES_BEFORE = (" or", "\nor", "{or", "Or", "also", " not", "*not", "Not", "can", "n't", "wrong", "incorr", "或", "不")
_CUE_REACH = 36
_HAS_LETTERS = re.compile(r"[^\W\d]")
_REACH_BEFORE = 60


def listed_guesses(text: str, last: MarkedAnswer, earlier: Iterable[MarkedAnswer]) -> tuple[str, ...]:
    """The other answers, if the last one ends a list of guesses. `earlier` goes from back to front.

    A list is two answers joined by "or", or three different ones with nothing between them, unless the last repeats the
    first. Anything less is a correction or a repetition.
    """
    run = [last]
    offered = False
    for mark in earlier:
        gap = _BETWEEN_MARKS.fullmatch(text, mark.end, run[-1].start) if run[-1].start - mark.end <= MAX_GAP else None
        if not gap or mark.place != run[0].place:
            break
        offered |= bool(gap[1])
        run.append(mark)
    texts = [mark.text.strip(" .") for mark in run]
    listed = len(set(texts)) > 2 and texts[0] != texts[-1]
    return tuple(dict.fromkeys(other for other in texts if other != texts[0])) if offered or listed else ()


def read_surroundings(text: str, mark: MarkedAnswer) -> tuple[tuple[str, ...], bool]:
    """The values that the words around a mark offer besides it, and whether those words deny it."""
    before, after = "", text[mark.end : mark.end + MAX_GAP]
    near = text[mark.start - _CUE_REACH : mark.start] if mark.start > _CUE_REACH else " " + text[: mark.start]
    for cue in _CUES_BEFORE:
        # Only a box stands inside a sentence. What comes before any other mark is working.
        if cue in near and mark.place is Place.BOX:
            before = _plain(text[max(mark.start - _REACH_BEFORE, 0) : mark.start])
            break
    if not before and not _HAS_LETTERS.search(after):
        return (), False
    # In "3/4, or 75%" with only the 75 boxed, the value before the box is not another guess.
    is_percent = after.lstrip("$ \\").startswith("%")
    after = _plain(after)
    offers = [_OFFERED.match(after, cue.end()) for cue in _OFFER_AFTER.finditer(after)]
    offers.append(None if is_percent else _OFFER_BEFORE.search(before))
    # In "90 minutes, or 1.5 hours", the other value is the same answer in another unit.
    own_unit = unit_named(after.partition(" ")[0].strip(".,"))
    values = [
        offer["value"]
        for offer in offers
        if offer and not (own_unit and unit_named(offer["noun"] or "") not in (None, own_unit))
    ]
    values += [offer["value"] for offer in _ALSO_POSSIBLE.finditer(after)]
    denied = bool(_DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(after))
    return tuple(value.rstrip(".?!") for value in values), denied


def bracketed_guesses(sentence: str) -> tuple[str, ...]:
    """The other values that a sentence offers in brackets, as in "It is 7 (or 8)"."""
    start = sentence.find(" (")
    return read_surroundings(sentence, MarkedAnswer(0, start, "", Place.SENTENCE))[0] if start > 0 else ()


def has_hedge_word(text: str) -> bool:
    return bool(_HEDGE_WORD.search(text))


def _plain(text: str) -> str:
    """The text on one line, without math delimiters or emphasis."""
    return " ".join(_MARKUP.sub(lambda markup: f" {markup[1] or ''} ", text).split())
