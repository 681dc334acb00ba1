"""The records that pass between Python and the store's scripts."""

from __future__ import annotations

import os
import random

from msgspec import Struct

from rewardq import wire
from rewardq.checks.base import Execution
from rewardq.results import Result, Verdict

FORMAT = 1
"""The version of groups, tasks and messages."""
QUEUE_OF = {Execution.BATCHED: "math", Execution.ALONE: "code", Execution.SANDBOXED: "code"}
QUEUES = tuple(dict.fromkeys(QUEUE_OF.values()))
"""In the order in which workers serve them: a batch takes milliseconds, where a program takes seconds."""
SMALL_CHECK_BYTES = 64 * 1024
"""A check up to this size travels with every submission and claim; a larger one is sent only when it is missing."""
FAILURES = frozenset(
    {Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT, Verdict.OUTPUT_LIMIT, Verdict.BAD_CHECK, Verdict.UNSCORED}
)
"""The abnormal ends: they are logged, and their text is kept longest."""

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
    weight: float | None = None
    """For a batch, how full it is, from 0 to 1. The scripts merge waiting batches until they reach 1."""


class Task(Struct, frozen=True, kw_only=True):
    """What one Celery message asks for. Its soft and hard limits lie just past `wall_limit * patience`."""

    id: str
    namespace: str
    queue: str
    kind: str
    time_limit: float
    wall_limit: float
    patience: int
    slices: list[Slice]
    attempts: int
    """How many runs of it have died."""
    created: int
    started: int | None = None
    worker: str | None = None
    pid: int | None = None
    lease: str | None = None


class Status(Struct, frozen=True, array_like=True):
    """A group as Redis has it. The revision grows whenever entries are added, reopened or replaced."""

    id: str
    revision: int
    queue: str
    size: int
    results: list[Result | None]
    """One for each entry, or none at all when only a finished group's were asked for."""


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


def token() -> str:
    return _RANDOM.randbytes(10).hex()


def encode_result(result: Result) -> bytes:
    """The result, after a byte that tells the scripts what they need to know of it."""
    verdict = result.verdict
    mark = b"." if verdict not in FAILURES else b"u" if verdict is Verdict.UNSCORED else b"f"
    return mark + wire.encode_record(result)
