"""The records that pass between Python and the store's scripts."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from rewardq.results import Result
from rewardq.settings import DEAD_AFTER_SECONDS
from rewardq.store.constants import FORMAT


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
    in_turn: bool = False
    """Its completions are programs, which run one after another, each with the task's limits for its own."""
    created: int | None = None
    """When its entries were submitted, if they come from an earlier task."""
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
    wall_factor: int
    slices: list[Slice]
    attempts: int
    """How many runs of it have died."""
    created: int
    started: int | None = None
    worker: str | None = None
    pid: int | None = None
    lease: str | None = None
    workload: str
    in_turn: bool = False
    so_far: bytes | None = None
    packages: tuple[str, ...] = ()
    """Set by a worker that lacked one of them: those of its program's imports that some worker had."""
    passed_on: bool = False
    """It was handed to a worker that had `packages`."""

    @property
    def was_killed(self) -> bool:
        return self.attempts > 0 or self.wall_factor > 1


class Identity(NamedTuple):
    """Which content a group's id stood for, and the kind under which its results count, if they do."""

    generation: str
    counted_as: str


class Status(Struct, frozen=True, array_like=True):
    """A group as Redis has it. The revision grows whenever entries are added, reopened or replaced."""

    id: str
    revision: int
    queue: str
    size: int
    results: list[Result | None]
    """All of a scored group's, if they were few and small enough to send along; or one page of them; or none."""
    generation: str
    """Changes when the id is given to other content."""
    done: int
    replaced: bool
    """This generation took the place of another."""
    deleted: bool
    counted_as: str = ""

    @property
    def identity(self) -> Identity:
        return Identity(self.generation, self.counted_as)

    @property
    def is_whole(self) -> bool:
        """Whether it holds a result for every entry."""
        return self.done == self.size == len(self.results)


class Worker(Struct, frozen=True, kw_only=True):
    """What a worker says of itself in each heartbeat."""

    format: int = FORMAT
    id: str
    name: str
    """Its Celery node name."""
    version: str
    pid: int = 0
    python: str = ""
    queues: tuple[str, ...] = ()
    slots: int = 0
    dead_after: float = DEAD_AFTER_SECONDS
    sandbox: str = ""
    """The kind of confinement, or why there is none."""
    languages: dict[str, str] = {}
    """For each language, its toolchain or why it is missing."""
    kinds: tuple[str, ...] = ()
    """The kinds of check that it can judge."""
    packages: dict[str, str] = {}
    """What its programs can import beside the standard library, each with its version."""
    custom: tuple[str, ...] = ()
    waits_for: tuple[str, ...] = ()
    """The workloads for which it has a waiter."""
    problems: tuple[str, ...] = ()
    """What it cannot do, each with the remedy."""
