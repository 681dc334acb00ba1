"""The programs that come with a problem and judge a solution: its checker and its manager."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from numbers import Integral
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from rewardq.checks.base import require_seconds
from rewardq.errors import InvalidInput

Language = Literal["python", "cpp", "c"]

# A leading `-` or `@` would be an option to a compiler, and the judge's own files start with a dot.
_FILE_NAME = re.compile(r"\w[\w.+-]*(?:/\w[\w.+-]*)*", re.ASCII)
_LONGEST_FILE_NAME = 200
_MOST_FILES = 256
_MOST_PROCESSES = 16
_LONGEST_ARGUMENTS = 4096


class Judge(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a checker and a manager both have."""

    source: str
    language: Language = "cpp"
    headers: dict[str, str] = {}
    """The files that a C or C++ source includes, such as `testlib.h`, by name."""
    time_limit: float = 10.0
    """CPU seconds for each test."""

    def __post_init__(self) -> None:
        require_seconds("time_limit", self.time_limit)
        require_files("headers", self.headers)
        if self.headers and self.language == "python":
            raise InvalidInput("`headers` are for C and C++, not Python")


class Checker(Judge, frozen=True, kw_only=True):
    """A program that grades an output, in place of a comparison with the expected one."""

    protocol: Literal["cms", "testlib", "open-r1"]
    """There is no default: the source does not show it, and the wrong one would grade the expected output."""


class Manager(Judge, frozen=True, kw_only=True):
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


def require_whole(field: str, value: object, allowed: range) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) not in allowed:
        raise InvalidInput(f"`{field}` must be a whole number from {allowed[0]} to {allowed[-1]}, not {value!r:.60}")


def require_files(field: str, files: object) -> None:
    if not isinstance(files, Mapping) or len(files) > _MOST_FILES:
        raise InvalidInput(f"`{field}` must map at most {_MOST_FILES} file names to their text")
    require_file_names(field, files)


def require_file_names(field: str, names: Collection[str]) -> None:
    """That files with these names can all be made inside one folder."""
    for name in names:
        if not isinstance(name, str) or len(name) > _LONGEST_FILE_NAME or not _FILE_NAME.fullmatch(name):
            raise InvalidInput(f"`{field}` has {name!r:.60}, which is not a plain relative file name")
        for folder in PurePosixPath(name).parents:
            if str(folder) in names:
                raise InvalidInput(f"`{field}` has '{folder}' both as a file and as a folder")
            if folder.suffix in (".c", ".cpp"):
                raise InvalidInput(f"`{field}` has '{folder}', a folder named like a source file")
