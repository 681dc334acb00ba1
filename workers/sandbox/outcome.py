"""What a process may use, and how it ended."""

from __future__ import annotations

import signal
from enum import Enum

from msgspec import Struct

from rewardq.limits import MIB
from rewardq.results import Verdict


class Limits(Struct, frozen=True, kw_only=True):
    cpu_seconds: float
    wall_seconds: float | None = None
    """CPU time plus sleep. Waiting for a core is not counted. By default three times the CPU limit, plus one."""
    memory_bytes: int = 1024 * MIB
    """Peak resident memory, stack included. The stack has no other limit."""
    output_bytes: int = 32 * MIB
    """The size of any one file, standard output and standard error included."""
    scratch_bytes: int = 64 * MIB
    """What may be added to the scratch folder."""
    threads: int = 128
    """Threads and processes at one time."""

    @property
    def wall(self) -> float:
        return 3 * self.cpu_seconds + 1 if self.wall_seconds is None else self.wall_seconds


class Limit(Enum):
    CPU = Verdict.TIME_LIMIT, "used more than {0.cpu_seconds:.3g} s of CPU time"
    WALL = Verdict.TIME_LIMIT, "was still running or asleep after {0.wall:.3g} s"
    MEMORY = Verdict.MEMORY_LIMIT, "needed more than {memory:,.0f} MiB of memory"
    THREADS = Verdict.RUNTIME_ERROR, "started more than {0.threads} threads"
    OUTPUT = Verdict.OUTPUT_LIMIT, "wrote more than {output:,.0f} MiB of output"
    SCRATCH = Verdict.OUTPUT_LIMIT, "filled its {scratch:,.0f} MiB of scratch space"

    def __init__(self, verdict: Verdict, phrase: str) -> None:
        self.verdict = verdict
        self._phrase = phrase

    def describe(self, limits: Limits) -> str:
        return self._phrase.format(
            limits,
            memory=limits.memory_bytes / MIB,
            output=limits.output_bytes / MIB,
            scratch=limits.scratch_bytes / MIB,
        )


class Outcome(Struct, frozen=True, kw_only=True):
    status: int
    """The exit status, or the negated signal."""
    exceeded: Limit | None
    limits: Limits
    cpu_seconds: float
    wall_seconds: float
    """CPU time plus sleep."""
    memory_bytes: int
    stopped: bool = False
    """Whether `Process.stop` ended it."""

    @property
    def verdict(self) -> Verdict | None:
        """None for a process that exited with status 0, within its limits."""
        if self.exceeded:
            return self.exceeded.verdict
        return Verdict.RUNTIME_ERROR if self.status else None

    @property
    def detail(self) -> str:
        """What the process did, in words that can follow "the program"."""
        if self.exceeded:
            return self.exceeded.describe(self.limits)
        if self.status < 0:
            return f"was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"
