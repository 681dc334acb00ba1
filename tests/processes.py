"""Real Redis servers and Celery workers for tests, and a way to wait on a condition."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import redis

from rewardq.local.programs import die_with_parent, server_binary

CUSTOM_CHECKS = Path(__file__).with_name("custom_checks.py")
CUSTOM = ",".join(f"{name}={CUSTOM_CHECKS}:{name}" for name in ("evaluate", "gated"))
"""REWARDQ_CUSTOM for every worker that a test starts."""


def wait_for(condition, what="a condition", seconds=90):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def clean_environment(**variables):
    """This process's environment without the settings of whoever runs the tests."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("REWARDQ_", "CELERY_"))}
    return kept | {name: str(value) for name, value in variables.items()}


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Program:
    """A process with a log, that dies with the tests."""

    def __init__(self, command, folder, environment=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.command, self.folder, self.environment = [str(word) for word in command], folder, environment
        self.start()

    def start(self):
        with (self.folder / "log").open("ab") as log:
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
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    @property
    def alive(self):
        return self.process.poll() is None

    def children(self, recursive=False):
        return [child for child in psutil.Process(self.pid).children(recursive) if is_running(child)]

    def signal_all(self, number):
        """Signal the process and all that it started, as Slurm or a frozen host would."""
        for process in [psutil.Process(self.pid), *self.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        if self.alive:
            self.signal_all(signal.SIGCONT)
            self.process.kill()
        self.process.wait()


class RedisServer(Program):
    """On a free loopback port. `options` are the server's own, and `login` is for `self.redis`."""

    def __init__(self, folder, *options, port=None, **login):
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.redis = redis.Redis("127.0.0.1", self.port, socket_timeout=30, protocol=2, **login)
        super().__init__([server_binary(), "--port", self.port, "--bind", "127.0.0.1", "--save", "", *options], folder)

    def start(self):
        super().start()
        wait_for(self._answers, "Redis to start")

    def _answers(self):
        assert self.alive, self.log
        with suppress(redis.ConnectionError):
            return self.redis.ping()

    def counter(self, sample):
        return float(self.redis.hget("rewardq:counters", sample) or 0)


class Worker(Program):
    """`celery -A workers worker` with these arguments and environment variables."""

    def __init__(self, folder, url, *arguments, prefix=(), **variables):
        super().__init__(
            [*prefix, sys.executable, "-m", "celery", "-A", "workers", "worker", "-l", "INFO", *arguments],
            folder,
            clean_environment(**{"REWARDQ_URL": url, "REWARDQ_CUSTOM": CUSTOM, **variables}),
        )

    def wait_until_ready(self):
        def ready():
            assert self.alive, self.log
            return " ready." in self.log

        wait_for(ready, "the worker to start")
        return self
