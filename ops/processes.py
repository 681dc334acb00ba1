"""Real Redis servers and Celery workers to score on and to break, for the chaos run, the benchmarks and the tests."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil
import redis

from rewardq.local.programs import die_with_parent, server_binary

T = TypeVar("T")
P = TypeVar("P", bound="Program")
W = TypeVar("W", bound="Worker")


def wait_for(condition: Callable[[], T | None], what: str = "a condition", seconds: float = 90) -> T:
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(0.02)
    return value


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def clean_environment(**variables: object) -> dict[str, str]:
    """This process's environment without the settings of whoever runs it."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("REWARDQ_", "CELERY_"))}
    return kept | {name: str(value) for name, value in variables.items()}


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Program:
    """A process with a folder and a log, which dies with the thread that started it."""

    def __init__(self, command: Sequence[object], folder: Path, environment: Mapping[str, str] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.command, self.folder, self.environment = [str(word) for word in command], folder, environment
        self.start()

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )
        self.pid = self.process.pid

    @property
    def log(self) -> str:
        """The program's output since it was last started."""
        return (self.folder / "log").read_bytes()[self._log_start :].decode(errors="replace")

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def children(self, recursive: bool = False) -> list[psutil.Process]:
        return [child for child in psutil.Process(self.pid).children(recursive) if is_running(child)]

    def family(self) -> list[psutil.Process]:
        return [psutil.Process(self.pid), *self.children(recursive=True)]

    def signal_all(self, number: int) -> None:
        """Signal the process and all that it started, as Slurm or a frozen host would."""
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self) -> None:
        if self.alive:
            self.signal_all(signal.SIGCONT)
            self.process.kill()
        self.process.wait()

    def _wait_until(self, ready: Callable[[], object]) -> None:
        wait_for(lambda: not self.alive or ready(), f"{self.folder.name} to start")
        if not self.alive:
            raise RuntimeError(f"{self.folder.name} exited:\n{self.log}")

    def __enter__(self: P) -> P:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class RedisServer(Program):
    """A Redis on a free loopback port. `options` are the server's own, and `login` is for `self.redis`."""

    def __init__(self, folder: Path, *options: object, port: int | None = None, **login: Any) -> None:
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.redis: Any = redis.Redis("127.0.0.1", self.port, socket_timeout=30, protocol=2, **login)
        super().__init__([server_binary(), "--port", self.port, "--bind", "127.0.0.1", "--save", "", *options], folder)

    def start(self) -> None:
        super().start()
        self._wait_until(self._answers)

    def counter(self, sample: str) -> float:
        """One of the samples that `workers.runtime.telemetry` lists."""
        return float(self.redis.hget("rewardq:counters", sample) or 0)

    def cut_connections(self) -> None:
        for kind in ("normal", "pubsub"):
            self.redis.client_kill_filter(_type=kind)

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError):
            return bool(self.redis.ping())
        return False


class Sentinel(Program):
    """One Sentinel that watches `master`, and gives it up after a second of silence. Ready once it knows a replica."""

    def __init__(self, folder: Path, master: RedisServer) -> None:
        self.port = free_port()
        self.url = f"sentinel://127.0.0.1:{self.port}/0?master_name=main"
        folder.mkdir(parents=True)
        (folder / "sentinel.conf").write_text(
            f"port {self.port}\nbind 127.0.0.1\nsentinel monitor main 127.0.0.1 {master.port} 1\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000\n"
        )
        super().__init__([server_binary(), folder / "sentinel.conf", "--sentinel"], folder)
        self._wait_until(lambda: "+slave" in self.log)


class Worker(Program):
    """`celery -A workers worker` with these arguments and environment variables."""

    def __init__(
        self, folder: Path, url: str, *arguments: object, prefix: Sequence[str] = (), **variables: object
    ) -> None:
        command = [*prefix, sys.executable, "-m", "celery", "-A", "workers", "worker", *arguments]
        super().__init__(command, folder, clean_environment(**{"REWARDQ_URL": url, **variables}))

    def wait_until_ready(self: W) -> W:
        self._wait_until(lambda: "rewardq: ready" in self.log)
        return self
