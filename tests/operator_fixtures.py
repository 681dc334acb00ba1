"""Fixtures for the tests of the commands and of Flower: a cluster with a Flower, and a way to run the command line."""

import json
import sys
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import rewardq
from rewardq import cli
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.inspection import Inspector
from tests.processes import RedisServer, Worker, wait_for
from tests.programs import Flower

PASSWORD = "redis-secret-7"


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operations")
    server = RedisServer(folder / "redis", "--requirepass", PASSWORD, password=PASSWORD)
    url = server.url.replace("//", f"//:{PASSWORD}@")
    flower = Flower(folder / "flower", REWARDQ_URL=url)
    worker = Worker(folder / "worker", url, "-c", "2", "-n", "celery@node1")
    try:
        worker.wait_until_ready()
        flower.wait_until_ready()
        wait_for(lambda: flower.get("/workers", json=1).json()["data"], "Flower to hear the worker")
        with rewardq.connect(url) as client:
            store = Inspector(Link(Address.parse(url)))
            yield SimpleNamespace(url=url, password=PASSWORD, worker=worker, flower=flower, client=client, store=store)
    finally:
        for program in (flower, worker, server):
            program.kill()


@pytest.fixture
def cluster(shared_cluster):
    """Whatever a test leaves open is cancelled, so that the next finds both slots free."""
    yield shared_cluster
    store = shared_cluster.store
    for group in store.groups():
        with rewardq.connect(shared_cluster.url, namespace=group.namespace) as client:
            client.cancel(group.id)
    wait_for(lambda: not store.running(), "the slots to be free")


@pytest.fixture
def hang(cluster):
    """`hang(group_id)` submits a completion that sticks in C code, and returns its task once that runs."""

    def submit(group_id, *mates):
        check = rewardq.Custom(name="evaluate", time_limit=600)
        # A mutex that is locked twice waits inside libc, where no Python signal handler runs, and costs no CPU.
        stuck = (
            "(lambda c: (lambda lock: [c.PyDLL(None).pthread_mutex_lock(lock) for _ in 'ab'])"
            "(c.create_string_buffer(64)))(__import__('ctypes'))"
        )
        cluster.client.submit(check, [stuck, *mates], group_id=group_id)
        return wait_for(lambda: cluster.store.entry("default", group_id, 0).running, "the task to start")

    return submit


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(monkeypatch, capfd):
    """`run(url, "status", "--json")` runs the command line in this process."""

    def command(url, name, *arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["rewardq", name, *(["--url", url] if url else []), *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Ran(int(ended.value.code), *capfd.readouterr())

    return command
