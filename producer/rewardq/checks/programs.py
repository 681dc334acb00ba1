"""Checks that run the completion's program against tests."""

from __future__ import annotations

from typing import Any, Literal

from rewardq.checks.base import Check, require_seconds


class CodeCheck(Check, frozen=True, kw_only=True):
    """What every check of a program has."""

    memory_limit_mb: int = 1024
    total_time_limit: float = 60.0
    """CPU seconds for all tests together, sleep counted. Past it the remaining tests end as `time_limit`."""
    scoring: Literal["all", "fraction"] = "all"
    """`all` stops at the first failure; `fraction` runs every test and rewards the share passed."""
    keep_output: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_seconds("total_time_limit", self.total_time_limit)


class Asserts(CodeCheck, frozen=True, kw_only=True, tag="asserts"):
    """Each of `tests`, a Python snippet, must run without raising."""

    tests: list[str]
    setup: str = ""
    """Runs after the solution loads and before the tests."""


class Call(CodeCheck, frozen=True, kw_only=True, tag="call"):
    """`fn_name(*inputs[i])` must return `outputs[i]`."""

    fn_name: str
    inputs: list[list[Any]]
    outputs: list[Any]
    float_tolerance: float | None = None


class Stdio(CodeCheck, frozen=True, kw_only=True, tag="stdio"):
    """Given `inputs[i]` on standard input, the program must print `outputs[i]`."""

    inputs: list[str]
    outputs: list[str]
    language: Literal["python", "cpp", "c"] = "python"
    compare: str = "tokens"
    float_tolerance: float | None = None
