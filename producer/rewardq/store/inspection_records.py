"""The records that the commands and Flower show. Every age is in seconds, by Redis's clock."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from rewardq.results import Result
from rewardq.store.for_worker import Incident
from rewardq.store.records import DEAD_AFTER_SECONDS

STUCK_AFTER_SECONDS = 10.0


class QueueState(Struct, frozen=True, kw_only=True):
    name: str
    waiting: int
    """A count of tasks: one program or custom check each, or a batch of answers."""
    oldest_wait_seconds: float
    running: int
    longest_run_seconds: float
    slots: int
    """The slots of live workers. A worker that serves both queues counts for both."""


class WorkerState(Struct, frozen=True, kw_only=True):
    """`records.Worker` and its heartbeat. The defaults let a worker of any version be listed."""

    id: str
    name: str
    alive: bool
    silent_seconds: float
    running: int
    version: str = "unknown"
    queues: tuple[str, ...] = ()
    slots: int = 0
    python: str = ""
    sandbox: str = ""
    languages: dict[str, str] = {}
    custom: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


class Running(Struct, frozen=True, kw_only=True):
    """A leased task. A batch is named by one of its groups, and `completions` counts those of all of them."""

    namespace: str
    group: str
    indexes: list[int]
    completions: int
    kind: str
    queue: str
    seconds: float
    time_limit: float
    hard_limit: float
    attempts: int
    """How many earlier runs of it have died."""
    worker: str
    pid: int
    worker_silent_seconds: float
    task: str
    sends: int
    lease: str

    @property
    def orphaned(self) -> bool:
        return self.worker_silent_seconds >= DEAD_AFTER_SECONDS

    def is_stuck(self, after: float = STUCK_AFTER_SECONDS) -> bool:
        return self.orphaned or self.seconds >= after

    @property
    def message_ids(self) -> list[str]:
        """Celery's ids for it, oldest first. The one that runs is the last, unless a message was doubled."""
        return [f"{self.task}-{send}" for send in range(1, self.sends + 1)]


class RecentIncident(Incident, frozen=True, kw_only=True):
    seconds_ago: float


class Overview(Struct, frozen=True, kw_only=True):
    queues: list[QueueState]
    workers: list[WorkerState]
    running: list[Running]
    """The longest-running first."""
    incidents: list[RecentIncident]
    """The newest first."""
    open_groups: int
    open_bytes: int
    kept_bytes: int
    result_bytes: int
    counters: dict[str, float]
    """The samples that `workers.runtime.telemetry` describes."""


class GroupSummary(Struct, frozen=True, kw_only=True):
    namespace: str
    id: str
    size: int
    done: int
    queue: str
    seconds: float
    """Since it was first submitted."""


class Entry(Struct, frozen=True, kw_only=True):
    index: int
    state: Literal["scored", "running", "waiting", "not submitted"]
    result: Result | None
    running: Running | None
    check_digest: str | None
    text_bytes: int | None
    """None once the text has been dropped."""
    text: str | None = None
    """Only where one entry was asked for."""


class GroupPage(GroupSummary, frozen=True, kw_only=True):
    entries: list[Entry]

    @property
    def next_start(self) -> int | None:
        following = self.entries[-1].index + 1 if self.entries else self.size
        return following if following < self.size else None
