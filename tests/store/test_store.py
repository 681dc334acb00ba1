"""The store against a real Redis, with this process in the place of the workers."""

import json
import re

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from rewardq import Math, Result, Stdio, Verdict
from rewardq.client.validation import many_parts, one_part
from rewardq.settings import Settings
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.for_client import ClientStore, Refusal
from rewardq.store.for_worker import Claim, Interruption, Lease, WorkerStore
from rewardq.store.records import QUEUES, Worker, token
from tests.processes import wait_for

MATH, CODE = Math(gold=1), Stdio(inputs=[""], outputs=["1"])
CANCELLED = Result.unscored("Cancelled.")
WORKER = Worker(
    id="w", name="w", pid=1, version="0", queues=list(QUEUES), slots=1, sandbox="", languages={}, custom=[], problems=[]
)


class Bench:
    def __init__(self, server, **options):
        self.redis = server.redis
        link = Link(Address.parse(server.url))
        self.groups, self.work = ClientStore(link, Settings(**options)), WorkerStore(link, Settings(**options))

    def claim(self, queue):
        """Take the next message, as a worker would. None if there is none, and a word if it is stale."""
        if message := self.redis.rpop(queue):
            task_id = json.loads(json.loads(message)["body"])[0][0]
            return self.work.claim(Lease(task_id, token(), "w"), pid=1)
        return None

    def finish(self, claim, verdict=Verdict.CORRECT):
        """Each result's answer is the text that it is for."""
        scored = [
            ([(place, index)], Result(verdict=verdict, reward=1.0, answer=text.decode()))
            for place, (piece, texts) in enumerate(zip(claim.task.slices, claim.texts, strict=True))
            for index, text in zip(piece.indexes, texts, strict=True)
        ]
        self.work.finish(claim.task, scored)

    def drain(self, verdict=Verdict.CORRECT):
        claims = []
        for queue in QUEUES:
            while (claim := self.claim(queue)) is not None:
                if isinstance(claim, Claim):
                    self.finish(claim, verdict)
                    claims.append(claim)
        return claims

    def results(self, id_):
        return self.groups.collect([id_])[1][0].results

    def names(self):
        return {key.decode().removeprefix("rewardq:") for key in self.redis.scan_iter()}


@pytest.fixture
def bench(redis_server):
    return Bench(redis_server)


def test_any_interleaving_gives_each_completion_one_result_for_its_own_text(bench):
    ids = st.sampled_from(["a", "b:c"])

    class Store(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            bench.redis.flushall()
            self.content, self.seen, self.claims = {}, {}, []

        @rule(
            id_=ids,
            check=st.sampled_from([MATH, CODE]),
            texts=st.lists(st.sampled_from("xyz"), min_size=1, max_size=3),
            replace=st.booleans(),
        )
        def submit(self, id_, check, texts, replace):
            (outcome,) = bench.groups.submit([one_part(check, texts, id_, replace=replace)])
            other = self.content.get(id_, (check, texts)) != (check, texts)
            assert (outcome is Refusal.CONFLICT) == (other and not replace)
            if outcome is not Refusal.CONFLICT:
                self.content[id_] = check, texts
                kept = {} if other else self.seen.get(id_, {})
                self.seen[id_] = {index: result for index, result in kept.items() if result.verdict != "unscored"}

        @rule(queue=st.sampled_from(QUEUES), doubled=st.booleans())
        def claim(self, queue, doubled):
            if doubled and (message := bench.redis.lindex(queue, -1)):
                bench.redis.lpush(queue, message)
            if isinstance(claim := bench.claim(queue), Claim):
                self.claims.append(claim)

        @precondition(lambda self: self.claims)
        @rule(data=st.data(), verdict=st.sampled_from([Verdict.CORRECT, Verdict.WRONG]))
        def finish_perhaps_late_or_twice(self, data, verdict):
            bench.finish(data.draw(st.sampled_from(self.claims)), verdict)

        @precondition(lambda self: self.claims)
        @rule(data=st.data())
        def die(self, data):
            task = data.draw(st.sampled_from(self.claims)).task
            bench.work.recover(
                Lease(task.id, task.lease, "w"), Interruption(cause="child_died", detail="d", attempt=True)
            )

        @rule(id_=ids)
        def cancel(self, id_):
            bench.groups.collect([id_], cancel_with=CANCELLED)

        @rule(id_=ids)
        def forget(self, id_):
            bench.groups.forget([id_], CANCELLED)
            self.content.pop(id_, None)
            self.seen.pop(id_, None)

        @invariant()
        def results_are_for_their_text_and_never_change(self):
            for id_, (_, texts) in self.content.items():
                for index, result in enumerate(bench.results(id_)):
                    assert result == self.seen[id_].get(index, result)
                    if result:
                        assert result.verdict == "unscored" or result.answer == texts[index]
                        self.seen[id_][index] = result

        @invariant()
        def every_key_expires(self):
            assert [key for key in bench.redis.scan_iter() if bench.redis.ttl(key) == -1] == []

        def teardown(self):
            for claim in self.claims:
                bench.finish(claim)
            bench.drain()
            assert all(all(bench.results(id_)) for id_ in self.content)
            bench.groups.forget(list(self.content), CANCELLED)
            assert {re.sub(":.*", "", key) for key in bench.names()} <= {
                "totals",
                "heartbeats",
                "client",
                "inbox",
                "counters",
                "incidents",
            }
            assert bench.redis.hkeys("rewardq:totals") in ([], [b"last_sweep"])

    quick = settings(
        max_examples=60,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Store, settings=quick)


def test_cheap_checks_share_a_task_across_groups_and_equal_programs_share_one(bench):
    groups = [(Math(gold=number), ["a", "b"]) for number in range(50)] + [(CODE, ["p", "q", "p"]), (CODE, ["q"])]
    bench.groups.submit(many_parts(groups, replace=False))
    assert [sum(map(len, claim.texts)) for claim in bench.drain()] == [100, 2, 2]


def test_small_submissions_that_wait_become_one_batch(bench):
    for number in range(300):
        bench.groups.submit([one_part(Math(gold=number), ["a"], None)])
    assert [len(claim.texts) for claim in bench.drain()] == [1, 1, 256, 42]


def test_the_broker_holds_only_a_window_of_a_large_backlog(bench):
    bench.groups.submit([one_part(CODE, map(str, range(500)), None)])
    assert bench.redis.llen("code") == 2
    assert len(bench.drain()) == 500


def test_a_large_check_is_sent_to_redis_once(bench):
    size = 20 << 20
    checks = [Stdio(inputs=["x" * size], outputs=["1"]) for _ in range(4)]
    for step in range(2):
        bench.groups.submit(
            many_parts([(check, [f"{step} {n}" for n in range(16)]) for check in checks], replace=False)
        )
    assert len(bench.drain()) == 32
    assert size < bench.redis.info("stats")["total_net_input_bytes"] < 1.1 * size


def test_scored_text_is_kept_within_a_budget_oldest_first_and_failures_last(redis_server):
    bench = Bench(redis_server, keep_mb=1)
    for id_, verdict in [("failed", Verdict.TIME_LIMIT), *((str(number), Verdict.CORRECT) for number in range(5))]:
        bench.groups.submit([one_part(Math(gold=id_), ["x" * 300_000], id_)])
        bench.drain(verdict)
    ids = ["failed", *"01234"]
    assert [id_ for id_ in ids if bench.redis.hexists(f"rewardq:group:default:{id_}", "t0")] == ["failed", "3", "4"]
    assert sum(key.startswith("check:") for key in bench.names()) == 3
    assert all(all(bench.results(id_)) for id_ in ids)


def test_expired_groups_leave_nothing_and_free_their_room(redis_server):
    bench = Bench(redis_server, retention=1, max_pending_mb=0)
    bench.groups.submit([one_part(MATH, ["scored"], None)])
    bench.drain()
    bench.groups.submit([one_part(CODE, ["a", "b", "c"], None)])

    def only_the_worker_is_left():
        bench.work.beat(WORKER, [], {}, leaving=False)
        return not any(re.match("group|check", key) for key in bench.names()) and not {"open", "kept"} & bench.names()

    wait_for(only_the_worker_is_left, "the sweep")
    assert bench.drain() == []
    assert bench.names() <= {"totals", "workers", "heartbeats", "inbox:" + bench.groups._id}
    assert not isinstance(bench.groups.submit([one_part(MATH, ["new"], None)])[0], Refusal)
