"""The cost of the queue itself: against plain Celery, and many small calls against one large one."""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Any

import celery

from ops import workloads
from ops.bench import math_cases
from ops.bench.harness import CORES, Comparison, Options, Run, cluster, compare, through_rewardq
from ops.processes import Program, RedisServer, clean_environment, wait_for
from rewardq import Check, Math

_ROUND_TRIPS = 300
_THREADS = 64


def simple_step(groups: int = 512) -> workloads.Work:
    random = Random(5)
    return [workloads.simple_math(random) for _ in range(groups)]


@contextmanager
def _plain_celery() -> Iterator[celery.Celery]:
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder, "redis")) as server:
        command = [
            sys.executable,
            "-m",
            "celery",
            "-A",
            "ops.bench.plain_celery",
            "worker",
            "-c",
            CORES,
            "--without-mingle",
        ]
        environment = clean_environment(PLAIN_URL=server.url, PYTHONPATH=Path(__file__).parents[2])
        with (
            Program(command, Path(folder, "worker"), environment),
            celery.Celery(broker=server.url, backend=server.url) as app,
        ):
            wait_for(app.send_task("nothing").ready, "the plain worker")
            yield app


def batching(options: Options) -> Iterator[Comparison]:
    work = simple_step()

    def one_task_each() -> Run:
        with _plain_celery() as app:
            start = time.perf_counter()
            tasks = [
                app.signature("score", (check.gold, text))
                for check, texts in work
                if isinstance(check, Math)
                for text in texts
            ]
            passed: Any = celery.group(tasks, app=app).apply_async().get(timeout=600)
            return Run(time.perf_counter() - start, passed)

    title = "8,192 simple answers, against a celery.group of one task each"
    yield compare(title, lambda: through_rewardq(work), one_task_each, options, 10)


def latency(options: Options) -> Iterator[Comparison]:
    random = Random(6)

    def ours() -> Run:
        groups = iter([workloads.simple_math(random, 8) for _ in range(_ROUND_TRIPS)])
        with cluster() as idle:
            return median_time(lambda: idle.client.score(*next(groups)))

    def theirs() -> Run:
        with _plain_celery() as app:
            return median_time(lambda: app.send_task("nothing").get(timeout=60))

    yield compare("One group of 8, against a no-op Celery task's round trip", ours, theirs, options, 2, at_most=True)


def threads(options: Options) -> Iterator[Comparison]:
    """Time single calls on real answers, and on the simplest, where the calls are nearly all of the cost."""
    for name, work in (
        ("answers", math_cases.answers(options) + simple_step(256)),
        ("simple answers", simple_step(256)),
    ):
        pairs = [(check, text) for check, texts in work for text in texts][:4096]
        yield compare(
            f"4,096 {name} in single calls from {_THREADS} threads, against one call",
            lambda pairs=pairs: _in_single_calls(pairs),  # type: ignore[misc]
            lambda pairs=pairs: _in_one_call(pairs),  # type: ignore[misc]
            options,
            3,
            at_most=True,
            repeats=2,
        )


def _in_single_calls(pairs: list[tuple[Check, str]]) -> Run:
    with cluster() as fresh, ThreadPoolExecutor(_THREADS) as pool:
        start = time.perf_counter()
        passed = list(pool.map(lambda pair: fresh.client.score(pair[0], [pair[1]]).rewards == [1], pairs))
        return Run(time.perf_counter() - start, passed)


def _in_one_call(pairs: list[tuple[Check, str]]) -> Run:
    with cluster() as fresh:
        start = time.perf_counter()
        results = fresh.client.score_each([check for check, _ in pairs], [text for _, text in pairs])
        return Run(time.perf_counter() - start, [result.reward == 1 for result in results])


def median_time(round_trip: Callable[[], object], count: int = _ROUND_TRIPS) -> Run:
    seconds = []
    for _ in range(count):
        time.sleep(0.005)
        start = time.perf_counter()
        round_trip()
        seconds.append(time.perf_counter() - start)
    return Run(statistics.median(seconds))
