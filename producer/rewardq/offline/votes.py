"""Tell which of a prompt's answers are the same, for maj@k and for the report's search for wrong golds.

The judge gives the value of an answer that needs parsing. Plain numbers are also read here, since older logs and other
kinds of check give only their text.
"""

from __future__ import annotations

import re
from fractions import Fraction

from rewardq.results import Flag, Result, Verdict

_NOT_ONE_ANSWER = frozenset({Flag.HEDGED.value, Flag.COPIED_QUESTION.value})
_LONGEST_NUMBER = 200
_STYLE = re.compile(r"\s|\\?\$|\\left|\\right|\\[,!; ]|(?<=\\)[dt](?=frac)|\{(?=,\})|(?<=\{,)\}")
_INTEGER = re.compile(r"-?[1-9][0-9]*")
_DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+"
_NUMBER = re.compile(rf"([-+]?)(?:({_DECIMAL})(?:/(\d+))?|\\frac(\d|\{{-?\d+\}})(\d|\{{\d+\}}))", re.ASCII)


def vote_of(result: Result) -> str | None:
    """What the result shares with those that gave the same answer, or None if it gave no single final answer.

    Right answers are the same if they match the same gold. They are never the same as one that is not right.
    """
    if result.reward is None or not (result.found_in and result.answer) or not _NOT_ONE_ANSWER.isdisjoint(result.flags):
        return None
    if result.verdict is Verdict.CORRECT:
        return f" right {result.value}"  # no other vote has a space
    if result.value is None and _INTEGER.fullmatch(result.answer):
        return result.answer
    text = _STYLE.sub("", result.value or result.answer.casefold().removesuffix("."))
    return _number(text) or text


def _number(text: str) -> str | None:
    if len(text) > _LONGEST_NUMBER or not (found := _NUMBER.fullmatch(text)):
        return None
    above, below = (found[2] or found[4]).replace(",", ""), found[3] or found[5] or "1"
    divisor = int(below.strip("{}"))
    return str(Fraction(above.strip("{}")) / (-divisor if found[1] == "-" else divisor)) if divisor else None
