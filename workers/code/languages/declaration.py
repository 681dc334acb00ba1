"""What it takes to add a compiled language."""

from __future__ import annotations

from msgspec import Struct


class Compiled(Struct, frozen=True, kw_only=True):
    """A language whose compiler takes GCC's options and makes a native program."""

    title: str
    tags: tuple[str, ...]
    """Of the code fences that hold it."""
    suffix: str
    compiler: str
    """Looked for on PATH."""
    package: str
    """What to install for it."""
    flags: tuple[str, ...]
    libraries: tuple[str, ...] = ()
    precompiled: str | None = None
    """A slow header that most programs start with."""
    self_test: str
    """A program that is quick to compile, uses the language's runtime library, and prints the sum of two numbers."""
