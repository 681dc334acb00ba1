"""What a box can run, and what it may do there."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from workers.sandbox.memory_file import MemoryFile


class Profile(Struct, frozen=True, kw_only=True):
    """A kind of runner. Each profile in use costs a warm process, so define few, as constants."""

    preload: tuple[str, ...] = ()
    """Modules that the runner imports before it forks. Those that are not installed are passed over."""
    ship: tuple[str, ...] = ()
    """Modules of ours, each after those it imports. They are sent to the runner, which cannot read the project.

    The runner calls the `prepare_runner` of each that has one, before it forks.
    """
    readable: tuple[str, ...] = ()
    """Files and folders that may be read and executed, beyond Python and the system's libraries."""
    import_path: tuple[str, ...] = ()
    """More folders from which the runner imports. What it imports from them must be `readable`."""
    environment: tuple[tuple[str, str], ...] = ()
    """More variables for the runner."""
    spawn: bool = False
    """Whether processes may be started. For trusted tools, such as a compiler; limits then cover the whole tree."""
    shares_scratch: bool = False
    """Whether its boxes use the one scratch folder that all such boxes of this process share."""


class Function(Struct, frozen=True):
    """Call `name(*args)` from a module that the profile ships. It returns the exit status."""

    module: str
    name: str
    args: tuple[Any, ...] = ()
    """Small and plain values. They pass through the runner, so programs and tests go in `files` instead."""
    files: tuple[MemoryFile, ...] = ()
    """Open as descriptors 3, 4 and so on, ahead of any others."""


class Binary(Struct, frozen=True):
    """Execute a native program. Make `image` executable, and seal it if it is run more than once."""

    image: MemoryFile
    argv: tuple[str, ...] = ("main",)


class Tool(Struct, frozen=True):
    """Execute the file at `argv[0]`, an absolute path under the profile's `readable`."""

    argv: tuple[str, ...]
    environment: tuple[tuple[str, str], ...] = ()


Command = Function | Binary | Tool
