"""A math source's golds that math would misread: it adds up a date, drops leading zeros, and reorders a sequence."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date

from rewardq.checks import Check, Math, Text
from rewardq.datasets import plain_math

_LONGEST = 2000
_MARKED = re.compile(r"(?:####\s*|\\boxed\{)((?:[^{}\n]|\{[^{}\n]*\})*)")
_WRAPPING = re.compile(r"\\(?:text(?:rm|bf|tt)?|mathrm|mbox)(?=\{)|\\[()]|[${}]")
_DASH = re.compile(r" ?[-–−] ?")
_ZERO_PADDED = re.compile(r"0\d{3,}")  # AIME's answers have three digits, and 025 is the number 25
_SEQUENCE = re.compile(r"[^\W\d_]+(?:\s*(?:[,;→，]|->)\s*[^\W\d_]+)+\.?")
_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_][^\W\d_A-Z]{2}")  # and not a variable, or the points of a figure
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)\.?")
_LEADING_ZERO = re.compile(r"(?<!\d)0(?=\d)")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def as_what_it_is(check: Math) -> Check:
    """A date, a serial number, a string of digits or code is compared as text, and a sequence of words in its order."""
    golds = [_bare(str(gold)) for gold in (check.gold if isinstance(check.gold, list) else [check.gold])]
    if any(plain_math.DATE_OR_SERIAL.match(gold) or _ZERO_PADDED.fullmatch(gold) for gold in golds):
        return Text(gold=list(dict.fromkeys(spelling for gold in golds for spelling in _spellings(gold))))
    if isinstance(check.gold, str) and plain_math.is_surely_code(check.gold[:_LONGEST]):
        return Text(gold=check.gold, match="exact")
    if any(_SEQUENCE.fullmatch(gold) and _WORD.search(gold) for gold in golds):
        return check.with_fields(ordered=True)
    return check


def _bare(gold: str) -> str:
    """The answer without LaTeX's wrapping, or the worked solution that ends in it."""
    gold = gold[-_LONGEST:]
    return _DASH.sub("-", _WRAPPING.sub("", [gold, *_MARKED.findall(gold)][-1])).strip()


def _spellings(gold: str) -> list[str]:
    """Only a date that starts with its year says which number is the month."""
    if parts := _YEAR_FIRST.fullmatch(gold):
        with suppress(ValueError):
            day = date(int(parts[1]), int(parts[3]), int(parts[4]))
            month, short = _MONTHS[day.month - 1], f"{day.year}-{day.month}-{day.day}"
            return [gold, day.isoformat(), short, f"{month} {day.day}, {day.year}", f"{day.day} {month} {day.year}"]
    return [gold] if _ZERO_PADDED.fullmatch(gold) else [gold, _LEADING_ZERO.sub("", gold)]
