"""How each family of checkers takes its files and gives its verdict."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from rewardq.shortening import clipped

INPUT, EXPECTED, OUTPUT = "input.txt", "correct_output.txt", "solution_output.txt"
CRASHED = 3
"""The exit status of a Python checker that raises. The usual 1 would be testlib's "wrong answer"."""

_NUMBER = rb"[-+]?(?:\d{1,40}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][-+]?\d{1,4})?(?!\S)"
_FIRST_LINE = re.compile(rb"\s*(%s)[ \t\r]*(?:\n|\Z)" % _NUMBER)
_WHOLE = re.compile(rb"\s*(%s)\s*\Z" % _NUMBER)
_POINTS = re.compile(rb"^points (%s)" % _NUMBER, re.MULTILINE)
_EMPTY_LINES = re.compile(rb"^[\r\n]+", re.MULTILINE)
# A wrong answer, a wrong format, text after the answer, and an output that ends too soon.
_TESTLIB_REJECTS = (1, 2, 4, 8)
_TESTLIB_POINTS = 7


class Protocol(NamedTuple):
    paths: tuple[str, str, str]
    score: Callable[[int, bytes, bytes], float | None]
    """From the exit status, standard output and standard error. None if they hold no verdict."""
    prepare: Callable[[bytes], bytes] = bytes
    """What is done to both outputs first."""


def cms_score(status: int, stdout: bytes, stderr: bytes) -> float | None:
    # The IOI's testlib reports its own failure as a score of 0.
    return None if status or stderr.startswith(b"Judge Failure") else _share(_FIRST_LINE.match(stdout))


def message(stderr: bytes) -> str:
    """The start of what a checker or manager had to say, on one line."""
    lines = stderr[:2000].decode(errors="replace").strip().removeprefix("translate:").splitlines()
    return clipped(": ".join(filter(None, map(str.strip, lines[:2]))), 300)


def _testlib_score(status: int, stdout: bytes, stderr: bytes) -> float | None:
    if status == _TESTLIB_POINTS:
        return _share(_POINTS.search(stderr))
    return 1.0 if status == 0 else 0.0 if status in _TESTLIB_REJECTS else None


def _open_r1_score(status: int, stdout: bytes, stderr: bytes) -> float | None:
    number = None if status else _WHOLE.match(stdout)
    return float(float(number[1]) in (1, 100)) if number else None


def _share(number: re.Match[bytes] | None) -> float | None:
    return abs(float(number[1])) if number and 0 <= float(number[1]) <= 1 else None


PROTOCOLS = {
    "cms": Protocol((INPUT, EXPECTED, OUTPUT), cms_score),
    "testlib": Protocol((INPUT, OUTPUT, EXPECTED), _testlib_score),
    "open-r1": Protocol((INPUT, EXPECTED, OUTPUT), _open_r1_score, lambda text: _EMPTY_LINES.sub(b"", text)),
}
