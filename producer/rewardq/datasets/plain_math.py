"""Tell the golds that may be graded as math on their shape alone from those whose meaning math would change.

Math adds up a date, drops leading zeros, multiplies two letters and takes a list in any order. It compares a word or a
sentence as text, so the few that every math dataset has, such as `Yes`, are safe.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

NUMBER = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
DATE_OR_SERIAL = re.compile(
    r"(?:\d+(?:-\d+)+|\d+(?:/\d+){2,}|(?!\d{1,3}(?:\.\d{3})+\Z)\d+(?:\.\d+){2,})(?:[T ]\d+:[\d:.+Z-]+)?\.?\Z"
)

_READ = 2000
_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_WORKED_SOLUTION = re.compile(r"\\boxed|\\fbox|####")
_LATEX = re.compile(r"\\[A-Za-z]|\$")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_WORD = r"[^\W\d_]+(?:['-][^\W\d_]+)*"
_PHRASE = re.compile(rf"{_WORD}(?: {_WORD}){{0,3}}")
_SEPARATOR = re.compile(r"\s*(?:[,;|\n→，]|->)\s*(?:and |or )?| and | or ")

_CODE = re.compile(
    r"===?(?!>)|\) && |#include\b|\bassert\w*[.(!]\S|\bconsole\.log\("
    r"|\w\(.{0,200}\)\s*(?:;\s*\}|\{\s*(?:\n|return\b))"
    r"|(?<![\\\w])[A-Za-z_]{4,40}\(.{0,200}\);\Z|\A(?is:select\s.+\sfrom\s)"
)
_DOUBTS = {
    "a date or a serial number": re.compile(
        rf"\A{DATE_OR_SERIAL.pattern}"
        rf"|\A(?i:(?:[a-z]+,? )?(?:{_MONTH}\.? \d|\d\d?(?:st|nd|rd|th)?[ -](?:of )?{_MONTH}\b))"
    ),
    # AIME writes every answer with three digits, as in 025.
    "a string of digits with a leading zero": re.compile(r"\A0(?:[01]+|\d{3,})\Z"),
    "a string of letters": re.compile(r"\A(?!(?i:no|pi|yes)\Z)[A-Za-z]{2}\Z"),
}

_ASKS_FOR_ORDER = re.compile(
    r"\b(?:sort|reorder)\b(?! of)|排序|从[小大]到[大小]"
    r"|\b(?:(?:re)?arrange|order|rank|list|write|give|put|place|enter|output|return|print)\b[^.?!]{0,120}"
    r"\b(?:(?:ascending|descending|increasing|decreasing|alphabetical|chronological|sorted|reverse) order"
    r"|(?:smallest|least|lowest|largest|greatest|highest|biggest) to)\b",
    re.IGNORECASE,
)


def doubt_about(gold: object, question: str | None = None) -> str | None:
    """What the gold may be other than math, as in "a date", or None if it is plainly math."""
    if isinstance(gold, list):
        return _doubt_about_alternatives(gold, question)
    if not isinstance(gold, str) or _WORKED_SOLUTION.search(gold):
        return None
    text = gold.strip()[:_READ]
    if _CODE.search(text):
        return "code"
    if _LATEX.search(text):
        return None
    if len(items := _SEPARATOR.split(text.removesuffix("."))) > 1 and all(map(_PHRASE.fullmatch, items)):
        return "a sequence of words"
    return next((doubt for doubt, pattern in _DOUBTS.items() if pattern.search(text)), None)


def is_surely_code(gold: str) -> bool:
    """Math is sometimes written with `==`, so that alone does not show it."""
    return not _LATEX.search(gold) and _CODE.search(gold.strip().replace("==", "=")) is not None


def asks_for_order(question: str | None) -> bool:
    """Whether the question tells the model to put things in order."""
    return question is not None and _ASKS_FOR_ORDER.search(question[-4 * _READ :]) is not None


def is_sequence(gold: object) -> bool:
    """Whether the gold is items with commas between them, or a list of numbers that are not all one."""
    if isinstance(gold, list):
        return all(NUMBER.fullmatch(str(item)) for item in gold) and len({Decimal(str(item)) for item in gold}) > 1
    return isinstance(gold, str) and "," in gold and not _GROUPED.fullmatch(gold) and not _WORKED_SOLUTION.search(gold)


def _doubt_about_alternatives(golds: Sequence[object], question: str | None) -> str | None:
    if len(golds) > 1 and asks_for_order(question) and not any(map(is_sequence, golds)):
        return "a sorted list, where math would accept any one of its items"
    if len(golds) > 1 and all(isinstance(gold, str) and _PHRASE.fullmatch(gold) for gold in golds):
        return "a sequence of words"
    return next(filter(None, map(doubt_about, golds)), None)
