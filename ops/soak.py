"""Score many steps of programs on a small Redis with default settings, and fail if anything is ungraded or grows."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

import rewardq
from ops import workloads
from ops.processes import RedisServer, Worker
from rewardq.limits import MIB

_GROUP, _TESTS = 16, 500
_LARGE_PROMPTS, _LARGE_TEST_BYTES = 2, 10_000
# Memory is flat if its peak in the last quarter of the run is within this factor of its peak before then.
_GROWTH = 1.15


class Memory(NamedTuple):
    """In MiB."""

    redis: float
    client: float
    worker: float


def step(random: Random, programs: int) -> tuple[list[rewardq.Check], list[str], list[float]]:
    """Checks, completions and their rewards. One program passes all its tests, and the others fail the first."""
    checks: list[rewardq.Check] = []
    completions = []
    for prompt in range(programs // _GROUP):
        check, right = workloads.stdio(random, _GROUP, _TESTS, padding=_LARGE_TEST_BYTES * (prompt < _LARGE_PROMPTS))
        checks += [check] * _GROUP
        completions += [f"{workloads.reasoning(random, 1000)}\n```python\n{program}print(0)\n```" for program in right]
    lucky = random.randrange(len(completions))
    completions[lucky] = completions[lucky].replace("print(0)\n", "")
    return checks, completions, [float(place == lucky) for place in range(len(completions))]


def memory(server: RedisServer, worker: Worker) -> Memory:
    resident = 0
    for process in (psutil.Process(worker.pid), *worker.children()):
        with suppress(psutil.NoSuchProcess):
            resident += process.memory_info().rss
    return Memory(
        server.redis.info("memory")["used_memory"] / MIB, psutil.Process().memory_info().rss / MIB, resident / MIB
    )


def soak(server: RedisServer, worker: Worker, options: argparse.Namespace) -> list[str]:
    """Returns the promises that were broken."""
    random, samples = Random(options.seed), []
    outcomes: Counter[str] = Counter()
    with rewardq.connect(server.url) as client:
        for number in range(1, options.steps + 1):
            checks, completions, rewards = step(random, options.programs)
            start = time.monotonic()
            for result, reward in zip(client.score_each(checks, completions), rewards, strict=True):
                outcomes[
                    "ungraded" if result.reward is None else "right" if result.reward == reward else "changed"
                ] += 1
            samples.append(memory(server, worker))
            sizes = ", ".join(f"{name} {size:.0f} MiB" for name, size in samples[-1]._asdict().items())
            print(f"step {number}: {time.monotonic() - start:.1f} s; {sizes}", flush=True)

    broken = [f"{outcomes[outcome]} {outcome}" for outcome in ("ungraded", "changed") if outcomes[outcome]]
    print(
        f"\n{outcomes.total():,} programs: {outcomes['ungraded']} ungraded, {outcomes['changed']} with a wrong reward"
    )
    quarter = max(1, len(samples) // 4)
    for name, sizes_by_step in zip(Memory._fields, zip(*samples, strict=True), strict=True):
        before, last = max(sizes_by_step[:-quarter], default=0), max(sizes_by_step[-quarter:])
        print(f"{name}: at most {before:.1f} MiB before the last quarter, and {last:.1f} in it")
        if before and last > before * _GROWTH:
            broken.append(f"the memory of {name} grew")
    print(f"Redis peaked at {server.redis.info('memory')['used_memory_peak'] / MIB:.1f} MiB")
    slowest = max((entry["duration"] for entry in server.redis.slowlog_get(-1)), default=0) / 1000
    print(f"the slowest command took {slowest:.0f} ms" if slowest else "no command took 10 ms")
    if slowest > options.slowest_ms:
        broken.append(f"a command took {slowest:.0f} ms")
    return broken


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.soak", description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--programs", type=int, default=1024, help="in each step")
    parser.add_argument("--maxmemory", default="256mb")
    parser.add_argument("--slowest-ms", type=float, default=100, help="the longest that Redis may spend on a command")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    slowlog = ("--slowlog-log-slower-than", 10_000, "--slowlog-max-len", 100_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis"), "--maxmemory", options.maxmemory, *slowlog) as server,
        Worker(Path(folder, "worker"), server.url).wait_until_ready() as worker,
    ):
        with suppress(psutil.AccessDenied):  # the slow log counts the time that Redis waits for a CPU
            psutil.Process(server.pid).nice(-20)
        broken = soak(server, worker, options)
    sys.exit("BROKEN: " + "; ".join(broken) if broken else 0)


if __name__ == "__main__":
    main()
