"""The records that the commands and Flower show. Every age is in seconds, by Redis's clock."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from msgspec import Struct

from rewardq.results import Result
from rewardq.store.constants import QUEUES, UNGRADED
from rewardq.store.for_worker import Incident
from rewardq.store.records import Worker

STUCK_AFTER_SECONDS = 10.0
SERVICE = "service"
"""What the checks that wait on a service are listed under, in place of a queue."""
SHARE_SECONDS = 300
"""The time over which a namespace's share of the workers is taken."""


def listed_under(queue: str) -> str:
    """A Celery queue's own name, or `SERVICE` for a waiter's queue."""
    return queue if queue in QUEUES else SERVICE


class QueueState(Struct, frozen=True, kw_only=True):
    name: str
    waiting: int
    """A count of tasks: a batch of answers, up to 16 programs, or one custom check each."""
    oldest_wait_seconds: float
    running: int
    longest_run_seconds: float
    slots: int
    """The slots of live workers. A worker that serves both queues counts for both. For `SERVICE`, the live
    workers that wait for some service."""


class WorkerState(Worker, frozen=True, kw_only=True):
    """A worker as it describes itself, and its heartbeat."""

    alive: bool
    silent_seconds: float
    running: int
    """Tasks in its slots."""
    calls: int = 0
    """Tasks that wait on a service, and take no slot."""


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
    orphaned: bool
    """Its worker has been silent for so long that it counts as dead."""
    task: str
    sends: int
    lease: str
    description: str
    """What Flower shows as its arguments."""
    waits: bool = False
    """It waits on a service, so it has no slot and no Celery message."""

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
    service: QueueState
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

    @property
    def queues_in_use(self) -> list[QueueState]:
        """The queues, and `service` where it is in use."""
        in_use = self.service.slots or self.service.waiting or self.service.running
        return [*self.queues, self.service] if in_use else self.queues


class Rewards(Struct, frozen=True, kw_only=True):
    """What some completions came to."""

    verdicts: dict[str, int]
    """The commonest first."""
    mean: float | None
    """Of those that were graded."""

    @property
    def completions(self) -> int:
        return sum(self.verdicts.values())

    @property
    def ungraded(self) -> int:
        return sum(self.verdicts.get(verdict, 0) for verdict in UNGRADED)


class Interval(Struct, frozen=True, kw_only=True):
    seconds_ago: int
    """When it began. It lasts until the next one, or until now."""
    rewards: Rewards


class Step(Struct, frozen=True, kw_only=True):
    step: int
    rewards: Rewards


class NamespaceState(Struct, frozen=True, kw_only=True):
    name: str
    open_groups: int
    """A combined group counts once, whatever its parts."""
    open_completions: int
    """Those that wait or are being scored."""
    waiting: dict[str, int]
    """Tasks, by queue."""
    oldest_wait_seconds: float
    running: int
    worker_share: float
    """Its part of the time that slots spent on any namespace in the last `SHARE_SECONDS`."""
    rewards: Rewards
    """The results that callers were given in the last hour."""
    by_kind: dict[str, Rewards]
    history: list[Interval]
    """The same results over time, the oldest first."""
    steps: list[Step]
    """Those of them that have a training step, by step."""

    @property
    def goes_by_step(self) -> bool:
        """Whether most results have a step, so that `steps` shows the run better than `history`."""
        return 2 * sum(each.rewards.completions for each in self.steps) > self.rewards.completions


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

    @property
    def results(self) -> list[Result]:
        """Those that this page's entries have so far."""
        return [entry.result for entry in self.entries if entry.result]

    @property
    def rewards(self) -> Rewards:
        results = self.results
        graded = [result.reward for result in results if result.reward is not None]
        verdicts = Counter(result.verdict.value for result in results)
        return Rewards(verdicts=dict(verdicts.most_common()), mean=sum(graded) / len(graded) if graded else None)
