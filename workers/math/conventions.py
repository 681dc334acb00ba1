"""Pick one reading of a notation that has two. The question decides, and where it is silent, the gold's form."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import lru_cache
from math import gcd
from typing import Literal

from rewardq.turns.run_on import last_question
from workers.answers.languages import has_foreign_percent
from workers.answers.normalize import EMOJI
from workers.answers.vocabulary import SCALES, WORD, is_english, scale_of
from workers.math.tree import BINDERS, PI, Node, walk

_QUESTION_READ = 8000
_EXCLAMATION = re.compile(rf"[!！](?:(?<![A-Za-z)!！].)|(?<=\\\).)|(?<=[a-z]{{2}}.))(?:[!！ ]|{EMOJI.pattern}){{0,9}}$")
_ASKS_FOR_PERCENT = re.compile(r"(?<!\d )(?<!\d-)\bper ?cent|(?<![\d\\$}] )(?<![\d\\$}])\\?%|百分之几|百分比|百分数")
_ALLOWS_PERCENT = re.compile(
    r"%|％|per ?cent|\b(?:rate|probab|chance|share|proportion|yield|efficien|concentrat|margin|discount|error)|率|百分"
)
_OF_TIME = re.compile(r"\b(?:time|when|clock|hours?|minutes?)\b|\d ?[ap]\.?m\b|几点|时间")
_OF_A_RATIO = re.compile(r"\b(?:ratio|odds|proportion|scale)|比")
_COUNTS = re.compile(r"\d|how many")
_LOG_BASE = re.compile(
    r"(?P<natural>natural log|\\?log\W{0,9}(?:is|means|denotes) (?:the )?natural|base[ -]\W{0,2}e\b|自然对数)"
    r"|(?P<common>(?:common|decimal) log|常用对数)"
    r"|base[ -]\W{0,2}(?P<before>\d{1,4})\W{0,3} log|log(?:arithm)?s?\b[^.\d]{0,40}base[ -]\W{0,2}(?P<after>\d{1,4})"
)
_ASKED_SCALE = re.compile(rf"(?<![\w-])(?:in|how many|en|em|в) ({WORD})")
_MAY_NAME_A_SCALE = re.compile(r" (?:[MmBb]il|[Tt]ril|[Tt]housand|Tausend|lakh|crore|мил|тыс)")
_SENTENCES = re.compile(r"(?<=[.?!])\s+")
_ASKS = re.compile(r"\?|\b(?:what|how|find|give|express|answer|calculate|compute|determine|state|report)\b")
_SMALLEST_ASKED_SCALE = 1000
_FINEST_WHOLE_ANGLE = 1000


def ends_with_exclamation(sentence: str) -> bool:
    return ("!" in sentence or "！" in sentence) and bool(_EXCLAMATION.search(sentence.rstrip(" .*")[-40:]))


def without_exclamation(value: str, gold: str) -> str:
    """The "!" of "It is 18!" is punctuation, unless the gold is written as a factorial."""
    return value if "!" in gold.replace("\\!", "") else _EXCLAMATION.sub("", value)


def drops_percent_sign(question: str | None, size: Fraction, *, gold_has_it: bool) -> bool:
    """Whether a value of this size, on the side without the sign, counts percent and is not the share itself."""
    asked = _percent_in(question) if question else "possible"
    if asked == "possible" or (asked == "absent" and gold_has_it):
        return size >= 1
    return asked == "asked"


def is_a_time(question: str | None, clock: Node) -> bool:
    """Whether a gold such as 10:30 is a time. A gold that is a ratio has its lowest terms and no leading zero."""
    asked, (hour, minute) = _asked(question or ""), divmod(int(clock.value), 60)
    return not _OF_A_RATIO.search(asked) and bool(_OF_TIME.search(asked) or minute < 10 or gcd(hour, minute) > 1)


def is_in_radians(angle: Node) -> bool:
    """Whether an angle without a degree sign is written as radians are: with pi, a function or many decimals."""
    is_precise = angle.op == "number" and angle.step and angle.step * _FINEST_WHOLE_ANGLE <= 1 and abs(angle.value) < 7
    return bool(is_precise) or any(part == PI or (part.op == "call" and part.name[0] == "a") for part in walk(angle))


def log_base(question: str | None, parts: list[Node]) -> int | None:
    """The base of a bare `\\log` among these parts of a gold and an answer. None stands for e."""
    if question and (said := _LOG_BASE.search(_asked(question))):
        return None if said["natural"] else int(said["before"] or said["after"] or 10)
    is_analysis = any(part.op in BINDERS or (part.op != "symbol" and part.name in ("ln", "exp", "e")) for part in parts)
    return None if is_analysis else 10


@lru_cache(maxsize=256)
def asked_scale(question: str) -> int | None:
    """A million, for a question that asks for its answer "in millions"."""
    if not _MAY_NAME_A_SCALE.search(question, max(len(question) - _QUESTION_READ, 0)):
        return None
    asked = _asked(question)
    for sentence in reversed(_SENTENCES.split(asked) if _ASKED_SCALE.search(asked) else ()):
        for word in _ASKED_SCALE.findall(sentence) if _ASKS.search(sentence) else ():
            scale = SCALES.get(word.removesuffix("s")) or (None if is_english(sentence) else scale_of(word))
            if scale and scale >= _SMALLEST_ASKED_SCALE:
                return scale
    return None


@lru_cache(maxsize=256)
def _percent_in(question: str) -> Literal["asked", "possible", "absent"]:
    asked = _asked(question)
    if _ASKS_FOR_PERCENT.search(asked):
        return "asked"
    # A question with no number has its data elsewhere, as in a picture.
    is_possible = _ALLOWS_PERCENT.search(asked) or not _COUNTS.search(asked)
    return "possible" if is_possible or (not is_english(asked) and has_foreign_percent(asked)) else "absent"


def _asked(question: str) -> str:
    return last_question(question[-_QUESTION_READ:])[1].lower()
