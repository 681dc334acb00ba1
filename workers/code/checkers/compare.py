"""Compare a program's output with the expected text. Memory stays near the size of the two texts."""

from __future__ import annotations

import io
import math
import re
from collections import deque
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from rewardq.shortening import clipped
from workers.code.checkers.excerpts import around, common_start

_CHUNK = 1 << 16
_BLANK = re.compile(rb"\s")
_NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?")
_INTEGER = re.compile(rb"[-+]?\d+")
_LONGEST_NUMBER = 5000
_SLACK = 1 + 1e-9  # keeps an error of exactly the tolerance from failing by binary rounding
_MOST_FROM_INTEGER = 0.01
"""A relative tolerance allows no more than this round an integer, which is usually an exact answer such as a count."""
_NEAR_START = 200

_Mismatch = tuple[int, bytes | None, bytes | None]
"""The number of a line or token, from 0, and what each text has there."""


class Difference(NamedTuple):
    """Where an output first goes wrong. If that is far from the start, it has both texts around that place."""

    detail: str
    expected: str | None = None
    actual: str | None = None


def difference(expected: str, actual: bytes, rule: str = "tokens", tolerance: float | None = None) -> Difference | None:
    """None if the output is right."""
    wanted = expected.encode("utf-8", "surrogatepass")
    if wanted == actual or not (found := _first_mismatch(wanted, actual, rule, tolerance)):
        return None
    position, want, got = found
    detail = f"expected {_show(want)} but got {_show(got)} at {_RULES[rule][0]} {position + 1:,}"
    if max(len(wanted), len(actual)) <= _NEAR_START:
        return Difference(detail)
    places = _places(wanted, actual, rule, tolerance, found)
    return (
        Difference(detail, *map(around, (wanted, actual), places)) if max(places) > _NEAR_START else Difference(detail)
    )


def close(expected: float, actual: float, tolerance: float) -> bool:
    """Within `tolerance`, absolute or relative to the expected value."""
    return math.isfinite(expected) and abs(expected - actual) <= tolerance * max(1.0, abs(expected)) * _SLACK


def close_to_integer(expected: int | Decimal, actual: float | Decimal, tolerance: float) -> bool:
    """The rule for an expected value that is written as an integer, which no other whole number matches."""
    error = abs(Decimal(expected) - Decimal(actual))
    if not error.is_finite() or error == error.to_integral_value():
        return not error
    most = max(tolerance, _MOST_FROM_INTEGER) * _SLACK
    return error <= most and close(float(Decimal(expected)), float(actual), tolerance)


def _first_mismatch(wanted: bytes, actual: bytes, rule: str, tolerance: float | None) -> _Mismatch | None:
    _, split, same = _RULES[rule]
    for position, (want, got) in enumerate(zip_longest(split(wanted), split(actual))):
        if want != got and (want is None or got is None or not same(want, got, tolerance)):
            return position, want, got
    return None


def _places(wanted: bytes, actual: bytes, rule: str, tolerance: float | None, found: _Mismatch) -> list[int]:
    """The offset of a mismatch in each text. It may lie deep within one line or token."""
    (position, want, got), (unit, split, _) = found, _RULES[rule]
    pieces = want or b"", got or b""
    within = [common_start(*pieces)] * 2
    if unit == "line" and (token := _first_mismatch(*pieces, "tokens", tolerance)):
        within = _places(*pieces, "tokens", tolerance, token)
    starts = [
        _token_start(text, position)
        if unit == "token"
        else _line_start(text, position, is_trimmed=split is _trimmed_lines)
        for text in (wanted, actual)
    ]
    return [start + offset for start, offset in zip(starts, within, strict=True)]


def _token_start(text: bytes, position: int) -> int:
    passed = 0
    for chunk in _chunks(text):
        if position < len(tokens := chunk.split(None, position)):
            return passed + len(chunk) - len(tokens[position])
        passed, position = passed + len(chunk), position - len(tokens)
    return len(text)


def _line_start(text: bytes, position: int, *, is_trimmed: bool) -> int:
    lines = io.BytesIO(text)
    lines.seek(len(text) - len(text.lstrip()) if is_trimmed else 0)
    deque(islice(lines, position), maxlen=0)
    start, line = lines.tell(), lines.readline()
    return start + (len(line) - len(line.lstrip()) if is_trimmed and not line.isspace() else 0)


def _tokens(text: bytes) -> Iterator[bytes]:
    return chain.from_iterable(map(bytes.split, _chunks(text)))


def _chunks(text: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        blank = _BLANK.search(text, start + _CHUNK)
        end = blank.end() if blank else len(text)
        yield text[start:end]
        start = end


def _trimmed_lines(text: bytes) -> Iterator[bytes]:
    return map(bytes.strip, io.BytesIO(text.strip()))


def _exact_lines(text: bytes) -> Iterator[bytes]:
    return (line.rstrip(b"\r\n") for line in io.BytesIO(text.rstrip(b"\r\n")))


def _same_token(want: bytes, got: bytes, tolerance: float | None) -> bool:
    if tolerance is None or not (_is_number(want) and _is_number(got)):
        return False
    if _INTEGER.fullmatch(want) and _INTEGER.fullmatch(got):  # by value, the bit string 0101 would equal 101
        return want.lstrip(b"+-") == got.lstrip(b"+-") == b"0"
    try:
        expected, actual = Decimal(want.decode()), Decimal(got.decode())
    except InvalidOperation:
        return False
    if not tolerance or expected == actual:
        return expected == actual
    if _INTEGER.fullmatch(want):
        return close_to_integer(expected, actual, tolerance)
    return close(float(expected), float(actual), tolerance)


def _same_token_or_verdict(want: bytes, got: bytes, tolerance: float | None) -> bool:
    return (want.lower() in (b"yes", b"no") and want.lower() == got.lower()) or _same_token(want, got, tolerance)


def _same_token_in_any_case(want: bytes, got: bytes, tolerance: float | None) -> bool:
    return want.lower() == got.lower() or _same_token(want, got, tolerance)


def _same_tokens(want: bytes, got: bytes, tolerance: float | None) -> bool:
    pairs = zip_longest(_tokens(want), _tokens(got), fillvalue=b"")
    return all(left == right or _same_token(left, right, tolerance) for left, right in pairs)


def _same_line(want: bytes, got: bytes, tolerance: float | None) -> bool:
    """Spacing matters within a line of text, such as a row of a picture, but not between numbers."""
    return tolerance is not None and any(map(_is_number, _tokens(want))) and _same_tokens(want, got, tolerance)


def _is_number(token: bytes) -> bool:
    return len(token) <= _LONGEST_NUMBER and _NUMBER.fullmatch(token) is not None


def _show(piece: bytes | None) -> str:
    return "nothing more" if piece is None else repr(clipped(piece[:1000].decode(errors="replace"), 80))


_RULES: dict[str, tuple[str, Callable[[bytes], Iterator[bytes]], Callable[[bytes, bytes, float | None], bool]]] = {
    "tokens": ("token", _tokens, _same_token),
    "tokens_yes_no": ("token", _tokens, _same_token_or_verdict),
    "tokens_any_case": ("token", _tokens, _same_token_in_any_case),
    "lines": ("line", _trimmed_lines, _same_line),
    "line_tokens": ("line", _trimmed_lines, _same_tokens),
    "exact": ("line", _exact_lines, _same_line),
}
