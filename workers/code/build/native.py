"""A compiled program, ready to run in the sandbox many times."""

from __future__ import annotations

import signal

from rewardq.results import Verdict
from workers.code.build.toolchain import Toolchain
from workers.code.tally import shorten
from workers.sandbox import Binary, MemoryFile, Outcome, Profile


class NativeProgram:
    """The counterpart of `PythonProgram`. Close it after use."""

    def __init__(self, image: bytes, toolchain: Toolchain) -> None:
        self._image = MemoryFile(image).seal()
        self._profile = Profile(readable=toolchain.runtime)

    def __enter__(self) -> NativeProgram:
        return self

    def __exit__(self, *_: object) -> None:
        self._image.close()

    def profile(self) -> Profile:
        return self._profile

    def command(self, *argv: str) -> Binary:
        return Binary(self._image, ("main", *argv))

    def failure(self, outcome: Outcome, stderr: bytes) -> tuple[Verdict, str] | None:
        """The verdict and the reason for a run that did not end well."""
        if outcome.verdict is None:
            return None
        if outcome.exceeded:
            return outcome.verdict, f"the program {outcome.detail}"
        said = shorten(stderr.strip().rpartition(b"\n")[2][:2000].decode(errors="replace").strip(), 300)
        if outcome.status == -signal.SIGABRT and said.endswith("std::bad_alloc"):
            return Verdict.MEMORY_LIMIT, "the program ran out of memory: std::bad_alloc"
        return outcome.verdict, f"the program {outcome.detail}{': ' if said else ''}{said}"
