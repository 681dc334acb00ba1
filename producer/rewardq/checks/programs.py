"""Checks that run the completion's program against tests."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any, Literal

from rewardq.checks.base import Check, require_seconds
from rewardq.checks.judges import Checker, Language, require_file_names
from rewardq.errors import InvalidInput

_MOST_MEMORY_MB = 1 << 20


class CodeCheck(Check, frozen=True, kw_only=True):
    """What every check of a program has."""

    memory_limit_mb: int = 1024
    total_time_limit: float = 60.0
    """CPU seconds for all tests together, sleep counted. Past it the remaining tests end as `time_limit`."""
    scoring: Literal["all", "fraction"] = "all"
    """`all` stops at the first failure; `fraction` runs every test and rewards the share passed."""
    keep_output: bool = False
    preload: Literal["none", "apps", "livecodebench"] = "none"
    """The names that a Python program may use without importing them, as under that dataset's own judge."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_seconds("total_time_limit", self.total_time_limit)
        memory = self.memory_limit_mb
        if isinstance(memory, bool) or not isinstance(memory, Integral) or not 0 < memory <= _MOST_MEMORY_MB:
            raise InvalidInput(
                f"`memory_limit_mb` must be a whole number from 1 to {_MOST_MEMORY_MB:,}, not {memory!r}"
            )


class Asserts(CodeCheck, frozen=True, kw_only=True, tag="asserts"):
    """Each of `tests`, a Python snippet, must run without raising."""

    tests: list[str]
    setup: str = ""
    """Runs after the solution loads and before each test."""
    prompt: str = ""
    """The start of the program, which a completion continues or repeats. Tests get its helpers from here."""
    entry_points: tuple[str, ...] = ()
    """What the task asks for. These names always come from the solution, even if they are also builtins."""
    framework: Literal["plain", "pytest"] = "plain"
    """With `pytest`, each of `tests` is a test module, and the program is the module `solution`."""
    fences: Literal["last", "all"] = "last"
    """`all` joins every Python block of the answer into one program."""


class Call(CodeCheck, frozen=True, kw_only=True, tag="call"):
    """`fn_name(*inputs[i])` must return `outputs[i]`. It is a function, or a method of `Solution`."""

    fn_name: str
    inputs: list[list[Any]]
    outputs: list[Any]
    float_tolerance: float | None = None
    """Absolute or relative, at any depth. Two integers must always be equal."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_tolerance(self.float_tolerance)


class Stdio(CodeCheck, frozen=True, kw_only=True, tag="stdio"):
    """Given `inputs[i]` on standard input, the program must print `outputs[i]`."""

    inputs: list[str]
    outputs: list[str]
    language: Language = "python"
    compare: Literal["tokens", "tokens_yes_no", "lines", "line_tokens", "exact"] = "tokens"
    float_tolerance: float | None = None
    """Absolute or relative. With 0, numbers are compared by value. Two integers must always be equal."""
    checker: Checker | None = None
    """Grades each output, in place of `compare`."""
    input_file: str | None = None
    """The file that holds the input. Standard input is then empty."""
    output_file: str | None = None
    """The file that the program must write. Standard output is then dropped."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_tolerance(self.float_tolerance)
        for field, name in (("input_file", self.input_file), ("output_file", self.output_file)):
            require_file_names(field, [] if name is None else [name])


def _require_tolerance(value: object) -> None:
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf
    ):
        raise InvalidInput(f"`float_tolerance` must be a number, 0 or more, not {value!r}")
