"""The memory that Redis and a slot need, and the bytes that large tests cost, for the sizing page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import rewardq
from ops import workloads
from ops.bench.harness import Cluster, Options, cluster
from ops.processes import wait_for


def result_memory(options: Options) -> Iterator[str]:
    """With no text kept, what is left in Redis is the results."""
    random = Random(11)
    failing = [workloads.stdio(random, 16, 500) for _ in range(32)]
    kinds: dict[str, workloads.Work] = {
        "math, in groups of 16": [workloads.simple_math(random) for _ in range(512)],
        "math, in groups of one": [workloads.simple_math(random, 1) for _ in range(4096)],
        "a program that fails the first of 500 tests": [
            (check, [f"{each}print(0)" for each in programs]) for check, programs in failing
        ],
        "a program that passes 500 tests": [workloads.stdio(random, 16, 500)],
    }
    for name, work in kinds.items():
        with cluster(REWARDQ_KEEP_MB=0) as fresh:
            fresh.score(work)  # so that scripts and buffers are there before the first reading
            before = _stored_bytes(fresh)
            count = len(fresh.score(work).passed)
            yield f"Bytes in Redis for each result, {name}: {(_stored_bytes(fresh) - before) / count:,.0f}"


def large_check_memory(options: Options) -> Iterator[str]:
    check = rewardq.Stdio(inputs=["x" * 1_000_000] * 100, outputs=["1"] * 100)
    with cluster() as fresh:
        children = [child.pid for child in fresh.worker.children()]
        before = list(map(peak_bytes, children))
        fresh.score([(check, [f"print({number + 2})" for number in range(16)])])
        redis = fresh.server.redis.info("memory")["used_memory_peak"]
        child = max(peak_bytes(pid) - start for pid, start in zip(children, before, strict=True))
    yield f"A check of 100 MB: Redis peaked at {redis / 1e6:.0f} MB, and a pool child grew by {child / 1e6:.0f} MB"


def later_step(options: Options) -> Iterator[str]:
    """The same 12 checks of 5 MB twice, with none of them left in Redis in between."""
    random = Random(12)
    work = [workloads.stdio(random, 4, 10, padding=500_000) for _ in range(12)]
    checks, programs = zip(*((check, program) for check, programs in work for program in programs), strict=True)
    with TemporaryDirectory() as disk, cluster(REWARDQ_KEEP_MB=0, REWARDQ_SANDBOX_SCRATCH=disk) as fresh:
        redis, sent = fresh.server.redis, []
        for _ in range(2):
            wait_for(lambda: not redis.exists("rewardq:kept"), "the tests to be dropped")
            before = redis.info("stats")["total_net_input_bytes"]
            if any(result.reward != 1 for result in fresh.client.score_each(checks, programs)):
                raise AssertionError("a right program was not paid")
            sent.append((redis.info("stats")["total_net_input_bytes"] - before) / 1e6)
    yield f"Sent to Redis for 12 checks of 5 MB: {sent[0]:.1f} MB in the first step, {sent[1]:.1f} MB in a later one"


def _stored_bytes(running: Cluster) -> int:
    redis = running.server.redis
    wait_for(lambda: not redis.exists("rewardq:kept", "rewardq:ungathered"), "the text to be dropped")
    return sum(redis.memory_usage(key, samples=0) or 0 for key in redis.scan_iter())


def peak_bytes(pid: int) -> int:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024
