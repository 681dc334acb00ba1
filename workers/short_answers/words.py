"""Compare an answer in words with a gold."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_LATEX = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:rm|bf|it)|mbox)(?= ?\{)|\\[,;! ]")
_SILENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+|['’‘ʼ`]|(?<=[^\W\d])\.(?!\d)|(?<=\d),(?=\d{3}(?!\d))")
"""Accents, apostrophes, the dots of abbreviations, and the commas that group digits."""
_ARTICLE = re.compile(r"(?<![\w-])(?:an?|the)\s+(?=\S)")
_LETTER_A = re.compile(r"(?<=\w )A (?=\w)|\bA (?=(?i:major|minor|flat|sharp|positive|negative)(?! (?!m..or)\w))")
"""It is no article inside a name, as in "Vitamin A deficiency", or in a musical key or a blood type."""
_WORD_A = re.compile(r"\ba\b", re.IGNORECASE)
_TOKEN = re.compile(
    r"(?:(?<!\w)-)?(?:\d+(?:\.\d+)*|(?<![\w.])\.\d+)|(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0e4e\u3099\u309a])+[+#]*"
    r"(?:(?<!\w\w\w)-(?![\w-]))?|[<>≤≥≠](?=[= ]{0,2}[-$]?\d)|(?<=\d)[+*×÷^](?=\d)|(?<=\d )[+*×÷^](?= \d)"
)
"""A number, a word with the signs of "C++" or "O-", or a relation or an operator before a number."""
_UNIT_SIGN = re.compile(r"[%‰°£¥₹₩₽€¢]|\$(?![^$]*\$)(?=\s?\d)")
_PERCENT_IN_WORDS = re.compile(r"(?<=\d) ?per ?cent\b", re.IGNORECASE)
_SPACE_IN_WORDS = re.compile(r"(?<!\d) | (?![-.\d])")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "−": "-"})
_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_AROUND_NUMBER = re.compile(r"[\\${}*]|,(?=\d{3}(?!\d))")
_NUMBER = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)(?: ?[/:] ?(0*[1-9]\d*\.?\d*|0?\.0*[1-9]\d*))? ?(%)?\.?"
)
_DIGITS_AND_MARKS = re.compile(r"\d[-/.\d]*")
_ZERO_PADDED = re.compile(r"0\d")
_INITIAL_OR_TITLE = re.compile(r"\b(?:[A-Z]|St|Mt|Mr|Mrs|Ms|Dr)$")
_REST_OF_NAME = re.compile(r"(?:\. ?[A-Z]\b)*\.(?: [A-Z][\w'’-]*)+\**(?=$|\.(?! [Oo]r ))")
_LONGEST_NUMBER = 60
_CLOSE_ENOUGH = 1e-3


def with_rest_of_name(sentence: str, following: str) -> str:
    """A sentence that was ended at the dot of "St. Louis" or "John F. Kennedy", with the capitalised words after it."""
    rest = _INITIAL_OR_TITLE.search(sentence[-4:]) and _REST_OF_NAME.match(following)
    return sentence + rest[0] if rest else sentence


def tokens(text: str) -> list[str]:
    """Its words and numbers. A text that has neither, such as "?", is one token."""
    plain = unicodedata.normalize("NFKD", _LATEX.sub(" ", text)).casefold().translate(_LETTERS)
    return _TOKEN.findall(_ARTICLE.sub("", _SILENT.sub("", plain))) or text.split()


def normalized(text: str) -> str:
    """Spaces count only between numbers, so "Jean-Paul" is "Jean Paul", and "1/2" is not "12"."""
    return _SPACE_IN_WORDS.sub("", " ".join(tokens(text)))


def is_among(answer: str, golds: Sequence[str]) -> bool:
    answer, *golds = (_PERCENT_IN_WORDS.sub("%", text) for text in (answer, *golds))
    said = normalized(answer)
    same = (gold for gold in golds if said == _normalized_gold(gold))
    return any(not _units_clash(answer, gold) and not _lacks_letter_a(answer, gold) for gold in same)


_normalized_gold = lru_cache(maxsize=1024)(normalized)


def _units_clash(answer: str, gold: str) -> bool:
    """Either may leave out a currency or a percent sign, but "$5" is not "5%"."""
    given, wanted = set(_UNIT_SIGN.findall(answer)), set(_UNIT_SIGN.findall(gold))
    return bool(given and wanted and given.isdisjoint(wanted))


def _lacks_letter_a(answer: str, gold: str) -> bool:
    return bool(_LETTER_A.search(gold)) and not _WORD_A.search(answer)


def is_date_or_serial(gold: str) -> bool:
    """Whether it is made of digits, and yet is no number."""
    return bool(_DIGITS_AND_MARKS.fullmatch(gold)) and (number_in(gold) is None or bool(_ZERO_PADDED.match(gold)))


def f1(answer: str, gold: str) -> float:
    given, wanted = Counter(tokens(answer)), Counter(tokens(gold))
    return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)


def same_parts(answer: str, gold: str) -> bool:
    given, wanted = answer.split("|"), gold.split("|")
    if len(given) != len(wanted):
        return False
    for part in wanted:
        if (its := next((one for one in given if _same_part(one, part)), None)) is None:
            return False
        given.remove(its)
    return True


def number_in(text: str, *, percent: float = 1.0) -> float | None:
    """The value of a text that is one number or one quotient. `percent` is what a percent sign multiplies it by."""
    text = _AROUND_NUMBER.sub("", _FRACTION.sub(r"\1/\2", _LATEX.sub("", text))).replace("−", "-").strip()
    if not (number := len(text) <= _LONGEST_NUMBER and _NUMBER.fullmatch(text)):
        return None
    return float(number[1]) / float(number[2] or 1) * (percent if number[3] else 1)


def _same_part(answer: str, gold: str) -> bool:
    """The gold's form says how to read a percentage: as a share if the gold is a bare number of at most 1."""
    if (wanted := number_in(gold)) is not None:
        given = number_in(answer, percent=0.01 if abs(wanted) <= 1 and "%" not in gold else 1.0)
        if given is not None:
            is_close = abs(given - wanted) < _CLOSE_ENOUGH and abs(given - wanted) <= abs(wanted) / 10
            return is_close and not _units_clash(answer, gold)
    return is_among(answer, [gold])
