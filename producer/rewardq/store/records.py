"""The records that pass between Python and the store's scripts."""

from __future__ import annotations

import os
import random
import re

from msgspec import Struct, field

from rewardq.checks.base import Execution
from rewardq.results import Result, Verdict

FORMAT = 1
"""The version of groups, tasks and messages."""
QUEUE_OF = {Execution.BATCHED: "math", Execution.ALONE: "code", Execution.SANDBOXED: "code", Execution.WAITING: "math"}
QUEUES = tuple(dict.fromkeys(QUEUE_OF.values()))
"""In the order in which workers serve them: a batch takes milliseconds, where a program takes seconds."""
DEAD_AFTER_SECONDS = 10
"""A worker that is silent for this long loses its leases, and a client loses the work of its `score` calls."""
SMALL_CHECK_BYTES = 64 * 1024
"""A check up to this size travels with every submission and claim; a larger one is sent only when it is missing."""
FAILURES = frozenset(
    {Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT, Verdict.OUTPUT_LIMIT, Verdict.BAD_CHECK, Verdict.UNSCORED}
)
"""The abnormal ends: they are logged, and their text is kept longest."""
DELETED = Result.unscored("The group was deleted.")

# Not the module's own generator, which trainers seed; and not os.urandom, which would hand the GIL to another thread.
_RANDOM = random.Random()
os.register_at_fork(after_in_child=_RANDOM.seed)


class Slice(Struct, frozen=True):
    """Some entries of one generation of a group, all with the same check."""

    group: str
    generation: str
    check: str
    indexes: list[int]


class NewTask(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A task for the scripts to create."""

    id: str
    queue: str
    kind: str
    time_limit: float
    wall_limit: float
    slices: list[Slice] | list[tuple[int, list[int]]]
    """On submission the generations are not known yet, so each slice is a part's place in the request and indexes."""
    workload: str
    compact: bool = False
    """Its client can read results whose skipped tests are stored as runs."""
    interactive: bool = False
    """It goes ahead of the backlog."""
    weight: float | None = None
    """For a batch, how full it is, from 0 to 1. The scripts merge waiting batches until they reach 1."""
    waits: bool = False
    """A waiter takes it, and no pool child. The scripts also set this for any workload that a worker waits for."""
    so_far: bytes | None = None
    """The result that a judge had reached when it began to wait."""


class Task(Struct, frozen=True, kw_only=True):
    """What one Celery message asks for. Its soft and hard limits lie just past `wall_limit * wall_factor`."""

    id: str
    namespace: str
    queue: str
    kind: str
    time_limit: float
    wall_limit: float
    wall_factor: int = field(name="patience")
    slices: list[Slice]
    attempts: int
    """How many runs of it have died."""
    created: int
    started: int | None = None
    worker: str | None = None
    pid: int | None = None
    lease: str | None = None
    compact: bool = False
    so_far: bytes | None = None


class Status(Struct, frozen=True, array_like=True):
    """A group as Redis has it. The revision grows whenever entries are added, reopened or replaced."""

    id: str
    revision: int
    queue: str
    size: int
    results: list[Result | None]
    """All of a scored group's, if they were few and small enough to send along; or one page of them; or none."""
    generation: str = ""
    """Changes when the id is given to other content. It is empty in news that a released client's script sent."""
    done: int = 0
    replaced: bool = False
    """This generation took the place of another."""
    deleted: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it holds a result for every entry."""
        return self.done == self.size == len(self.results)


class Worker(Struct, frozen=True, kw_only=True):
    """What a worker says of itself in each heartbeat."""

    id: str
    name: str
    """Its Celery node name."""
    pid: int
    version: str
    queues: list[str]
    slots: int
    sandbox: str
    """The kind of confinement, or why there is none."""
    languages: dict[str, str]
    """For each language, its toolchain or why it is missing."""
    custom: list[str]
    problems: list[str]
    """What it cannot do, each with the remedy."""
    python: str = ""
    direct_queue: str = ""
    """The Celery queue on which it takes tasks that other workers hand over."""
    waits_for: tuple[str, ...] = ()
    """The workloads for which it has a waiter."""


def token() -> str:
    return _RANDOM.randbytes(10).hex()


def glob_literal(text: str) -> str:
    """`text` as a part of a Redis glob that matches only itself."""
    return re.sub(r"[][*?\\]", r"\\\g<0>", text)


def check_key(digest: str) -> str:
    return f"rewardq:check:{digest}"


def direct_queue_of(worker_id: str) -> str:
    return f"rewardq:direct:{worker_id}"
