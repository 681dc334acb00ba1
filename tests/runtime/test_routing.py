"""Work goes to a worker that has its kind and its packages, and waits for one that is starting again."""

import pytest

from rewardq import Result, Stdio, Verdict
from rewardq.client.validation import one_part
from rewardq.display import alarms
from rewardq.store import keys
from rewardq.store.constants import QUEUES
from rewardq.store.for_worker import Lease
from rewardq.store.inspection import Inspector
from rewardq.store.records import Worker
from rewardq.store.tokens import token
from tests.processes import wait_for
from tests.store import layout
from tests.store.bench import Bench
from workers.runtime.jobs import CheckCache, jobs_of
from workers.runtime.recovery import Interrupted
from workers.runtime.routing import PassedOn, Router

pytestmark = pytest.mark.slow

CHECK = Stdio(inputs=[""], outputs=["1"])


class Fleet:
    """Workers that the test plays. `w` has no packages, and takes every message."""

    def __init__(self, server):
        self.bench, self.workers = Bench(server), {}
        self.join("w")

    def join(self, name, *packages, kinds=("stdio",)):
        versions = dict.fromkeys(packages, "1")
        self.workers[name] = Worker(id=name, name=name, version="0", queues=QUEUES, kinds=kinds, packages=versions)
        self.beat()

    def leave(self, name):
        self.bench.work.heartbeat(self.workers.pop(name), [], {}, leaving=True)

    def beat(self):
        for worker in self.workers.values():
            self.bench.work.heartbeat(worker, [], {}, leaving=False)
        # As if Redis had been up for long, and this machine were never slow.
        self.bench.redis.hset(layout.TOTALS, mapping={"resumed": 0, "last_beat": 2**50})

    def route(self, claim, name="w"):
        worker = self.workers[name]
        router = Router(self.bench.work, worker.kinds, worker.packages)
        self.beat()
        try:
            router.require_kind(claim.task)
            router.require_for_job(claim.task, jobs_of(claim, CheckCache(None))[0])
        except PassedOn:
            return next((name for name in self.workers if self.bench.redis.llen(keys.direct_queue_of(name))), "parked")
        return "here"

    def submit(self, program):
        self.bench.groups.submit([one_part(CHECK, [program], "g")])
        return self.bench.claim("code")

    def sweep(self):
        self.beat()
        self.bench.work.sweep()


@pytest.fixture
def fleet(redis_server):
    return Fleet(redis_server)


@pytest.mark.parametrize(
    ("program", "where"),
    [
        ("import sys", "here"),
        ("import absent", "here"),
        ("import red, blue", "both"),
        ("import green, absent", "green"),
        ("import red, green", "here"),
    ],
)
def test_a_program_goes_to_a_worker_with_all_its_imports_that_any_worker_has(fleet, program, where):
    fleet.join("red", "red")
    fleet.join("both", "red", "blue")
    fleet.join("green", "green")
    assert fleet.route(fleet.submit(program)) == where


def test_a_kind_is_left_to_a_worker_that_has_it_with_no_alarm(fleet):
    fleet.join("w", kinds=("math",))
    claim = fleet.submit("print(1)")
    assert fleet.route(claim) == "here"  # where its judge says what to install
    fleet.join("able")
    assert fleet.route(claim) == "able"
    overview = Inspector(fleet.bench.work.link).overview()
    assert (overview.incidents, fleet.bench.redis.keys(layout.ALL_FAULTS)) == ([], [])


def test_programs_that_wait_for_one_busy_worker_hold_up_no_others(fleet):
    fleet.join("red", "red")
    for number in range(8):
        fleet.bench.groups.submit([one_part(CHECK, [f"import red  # {number}"], None)])
        assert fleet.route(fleet.bench.claim("code")) == "red"
    assert fleet.route(fleet.submit("print(1)")) == "here"


def test_a_program_waits_for_a_worker_that_is_starting_again(fleet):
    fleet.join("before", "red")
    fleet.leave("before")
    assert fleet.route(fleet.submit("import red")) == "parked"
    fleet.sweep()
    assert fleet.bench.claim("code") is None
    fleet.join("after", "red")
    fleet.sweep()
    assert fleet.bench.redis.llen(keys.direct_queue_of("after")) == 1


def test_a_program_whose_worker_has_gone_for_good_is_unscored(fleet):
    fleet.join("red", "red")
    claim = fleet.submit("import red")
    assert fleet.route(claim) == "red"
    fleet.leave("red")
    fleet.bench.redis.delete(layout.DEPARTED)  # as it expires
    with pytest.raises(Interrupted) as raised:
        fleet.route(fleet.bench.work.claim(Lease(claim.task.id, token(), "w"), pid=1))
    assert raised.value.why.result == Result.unscored("The program needs red, and the worker for it has gone.")


def test_every_program_gets_the_same_reward_whichever_worker_takes_it(start_worker, own_client, redis_server):
    start_worker("-c", "2", "-n", "plain@host")
    start_worker("-c", "1", "-n", "rich@host", REWARDQ_SANDBOX_PACKAGES="mdurl")
    inspector = Inspector(Bench(redis_server).work.link)
    wait_for(lambda: len(inspector.workers()) == 2, "both heartbeats")
    programs = [f"import {name}\nprint(1)  # {n}" for n in range(8) for name in ("sys", "mdurl", "absent")]
    verdicts = [result.verdict for result in own_client.score(CHECK, programs, timeout=120).results]
    assert verdicts == [Verdict.CORRECT, Verdict.CORRECT, Verdict.RUNTIME_ERROR] * 8
    overview = inspector.overview()
    assert overview.incidents == []
    assert alarms.cautions(overview)[-1].startswith("plain@host: no mdurl.")
