"""Rules for the tasks that have one right answer: a text, numbers, data or a length of time."""

from __future__ import annotations

import json
import re
from fractions import Fraction
from typing import Any

from workers.puzzles.confined.entries import Entry, Scorer

NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"

_NUMBER = re.compile(NUMBER)
_VARIABLE = re.compile(r"^[a-zA-Z] ?=")
_FRACTION = re.compile(r"(\d+) */ *(\d+)|\\[dt]?frac *\{ *(\d+) *\} *\{ *(\d+) *\}")
_DURATION = re.compile(r"(?:(\d+)(?: days?,?|$))? ?(?:(\d+):(\d+)(?::(\d+(?:\.\d+)?))?)?")
_FILLERS = {"is", "a", "an", "and"}
_ROUNDING_ERROR = Fraction(1, 10**9)


def number(text: str) -> Fraction:
    if not _NUMBER.fullmatch(text := text.strip()):
        raise ValueError(f"{text!r:.60} is not a number")
    return Fraction(text.replace(",", ""))


def rows(text: str) -> list[list[str]]:
    return [cells for line in text.splitlines() if (cells := line.split())]


def same_text(entry: Entry) -> Scorer:
    """The same words on the same lines. A single word may be in any case."""
    gold = entry.gold
    if gold.isalnum():
        return lambda answer: answer.lower() == gold.lower()
    wanted = rows(gold)
    return lambda answer: rows(answer) == wanted


def same_text_or_nothing(entry: Entry) -> Scorer:
    """For a task whose right answer may be empty."""
    return same_text(entry) if entry.answer != "" else _is_nothing


def same_value(entry: Entry) -> Scorer:
    """The same number if the gold is one, and otherwise the same text."""
    if not _NUMBER.fullmatch(entry.gold):
        return same_text(entry)
    wanted = number(entry.gold)
    return lambda answer: number(_VARIABLE.sub("", answer)) == wanted


def same_quantity(entry: Entry) -> Scorer:
    wanted = number(entry.gold)
    return lambda answer: number(answer.lstrip("$€£").removesuffix("%")) == wanted


def same_integer(entry: Entry) -> Scorer:
    """In any base that a prefix such as `0x` names."""
    wanted = int(entry.gold, 0)
    return lambda answer: int(answer, 0) == wanted


def same_letters(entry: Entry) -> Scorer:
    """In any case, and with any spaces between them."""
    wanted = entry.gold.replace(" ", "").lower()
    return lambda answer: answer.replace(" ", "").lower() == wanted


def same_words(entry: Entry) -> Scorer:
    """A list with commas."""
    wanted = [word.strip() for word in entry.gold.split(",")]
    return lambda answer: [word.strip() for word in answer.split(",")] == wanted


def same_data(entry: Entry) -> Scorer:
    wanted = _typed(json.loads(entry.gold))
    return lambda answer: _typed(json.loads(answer)) == wanted


def same_list_of_numbers(entry: Entry) -> Scorer:
    """Each may be in quotes."""

    def read(text: str) -> list[Fraction]:
        items = json.loads(text.replace("'", '"'), parse_float=str, parse_int=str)
        if not isinstance(items, list):
            raise ValueError(f"{text!r:.60} is not a list")
        return list(map(number, items))

    wanted = read(entry.gold)
    return lambda answer: read(answer) == wanted


def same_duration(entry: Entry) -> Scorer:
    def seconds(text: str) -> Fraction:
        if not (text and (found := _DURATION.fullmatch(text))):
            raise ValueError(f"{text!r:.60} is not a length of time")
        days, hours, minutes, rest = (Fraction(part or 0) for part in found.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + rest

    wanted = seconds(entry.gold)
    return lambda answer: seconds(answer) == wanted


def same_roles(entry: Entry) -> Scorer:
    """Each inhabitant once, with their role, in any order."""

    def pairs(text: str) -> list[tuple[str, str]]:
        words = [word for word in re.split(r"[\s.,;:()]+", text.lower()) if word and word not in _FILLERS]
        return sorted(zip(words[::2], words[1::2], strict=True))

    wanted = pairs(entry.gold)
    return lambda answer: pairs(answer) == wanted


def same_fraction(entry: Entry) -> Scorer:
    """The same numerator and denominator, so it must be in its lowest terms."""

    def terms(text: str) -> list[int]:
        if not (found := _FRACTION.fullmatch(text.strip("$ "))):
            raise ValueError(f"{text!r:.60} is not a fraction")
        return [int(term) for term in found.groups() if term]

    wanted = terms(entry.gold)
    return lambda answer: terms(answer) == wanted


def probability(entry: Entry) -> Scorer:
    """Within 0.0001, and closer than that to a probability which is almost 0 or 1."""
    wanted = number(entry.gold)
    tolerance = min(Fraction(1, 10_000), wanted / 20, (1 - wanted) / 20) or _ROUNDING_ERROR

    def score(answer: str) -> float:
        numerator, _, denominator = answer.partition("/")
        return abs(number(numerator) / number(denominator or "1") - wanted) < tolerance

    return score


def decimal(entry: Entry) -> Scorer:
    """Right to as many places as the terms have."""
    places = entry.metadata().get("decimal_places", 3)
    wanted = [number(entry.gold)]
    return lambda answer: _rounds_to([number(answer)], wanted, int(places))


def chosen_number(entry: Entry) -> Scorer:
    """The candidates have three decimal places, but are printed with the errors of floats."""
    wanted = [number(entry.gold)]
    return lambda answer: _rounds_to([number(answer)], wanted, 3)


def roots(entry: Entry) -> Scorer:
    """All of them, in any order, to four places."""
    if entry.answer == "":
        return _is_nothing
    wanted = sorted(map(number, entry.gold.split(",")))
    return lambda answer: _rounds_to(sorted(map(number, answer.split(","))), wanted, 4)


def measure(entry: Entry) -> Scorer:
    """An angle to two places, or a radius or a point to three. A tie may be rounded either way."""

    def read(text: str) -> list[Fraction]:
        return [number(part) for part in text.removeprefix("(").removesuffix(")").removesuffix("°").split(",")]

    metadata, gold, places = entry.metadata(), read(entry.gold), 2 if entry.gold.endswith("°") else 3
    keys = ("angle_ABC_degrees", "incircle_radius_approx", "orthocenter_approx")
    exact = next((metadata[key] for key in keys if key in metadata), gold)
    exact = list(map(Fraction, exact if isinstance(exact, list) else [exact]))
    return lambda answer: any(_rounds_to(read(answer), wanted, places) for wanted in (gold, exact))


def pooled_matrix(entry: Entry) -> Scorer:
    """Each element to two places. A tie may be rounded either way."""
    gold = [list(map(number, row)) for row in rows(entry.gold)]
    exact = [list(map(Fraction, row)) for row in entry.metadata().get("solution", gold)]

    def score(answer: str) -> float:
        given = [list(map(number, row)) for row in rows(answer)]
        return any(
            all(_rounds_to(row, other, 2) for row, other in zip(given, wanted, strict=True)) for wanted in (gold, exact)
        )

    return score


def unscrambled_words(entry: Entry) -> Scorer:
    """The share of the scrambled words that are restored. A word that the question left alone must stay so."""
    wanted = entry.gold.lower().split()
    scrambled = [word.lower() for word in entry.metadata().get("scrambled_words", wanted)]

    def score(answer: str) -> float:
        places = list(zip(answer.lower().split(), wanted, scrambled, strict=True))
        if not all(word == right or word.isalnum() for word, right, _ in places):
            return 0
        gained = sum((word == right) - (given == right) for word, right, given in places)
        missed = sum(word != right for word, right, _ in places)
        return max(gained, 0) / (max(gained, 0) + missed) if missed else 1

    return score


def _rounds_to(given: list[Fraction], wanted: list[Fraction], places: int) -> bool:
    tolerance = Fraction(1, 2 * 10**places) + _ROUNDING_ERROR
    return len(given) == len(wanted) and all(abs(a - b) <= tolerance for a, b in zip(given, wanted, strict=True))


def _is_nothing(answer: str) -> bool:
    return answer in ("", '""', "''")


def _typed(value: Any) -> Any:
    """A form of JSON data in which 1 equals 1.0 but not true, and NaN equals itself."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    return (str(value),) if isinstance(value, bool) or value != value else value
