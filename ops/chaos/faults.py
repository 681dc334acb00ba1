"""The faults. Each is injected in the middle of a step, and returns the seconds until work went on.

That is the time from the fault, or from the end of an outage, to the result of a probe: a completion that the victim
was running, or that was submitted at that moment.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import psutil

import rewardq
from ops import workloads
from ops.processes import RedisServer, Worker, wait_for
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.constants import QUEUES
from rewardq.store.inspection import Inspector

_OUTAGE_SECONDS = 2.0


@dataclass
class Stage:
    """`survivor` is never stopped as a whole, so that its memory can be followed through the run."""

    server: RedisServer
    replica: RedisServer | None
    survivor: Worker
    victim: Worker
    client: rewardq.Client
    random: Random
    folder: Path
    guest: Worker | None = None
    """A third worker, for the faults of `conditions.py`."""

    def probe(self, id_: str | None = None) -> float:
        """The seconds from now until a probe, by default a new one, has its full reward."""
        start = time.monotonic()
        id_ = id_ or self.client.submit(rewardq.Custom(name="probe"), [""])
        (result,) = self.client.gather([id_], timeout=120)[0].results
        if result.reward != 1:
            raise AssertionError(f"a probe ended as {result.verdict}: {result.detail}")
        return time.monotonic() - start

    def strike(self, worker: Worker, fault: Callable[[int], object]) -> float:
        """Call `fault` with the pid of a child of `worker` that is running a probe with a ten-minute limit."""
        marker = self.folder / "held"
        marker.write_text("")
        check = rewardq.Custom(name="probe", params={"hold_on": worker.pid, "marker": str(marker)}, time_limit=600)
        id_ = self.client.submit(check, [""])
        while not marker.read_text():
            if self.client.gather([id_], timeout=0.02)[0].complete:  # the other worker took it
                id_ = self.client.submit(check, [""])
        start = time.monotonic()
        fault(int(marker.read_text()))
        marker.unlink()
        self.probe(id_)
        return time.monotonic() - start

    def replace_victim(self) -> None:
        self.victim.kill()
        self.victim.start()
        self.victim.wait_until_ready()


def require_rewards(group: rewardq.Group, rewards: Sequence[float | None]) -> None:
    for result, reward in zip(group.results, rewards, strict=True):
        if result.reward != reward:
            raise AssertionError(f"a probe that should get {reward} ended as {result.verdict}: {result.detail}")


def kill_child(stage: Stage) -> float:
    return stage.strike(stage.survivor, lambda child: os.kill(child, signal.SIGKILL))


def kill_runners(stage: Stage) -> float:
    """Kill every sandbox runner. The probe is a program that sleeps for a second, which is not counted."""
    check = rewardq.Stdio(inputs=[""], outputs=["1"])
    id_ = stage.client.submit(check, ["import time; time.sleep(1); print(1)"])
    with closing(Link(Address.parse(stage.client.url))) as link:
        wait_for(lambda: Inspector(link).running(stage.client.namespace, group=id_), "the probe to start")
    time.sleep(0.3)
    for child in stage.survivor.children() + stage.victim.children():
        with suppress(psutil.NoSuchProcess):
            for runner in child.children():
                runner.kill()
    return stage.probe(id_) - 1


def kill_worker(stage: Stage) -> float:
    seconds = stage.strike(stage.victim, lambda _: stage.victim.kill())
    stage.replace_victim()
    return seconds


def freeze_worker(stage: Stage) -> float:
    seconds = stage.strike(stage.victim, lambda _: stage.victim.signal_all(signal.SIGSTOP))
    stage.victim.signal_all(signal.SIGCONT)
    return seconds


def terminate_worker(stage: Stage) -> float:
    """Send SIGTERM to every process of a worker, as Slurm does."""
    seconds = stage.strike(stage.victim, lambda _: stage.victim.signal_all(signal.SIGTERM))
    if stage.victim.process.wait(60) != 0:
        raise AssertionError(f"the worker did not exit cleanly:\n{stage.victim.log[-2000:]}")
    stage.replace_victim()
    return seconds


def restart_redis(stage: Stage, *, with_data: bool = True) -> float:
    stage.server.kill()
    if not with_data:
        shutil.rmtree(stage.server.folder)
        stage.server.folder.mkdir()
    time.sleep(_OUTAGE_SECONDS)
    stage.server.start()
    return stage.probe()


def restart_redis_empty(stage: Stage) -> float:
    return restart_redis(stage, with_data=False)


def freeze_redis(stage: Stage) -> float:
    """Pause Redis for longer than any time-out on a connection."""
    stage.server.signal_all(signal.SIGSTOP)
    time.sleep(3 * _OUTAGE_SECONDS)
    stage.server.signal_all(signal.SIGCONT)
    return stage.probe()


def cut_connections(stage: Stage) -> float:
    stage.server.cut_connections()
    return stage.probe()


def fill_redis(stage: Stage) -> float:
    stage.server.redis.config_set("maxmemory", 1)
    time.sleep(_OUTAGE_SECONDS)
    stage.server.redis.config_set("maxmemory", 0)
    return stage.probe()


def lose_messages(stage: Stage) -> float:
    """Delete every message in the broker, with the probe's own if it is still there."""
    id_ = stage.client.submit(rewardq.Custom(name="probe"), [""])
    stage.server.redis.delete(*QUEUES)
    return stage.probe(id_)


def mangle_messages(stage: Stage) -> float:
    """Add doubles of what is in the broker, copies of another format version, and bytes that are no message."""
    store = stage.server.redis
    for queue in QUEUES:
        for raw in store.lrange(queue, 0, -1):
            message = json.loads(raw)
            store.rpush(queue, raw, json.dumps(message | {"headers": message["headers"] | {"format": 0}}))
        store.rpush(queue, stage.random.randbytes(40))
    return stage.probe()


def crash_children(stage: Stage) -> float:
    """Submit a completion that crashes its child, and wait until it has used up its attempts."""
    start = time.monotonic()
    (result,) = stage.client.score(rewardq.Custom(name="crash"), [""], timeout=120).results
    if "signal 6" not in result.detail:
        raise AssertionError(f"a crashing check ended as {result.verdict}: {result.detail}")
    return time.monotonic() - start


def hang_function(stage: Stage) -> float:
    """A function's service hangs for one worker, which changes no reward, and then for both, which gives none."""
    start = time.monotonic()
    for workers, reward in (([stage.victim], 1), ([stage.victim, stage.survivor], None)):
        check = rewardq.Custom(name="hang", params={"on": [worker.pid for worker in workers]}, time_limit=0.3)
        require_rewards(stage.client.score(check, ["", ""], timeout=120), [reward] * 2)
    return time.monotonic() - start


def overload_cpus(stage: Stage) -> float:
    """Run four busy processes for each core."""
    hogs = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(4 * len(os.sched_getaffinity(0)))
    ]
    try:
        time.sleep(_OUTAGE_SECONDS)
        return stage.probe()
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def flood_from_another_run(stage: Stage) -> float:
    """Submit 2,000 checks of half a second each in another namespace."""
    with rewardq.connect(stage.client.url, namespace="flood") as other:
        id_ = other.submit(*workloads.sleeping(stage.random, 2000, seconds=0.5))
        time.sleep(_OUTAGE_SECONDS)
        seconds = stage.probe()
        other.forget([id_])
    return seconds


def fail_over(stage: Stage) -> float:
    """Kill the master. The time includes the second for which Sentinel waits before it gives a master up."""
    assert stage.replica
    stage.server.kill()
    seconds = stage.probe()
    stage.server, stage.replica = stage.replica, stage.server
    stage.replica.start()
    stage.replica.redis.replicaof("127.0.0.1", stage.server.port)
    wait_for(lambda: stage.replica and stage.replica.redis.info()["master_link_status"] == "up", "the new replica")
    time.sleep(12)  # Sentinel asks a replica how it is every ten seconds, and promotes none that it has not heard from
    return seconds


Fault = Callable[[Stage], float]

FAULTS: list[Fault] = [
    kill_child,
    kill_runners,
    kill_worker,
    freeze_worker,
    terminate_worker,
    restart_redis,
    restart_redis_empty,
    freeze_redis,
    cut_connections,
    fill_redis,
    lose_messages,
    mangle_messages,
    crash_children,
    hang_function,
    overload_cpus,
    flood_from_another_run,
]
MAY_LOSE_RESULTS = (restart_redis, restart_redis_empty, fail_over)
"""Redis may forget results that it had handed out, so a second client cannot be asked to compare them."""
