"""`rewardq up`, and how the other programs find its cluster."""

import re
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

import rewardq
from tests.processes import CUSTOM, Program, is_running, wait_for
from tests.programs import REWARDQ, Flower, flower_environment

pytestmark = pytest.mark.slow


class Up(Program):
    def __init__(self, folder, variables, *arguments):
        self.temporary = variables["TMPDIR"]
        super().__init__([*REWARDQ, "up", *arguments], folder, flower_environment(**variables))

    def wait_until_ready(self):
        def ready():
            assert self.alive, self.log
            return "Ready." in self.log

        wait_for(ready, "the cluster to start", 200)
        self.page, self.password, self.url = re.search(
            r"Flower +(\S+).*password (\S+).*export REWARDQ_URL=(\S+)", self.log, re.S
        ).groups()
        return self

    def leftovers(self):
        """Every process and file that has come of it."""
        processes = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR") == self.temporary and is_running(process):
                    processes.append(process)
        return [*processes, *Path(self.temporary).iterdir()]


@pytest.fixture
def variables():
    """A temporary folder of its own makes a cluster of its own. Pytest's are too long for a socket's path."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield {"TMPDIR": folder, "REWARDQ_CUSTOM": CUSTOM}


def test_it_runs_a_cluster_that_others_find_and_keeps_flower_up(variables, started):
    up = started(Up, variables, "--port", "0").wait_until_ready()
    with rewardq.connect(up.url) as client:
        assert client.score(rewardq.Custom(name="evaluate"), ["1", "1/0"], group_id="found").rewards == [1.0, None]
    wait_for(lambda: re.search(r'worker \| .*"abnormal_end".*"found"', up.log), "the worker's log")
    assert "found[1]" in httpx.get(up.page, timeout=60, trust_env=False).text

    flower = started(Flower, **variables).wait_until_ready()
    assert f"watching {up.url}" in flower.log
    assert "found[1]" in flower.get("/rewardq").text
    flower.kill()
    assert "found[1]" in subprocess.check_output([*REWARDQ, "status"], env=up.environment, text=True)

    (own_flower,) = up.children()
    own_flower.kill()
    again = wait_for(lambda: re.search(r"Flower is back, at (\S+)\n", up.log), "Flower to start again")[1]
    login = ("rewardq", up.password)
    assert httpx.post(f"{again}/terminate", data={"lease": "x"}, auth=login, timeout=60, trust_env=False).is_success

    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(90) == 0
    assert "Traceback" not in up.log
    wait_for(lambda: not up.leftovers(), "everything to end")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_avoids_a_taken_port_and_leaves_nothing_behind(variables, started, number):
    with socket.socket() as holder:
        with suppress(OSError):  # taken already
            holder.bind(("127.0.0.1", 5555))
            holder.listen()
        up = started(Up, variables).wait_until_ready()
    assert len(up.leftovers()) > 5
    up.process.send_signal(number)
    wait_for(lambda: not up.leftovers(), "everything to end")


def test_a_port_that_was_asked_for_and_is_taken_is_an_error(variables, started, redis_server):
    up = started(Up, variables, "--port", redis_server.port)
    assert up.process.wait(200) == 2
    assert "Address already in use" in up.log.splitlines()[-1]
    wait_for(lambda: not up.leftovers(), "everything to end")
