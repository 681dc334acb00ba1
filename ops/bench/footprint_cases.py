"""What has no baseline: start-up, memory, recycling, growth with size, and the CPU that each part spends."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from random import Random

import psutil

from ops import workloads
from ops.bench import math_cases
from ops.bench.dispatch_cases import simple_step
from ops.bench.harness import CORES, Cluster, Comparison, Options, Run, cluster, compare
from ops.processes import clean_environment
from workers.runtime.patches.pool import TASKS_PER_CHILD

_START_UP = """\
import json, time
start = time.perf_counter()
import rewardq
imported = time.perf_counter()
with rewardq.connect() as client:
    assert client.score(rewardq.Math(gold=1), [r"\\boxed{1}"]).rewards == [1]
    print(json.dumps([imported - start, time.perf_counter() - imported]))
"""
_STEP = """\
import json, random, re, sys, time, rewardq
from ops.workloads import simple_math
generator = random.Random(5)
work = [simple_math(generator) for _ in range(int(sys.argv[2]))]
with rewardq.connect(sys.argv[1]) as client:
    start = time.perf_counter()
    assert all(group.complete for group in client.gather(client.submit_many(work)))
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    print(json.dumps([time.perf_counter() - start, int(peak) / 1000]))
"""


def _in_new_process(program: str, *arguments: object) -> list[float]:
    command = [sys.executable, "-c", program, *map(str, arguments)]
    figures: list[float] = json.loads(subprocess.check_output(command, env=clean_environment()))
    return figures


def _medians(rounds: list[list[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def start_up(options: Options) -> Iterator[str]:
    importing, first_result = _medians([_in_new_process(_START_UP) for _ in range(options.rounds)])
    yield f"import rewardq: {importing:.3f} s (target 0.2)"
    yield f"connect() to the first local result: {first_result:.2f} s (target 4)"


def slot_memory(options: Options) -> Iterator[str]:
    random = Random(7)
    with cluster() as used:
        used.score(math_cases.answers(options) + [make(random) for make in (workloads.stdio, workloads.asserts) * 8])
        whole = sum(process.memory_full_info().pss for process in used.worker.family())
        slot = max(
            sum(process.memory_full_info().uss for process in (child, *child.children(recursive=True)))
            for child in used.worker.children()
        )
    yield (
        f"Memory per slot: {whole / CORES / 1e6:.0f} MB with its share of the parent (PSS; target 150),"
        f" {slot / 1e6:.0f} MB for each one added (USS)"
    )


def recycling(options: Options) -> Iterator[str]:
    """At the default the cost is lost in the noise, so it is measured at a far higher rate and scaled down."""

    random, often = Random(8), 20
    work = [workloads.asserts(random) for _ in range(100)]

    def seconds(tasks_per_child: int) -> float:
        with cluster("--max-tasks-per-child", tasks_per_child) as fresh:
            return fresh.score(work).seconds

    extra = statistics.median(seconds(often) / seconds(10**6) - 1 for _ in range(options.rounds))
    yield (
        f"Recycling on small programs: {extra:.0%} at every {often} tasks,"
        f" so {extra * often / TASKS_PER_CHILD:.1%} at the default of {TASKS_PER_CHILD:,} (target 2%)"
    )


def growth(options: Options) -> Iterator[str]:
    def step(groups: int) -> list[float]:
        with cluster() as fresh:
            figures = _in_new_process(_STEP, fresh.server.url, groups)
            return [*figures, fresh.server.redis.info("memory")["used_memory_peak"] / 1e6]

    for groups in (512, 5120):
        seconds, client, redis = _medians([step(groups) for _ in range(options.rounds)])
        yield f"{groups * 16:,} answers: {seconds:.2f} s; peak: client {client:.0f} MB and Redis {redis:.0f} MB"


def cpu_shares(options: Options) -> Iterator[str]:
    random = Random(9)
    kinds = {
        "simple math": simple_step(4096),
        "math of 32 KB": math_cases.long_step(options),
        "a task of its own": [workloads.sleeping(random, 16, seconds=0) for _ in range(200)],
    }
    for name, work in kinds.items():
        with cluster("--max-tasks-per-child", 10**6) as fresh:
            before = _cpu_seconds(fresh)
            count = len(fresh.score(work).passed)
            shares = (
                f"{part} {(spent - before[part]) / count * 1e6:,.0f}" for part, spent in _cpu_seconds(fresh).items()
            )
        yield f"CPU microseconds per completion, {name}: {', '.join(shares)}"


def _cpu_seconds(running: Cluster) -> dict[str, float]:
    def spent(*processes: psutil.Process) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    return {
        "Redis": spent(psutil.Process(running.server.pid)),
        "client": time.process_time(),
        "parent": spent(psutil.Process(running.worker.pid)),
        "children": spent(*running.worker.children()),
    }


def sleepers(options: Options) -> Iterator[Comparison]:
    """Checks that need no CPU show whether anything makes the slots take turns."""
    slots, turns, nap = 64, 10, 0.5
    random = Random(10)
    with cluster(slots=slots) as wide:
        yield compare(
            f"{slots} slots on {slots * turns} checks that sleep {nap} s, against the ideal",
            lambda: Run(wide.score([workloads.sleeping(random, slots, nap) for _ in range(turns)]).seconds),
            lambda: Run(turns * nap),
            options,
            1.1,
            at_most=True,
        )
