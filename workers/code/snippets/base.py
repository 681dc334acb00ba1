"""What the judge of runs needs of a snippet, in any language."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Protocol

from workers.code.program import Program


class Snippet(Program, Protocol):
    """A program that is run once. Unless the run is `buffered`, a kill loses nothing that it has printed."""

    files: Mapping[str, str]
    """What it needs in its working folder, beside the run's own files."""


def unused_name(name: str, files: Iterable[str]) -> str:
    """`name`, with as many underscores before it as keep it apart from these files and their folders."""
    taken = {PurePosixPath(file).parts[0] for file in files}
    while name in taken:
        name = f"_{name}"
    return name
