"""Turn submitted completions into tasks: cheap checks and programs in batches that span groups, any other alone."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Sequence
from weakref import WeakValueDictionary

from msgspec import Struct

from rewardq import wire
from rewardq.checks import Check
from rewardq.checks.base import Execution
from rewardq.store.constants import QUEUE_OF, SMALL_CHECK_BYTES
from rewardq.store.records import NewTask
from rewardq.store.tokens import token

# A message costs about as much as 50 simple answers. Larger batches would leave slots idle at the end of a step.
BATCH_COMPLETIONS = 256
BATCH_BYTES = 1 << 20
_BATCH_EXTRA_SECONDS = 10
# A message costs about as much as a program that does nothing.
BATCH_PROGRAMS = 16
_SAMPLED_BYTES = 4096


class StoredCheck(Struct, frozen=True, weakref=True):
    """A check as Redis holds it, with what the planning needs to know of it."""

    digest: str
    body: bytes
    kind: str
    execution: Execution
    deterministic: bool
    interactive: bool
    is_quick: bool
    is_reward: bool
    workload: str
    time_limit: float
    wall_limit: float
    cpu_limit: float
    expansion: tuple[StoredCheck, ...] = ()
    """For a combined check, its outline and then its parts, which are submitted in its place."""

    @classmethod
    def of(cls, check: Check) -> StoredCheck:
        """Equal checks that are in use together share one record, so they are held, verified and hashed once."""
        body = wire.encode_unverified_check(check)
        sample = len(body), hash(body[:: 1 + len(body) // _SAMPLED_BYTES])
        if (stored := _in_use.get(sample)) is None or stored.body != body:
            wire.decode_check(body)  # raises if a worker could not read it
            traits = (
                check.kind,
                check.execution,
                check.deterministic,
                check.interactive,
                check.is_quick,
                check.is_reward,
                check.workload,
            )
            limits = float(check.time_limit), float(check.wall_limit), float(check.cpu_limit)
            expansion = tuple(map(cls.of, (outline, *check.named_parts.values()))) if (outline := check.outline) else ()
            stored = _in_use[sample] = cls(digest_of(body), body, *traits, *limits, expansion)
        return stored

    @property
    def queue(self) -> str:
        return QUEUE_OF[self.execution]

    @property
    def in_turn(self) -> bool:
        """Whether its completions are programs that may share a task. A rollout that waits for one gets its own."""
        return self.execution is Execution.SANDBOXED and self.deterministic and not self.interactive

    @property
    def batch_key(self) -> Hashable | None:
        """Equal for checks whose completions may share a task, as in `is_like` of tasks.lua. None if they may not."""
        if self.in_turn:
            return self.kind, self.workload, self.time_limit, self.wall_limit
        return self.kind if self.execution is Execution.BATCHED else None


_in_use: WeakValueDictionary[tuple[int, int], StoredCheck] = WeakValueDictionary()


def part_id(group: str, number: int) -> str:
    """The id of the group that holds one part of a combined group. Parts are numbered from 1."""
    return f"{group}::part{number}"


def whole_id(group: str) -> str:
    """The id of the combined group that this one is a part of, or else its own."""
    whole, _, number = group.rpartition("::part")
    return whole if whole and number.isdecimal() else group


def digest_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


class Part(Struct, gc=False):
    """The completions that one call gives one group: those from `start` on."""

    group: str
    check: StoredCheck
    texts: list[str]
    size: int
    start: int = 0
    replace: bool = False
    generation: str = ""
    """The generation that the group gets if this part is the one that creates it."""
    restoring: bool = False
    """Sent again because Redis may have lost it: it reopens nothing, and does not wait for room."""
    owned: bool = False
    """A `score` call made it, so it is dropped if this client dies."""
    anonymous: bool = False
    """The client made up its id for one call, so it is the first to be deleted once its results are delivered."""
    counted_as: str | None = None
    """The kind under which its results count in a run's figures, or empty if they do not. By default, its check's."""

    def __post_init__(self) -> None:
        self.generation = self.generation or token()
        if self.counted_as is None:
            self.counted_as = self.check.kind if self.check.is_reward else ""

    @property
    def is_whole_group(self) -> bool:
        return len(self.texts) == self.size


class _Batch:
    def __init__(self, first: StoredCheck) -> None:
        self._first = first
        self._most = BATCH_PROGRAMS if first.in_turn and not first.is_quick else BATCH_COMPLETIONS
        self.checks: dict[str, StoredCheck] = {}
        self.indexes: dict[int, list[int]] = {}
        self.distinct = 0
        self.size = 0

    @property
    def weight(self) -> float:
        return max(self.distinct / self._most, self.size / BATCH_BYTES)

    def task(self) -> NewTask:
        first, checks = self._first, self.checks.values()
        batched = first.execution is Execution.BATCHED
        return NewTask(
            id=token(),
            queue=first.queue,
            kind=first.kind,
            time_limit=max(check.time_limit for check in checks),
            wall_limit=max(check.wall_limit for check in checks) + batched * _BATCH_EXTRA_SECONDS,
            slices=list(self.indexes.items()),
            workload=first.workload,
            in_turn=first.in_turn,
            interactive=first.interactive,
            weight=self.weight if first.batch_key else None,
        )


def plan_tasks(parts: Sequence[Part]) -> list[NewTask]:
    """Tasks whose slices are (place in `parts`, indexes). Equal completions share a task, which scores them once."""
    batches: list[_Batch] = []
    filling: dict[Hashable, _Batch] = {}
    batch_of: dict[Hashable, _Batch] = {}
    for place, part in enumerate(parts):
        check, key = part.check, part.check.batch_key
        for index, text in enumerate(part.texts, part.start):
            identity = (check.digest, text) if check.deterministic else (place, index)
            batch = batch_of.get(identity)
            if batch is None:
                batch = filling.get(key)
                if batch is None or batch.weight >= 1:
                    batches.append(batch := _Batch(check))
                    if key:
                        filling[key] = batch
                batch_of[identity] = batch
                batch.distinct += 1
            batch.size += len(text)
            if place not in batch.indexes:
                batch.indexes[place] = []
                batch.checks[check.digest] = check
                batch.size += len(check.body) * (len(check.body) <= SMALL_CHECK_BYTES)  # a claim carries it
            batch.indexes[place].append(index)
    return [batch.task() for batch in batches]
