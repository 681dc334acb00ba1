"""The programs that come with a problem and grade a solution: its checker and its manager."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from rewardq.checks.languages import LANGUAGES
from rewardq.checks.validation import require_files, require_one_of, require_seconds, require_whole
from rewardq.errors import InvalidInput

_MOST_PROCESSES = 16
_LONGEST_ARGUMENTS = 4096


class ProblemProgram(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The fields that a checker and a manager share."""

    source: str
    language: str = "cpp"
    headers: dict[str, str] = {}
    """The files that a C or C++ source includes, such as `testlib.h`, by name."""
    time_limit: float = 10.0
    """CPU seconds for each test."""

    def __post_init__(self) -> None:
        require_seconds("time_limit", self.time_limit)
        require_files("headers", self.headers)
        require_one_of("language", self.language, LANGUAGES)
        if self.headers and not (language := LANGUAGES[self.language]).has_headers:
            raise InvalidInput(f"`headers` are for C and C++, not {language.title}")


class Checker(ProblemProgram, frozen=True, kw_only=True):
    """A program that grades an output, in place of a comparison with the expected one."""

    protocol: Literal["cms", "testlib", "open-r1"]
    """There is no default: the source does not show it, and the wrong one would grade the expected output."""


class Manager(ProblemProgram, frozen=True, kw_only=True):
    """A program that reads the test, talks to the solution over a pair of FIFOs, and prints the score."""

    solution_io: Literal["stdio", "fifo"] = "stdio"
    """Whether the solution has the FIFOs as its standard streams, or gets their paths as arguments."""
    processes: int = 1
    """How many copies of the solution run, each with FIFOs of its own."""
    arguments: tuple[str, ...] = ()
    """Given to the manager after the paths."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("processes", self.processes, range(1, _MOST_PROCESSES + 1))
        joined = " ".join(map(str, self.arguments))
        if len(joined) > _LONGEST_ARGUMENTS or not joined.isprintable():
            raise InvalidInput(f"`arguments` must be printable text of at most {_LONGEST_ARGUMENTS:,} characters")
