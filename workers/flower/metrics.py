"""The store's figures on Flower's /metrics. They are read from Redis at each scrape, so they cover every worker.

No label holds a group, a namespace or a worker's name: each has a few fixed values.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, product

from flower.views import monitor
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import CollectorRegistry
from prometheus_client.utils import floatToGoString
from tornado import web

from rewardq.checks import KINDS
from rewardq.errors import RewardqError
from rewardq.results import Verdict
from rewardq.store.connection import Server
from rewardq.store.constants import QUEUES, UNGRADED
from rewardq.store.inspection import Inspector
from rewardq.store.inspection_records import Overview
from workers.runtime.telemetry import BUCKETS

_QUEUE_GAUGES = (
    ("waiting_tasks", "waiting", "Tasks that no slot has started."),
    ("oldest_wait_seconds", "oldest_wait_seconds", "Age of the oldest waiting task."),
    ("running_tasks", "running", "Tasks that a worker holds."),
    ("longest_run_seconds", "longest_run_seconds", "Age of the oldest running task."),
    ("slots", "slots", "Slots of the live workers that serve the queue."),
)
_REWARD_KINDS = [kind for kind, check in KINDS.items() if check.is_reward]
_VERDICTS = [verdict for verdict in Verdict if verdict is not Verdict.SKIPPED]
_GRADED = [verdict for verdict in _VERDICTS if verdict not in UNGRADED]
_STOPS = ("terminated", "unwanted")
_RESCUES = ("child_died", "worker_died", "runner_lost", "error", "handed_back", "unable", "message_lost", "frozen")


class Metrics(monitor.Metrics):  # type: ignore[misc]
    @web.authenticated
    async def get(self) -> None:
        registry = CollectorRegistry()
        registry.register(_Collector(self.application.store))
        ours = await asyncio.to_thread(generate_latest, registry)
        await super().get()
        self.write(ours)
        self.set_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")


class _Collector:
    def __init__(self, store: Inspector) -> None:
        self._store = store

    def collect(self) -> Iterable[Metric]:
        try:
            overview, server = self._store.overview(), self._store.link.server()
        except RewardqError:
            figures = []
        else:
            figures = [*_gauges(overview), *_counters(overview.counters), *_memory(server)]
        return [GaugeMetricFamily("rewardq_redis_up", "Whether Redis answered this scrape.", bool(figures)), *figures]


def _gauges(overview: Overview) -> Iterator[Metric]:
    for name, field, meaning in _QUEUE_GAUGES:
        values = {queue.name: getattr(queue, field) for queue in (*overview.queues, overview.service)}
        yield _labelled(GaugeMetricFamily(f"rewardq_queue_{name}", meaning, labels=["queue"]), values)
    running = sum(queue.running for queue in overview.queues)
    yield GaugeMetricFamily("rewardq_running_tasks", "Tasks that hold a slot, from either queue.", running)
    live = [worker for worker in overview.workers if worker.alive]
    yield _labelled(
        GaugeMetricFamily("rewardq_workers", "Workers, by whether their heart beats.", labels=["state"]),
        {"live": len(live), "silent": len(overview.workers) - len(live)},
    )
    troubled = sum(bool(worker.problems) for worker in live)
    yield GaugeMetricFamily("rewardq_workers_with_problems", "Live workers that report a problem.", troubled)
    yield GaugeMetricFamily("rewardq_open_groups", "Groups that lack a result.", overview.open_groups)
    yield _labelled(
        GaugeMetricFamily(
            "rewardq_stored_bytes", "Text and checks of open and scored groups, and results.", labels=["state"]
        ),
        {"open": overview.open_bytes, "scored": overview.kept_bytes, "results": overview.result_bytes},
    )


def _counters(samples: Mapping[str, float]) -> Iterator[Metric]:
    """The counters and histograms. Every series starts at 0, or Prometheus's `increase` would miss its first event."""
    for name, meaning, verdicts in (
        ("verdicts", "Completions, by the result that a caller was first given.", _VERDICTS),
        ("regraded", "Completions first given as ungraded, by the verdict that a later call got.", _GRADED),
    ):
        family = CounterMetricFamily(f"rewardq_{name}", meaning, labels=["kind", "verdict"])
        for kind, verdict in product(_REWARD_KINDS, verdicts):
            family.add_metric([kind, verdict.value], samples.get(f"{name}:{kind}:{verdict}", 0))
        yield family
    yield _histogram(samples, "check_seconds", "CPU time of each distinct completion.", "kind", _REWARD_KINDS)
    yield _histogram(samples, "wait_seconds", "Time from a task's submission to its start.", "queue", QUEUES)
    hard_kills = samples.get("interruptions:hard_limit", 0)
    yield CounterMetricFamily("rewardq_hard_kills", "Tasks killed at their hard time limit.", hard_kills)
    yield CounterMetricFamily("rewardq_recycles", "Pool children replaced as planned.", samples.get("recycles", 0))
    for name, meaning, causes in (
        ("rewardq_rescues", "Tasks recovered after a fault or a shutdown.", _RESCUES),
        ("rewardq_stops", "Tasks ended by an operator, or because their group was cancelled.", _STOPS),
    ):
        values = {cause: samples.get(f"interruptions:{cause}", 0) for cause in causes}
        yield _labelled(CounterMetricFamily(name, meaning, labels=["cause"]), values)


def _memory(server: Server | None) -> Iterator[Metric]:
    if server:
        yield GaugeMetricFamily("rewardq_redis_used_bytes", "Redis's memory.", server.used_bytes)
        yield GaugeMetricFamily("rewardq_redis_max_bytes", "Redis's maxmemory.", server.max_bytes or math.inf)


def _histogram(samples: Mapping[str, float], name: str, meaning: str, label: str, values: Iterable[str]) -> Metric:
    family = HistogramMetricFamily(f"rewardq_{name}", meaning, labels=[label])
    bounds = [floatToGoString(bound) for bound in BUCKETS]  # type: ignore[no-untyped-call]
    for value in values:
        counts = accumulate(samples.get(f"{name}:{value}:{bound:g}", 0) for bound in BUCKETS)
        family.add_metric([value], list(zip(bounds, counts, strict=True)), samples.get(f"{name}:{value}:sum", 0))
    return family


def _labelled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
