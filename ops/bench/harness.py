"""What the cases share: a new cluster for each measurement, and rounds in which the two sides take turns."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import rewardq
from ops import workloads
from ops.processes import RedisServer, Worker

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Options:
    rounds: int
    math: Sequence[Path]
    humaneval: Path | None
    livecodebench: Path | None = None
    full_tests: Path | None = None
    release: Path | None = None
    sql: Path | None = None


@dataclass(frozen=True)
class Run:
    seconds: float
    passed: Sequence[bool] = ()


@dataclass(frozen=True)
class Comparison:
    """`ratios` has one figure for each round: how many times as fast we are, or with `at_most` as slow."""

    title: str
    ours: list[float]
    theirs: list[float]
    target: float
    at_most: bool = False
    agreement: float | None = None

    @property
    def ratios(self) -> list[float]:
        return [
            ours / theirs if self.at_most else theirs / ours
            for ours, theirs in zip(self.ours, self.theirs, strict=True)
        ]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    def __str__(self) -> str:
        met = self.ratio <= self.target if self.at_most else self.ratio >= self.target
        outcome = f"target {self.target:g}, {'met' if met else 'MISSED'}"
        lines = [
            f"{self.title}: {self.ratio:.2f} times as {'long' if self.at_most else 'fast'}"
            f" ({min(self.ratios):.2f} to {max(self.ratios):.2f}); {outcome}",
            f"{statistics.median(self.ours):.4g} s against {statistics.median(self.theirs):.4g} s"
            + ("" if self.agreement is None else f"; {self.agreement:.2%} of verdicts agree"),
        ]
        return "\n    ".join(lines)


def compare(
    title: str,
    ours: Callable[[], Run],
    theirs: Callable[[], Run],
    options: Options,
    target: float,
    *,
    at_most: bool = False,
    must_agree: float = 1.0,
    repeats: int = 1,
) -> Comparison:
    """`repeats` multiplies the rounds of a case that is quick and close."""
    rounds = []
    for number in range(options.rounds * repeats):
        runs = {side: side() for side in ((theirs, ours) if number % 2 else (ours, theirs))}  # the first is slower
        rounds.append((runs[ours], runs[theirs]))
    agreements = [
        statistics.fmean(a == b for a, b in zip(x.passed, y.passed, strict=True)) for x, y in rounds if x.passed
    ]
    agreement = min(agreements, default=None)
    if agreement is not None and agreement < must_agree:
        raise AssertionError(f"{title}: only {agreement:.2%} of the verdicts agree")
    return Comparison(title, [x.seconds for x, _ in rounds], [y.seconds for _, y in rounds], target, at_most, agreement)


@dataclass(frozen=True)
class Cluster:
    server: RedisServer
    worker: Worker
    client: rewardq.Client

    def score(self, work: workloads.Work) -> Run:
        """Score the work, timed from the first submission to the last result."""
        start = time.perf_counter()
        groups = self.client.gather(self.client.submit_many(work, timeout=600))
        seconds = time.perf_counter() - start
        rewards = [reward for group in groups for reward in group.rewards]
        if None in rewards:
            raise AssertionError(f"{rewards.count(None)} completions were not graded")
        return Run(seconds, [reward == 1 for reward in rewards])


@contextmanager
def cluster(*arguments: object, slots: int = CORES, **variables: Any) -> Iterator[Cluster]:
    """Redis on loopback TCP and a worker with default settings. It is warm, and has seen none of the work."""
    variables.setdefault("REWARDQ_CUSTOM", workloads.CUSTOM)
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as server,
        Worker(Path(folder, "worker"), server.url, "-c", slots, *arguments, **variables) as worker,
        rewardq.connect(server.url) as client,
    ):
        ready = Cluster(server, worker.wait_until_ready(), client)
        random = Random("warm-up")
        ready.score([make(random, 2 * slots) for make in (workloads.simple_math, workloads.stdio, workloads.asserts)])
        yield ready


def through_rewardq(work: workloads.Work) -> Run:
    with cluster() as fresh:
        return fresh.score(work)
