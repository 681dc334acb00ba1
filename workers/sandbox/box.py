"""A place to run one confined process at a time."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from workers.sandbox.commands import Command, Profile
from workers.sandbox.memory_file import MemoryFile, write_content
from workers.sandbox.outcome import Limit, Limits, Outcome
from workers.sandbox.process import Process, wait
from workers.sandbox.runner import borrow
from workers.sandbox.selection import working_mode

_STDERR_BYTES = 8 << 10
_BARE = Profile()


class Run(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    stdout: bytes
    stderr: bytes
    """All of it, or its first and last 8 KiB."""


class Box:
    """A runner and its scratch folder, which is empty at first and is each process's working folder.

    Leaving the `with` block, in any way, ends what still runs and empties the folder. Raises `NoSandbox` on a host
    that cannot confine; any method may raise `RunnerLost`.
    """

    def __init__(self, profile: Profile = _BARE) -> None:
        self._profile = profile
        self._process: Process | None = None

    def __enter__(self) -> Box:
        self._runner = borrow(working_mode(), self._profile)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        reusable = False
        try:
            # After an exception, a message may have been half sent or half read.
            if error is None:
                if self._process and self._process.outcome is None:
                    self._process.stop()
                    wait(self._process)
                self.empty()
                reusable = True
        finally:
            self._runner.release() if reusable else self._runner.close()

    @property
    def path(self) -> Path:
        """The scratch folder. It has the same path inside the sandbox."""
        return self._runner.scratch.path

    def empty(self) -> None:
        self._runner.scratch.empty()

    def put(self, name: str, content: str | bytes) -> None:
        """Make a new file in the scratch folder, with any folders in its name."""
        path = self._inside(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            write_content(fd, content)
        finally:
            os.close(fd)

    def get(self, name: str, *, limit: int) -> bytes | None:
        """The first `limit` bytes of a regular file that a process left. None if there is no such file."""
        try:
            fd = os.open(self._inside(name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return None
        try:
            status = os.fstat(fd)
            return os.pread(fd, min(limit, status.st_size), 0) if stat.S_ISREG(status.st_mode) else None
        finally:
            os.close(fd)

    def share_fifo(self, name: str, other: Box) -> None:
        """Make one FIFO that has this name in both scratch folders."""
        os.mkfifo(self._inside(name), 0o600)
        os.link(self._inside(name), other._inside(name))

    def start(self, command: Command, limits: Limits, descriptors: Sequence[int]) -> Process:
        """Start a process with copies of `descriptors` as its 0, 1, 2 and so on. It has no others."""
        if self._process and self._process.outcome is None:
            raise RuntimeError("a box runs one process at a time")
        if len(descriptors) < 3:
            raise ValueError("a process needs standard input, output and error")
        self._process = Process(self._runner, command, limits, descriptors)
        return self._process

    def run(self, command: Command, limits: Limits, *, stdin: str | bytes = b"", extra: Sequence[int] = ()) -> Run:
        """Run a process to its end, with regular files as its standard streams."""
        with MemoryFile(stdin) as source, MemoryFile() as out, MemoryFile() as errors:
            process = self.start(command, limits, (source.fileno(), out.fileno(), errors.fileno(), *extra))
            wait(process)
            outcome = process.outcome
            assert outcome is not None
            stdout = out.read()
            if len(stdout) > limits.output_bytes:  # it may have ignored SIGXFSZ
                outcome = replace(outcome, exceeded=Limit.OUTPUT)
            if errors.size <= 2 * _STDERR_BYTES:
                stderr = errors.read()
            else:
                stderr = errors.head(_STDERR_BYTES) + b"\n...\n" + errors.tail(_STDERR_BYTES)
            return Run(outcome=outcome, stdout=stdout, stderr=stderr)

    def _inside(self, name: str) -> Path:
        # A confined process can make no links, so only the name itself could lead out of the folder.
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or not relative.parts or "\0" in name:
            raise ValueError(f"{name!r} is not a name inside the scratch folder")
        return self.path / relative
