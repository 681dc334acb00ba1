"""What the store keeps for operators: each namespace's figures, the lists of groups, and the failures."""

import sys

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rewardq
from rewardq import Result
from rewardq.checks.run import Run
from rewardq.client.validation import one_part
from rewardq.display import phrases
from rewardq.display.escaping import one_line, plain
from rewardq.store.for_client import GroupRef
from rewardq.store.for_worker import Interruption, Lease
from rewardq.store.inspection import Inspector
from rewardq.store.search import Search
from tests.processes import wait_for
from tests.store import layout
from tests.store.bench import Bench

pytestmark = pytest.mark.slow

MATH, EVALUATE = rewardq.Math(gold=1), rewardq.Custom(name="evaluate")
QUICK = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def bench(redis_server):
    return Bench(redis_server)


@pytest.fixture
def store(bench):
    return Inspector(bench.work.link)


def state_of(store, name):
    return next(state for state in store.namespaces() if state.name == name)


def test_status_gives_each_namespace_its_own_rewards(cluster, run):
    with rewardq.connect(cluster.url, namespace="mixed") as client:
        client.score(MATH, [r"\boxed{1}", r"\boxed{1}", r"\boxed{2}"])
        client.score(EVALUATE, ["0.5"])
        client.score(rewardq.Custom(name="evaluate", time_limit=0.1), ["sum(range(10**12))"])  # killed, then recovered
        client.score(rewardq.Stdio(inputs=[], outputs=[]), ["x"])
    cluster.client.score(MATH, [r"\boxed{5}"])
    (state,) = run(cluster.url, "status", "--json", "--namespace", "mixed").json["namespaces"]
    verdicts = {"correct": 2, "wrong": 1, "partial": 1, "time_limit": 1, "bad_check": 1}
    assert state["rewards"] == {"verdicts": verdicts, "mean": 2.5 / 5}
    assert {kind: each["mean"] for kind, each in state["by_kind"].items()} == {
        "math": 2 / 3,
        "custom": 0.25,
        "stdio": None,
    }
    assert sum(sum(each["rewards"]["verdicts"].values()) for each in state["history"]) == 6
    row = next(line for line in run(cluster.url, "status").out.splitlines() if line.split()[:1] == ["mixed"])
    assert (row.split()[4:6], "33% correct" in row) == (["6", "0.5"], True)


def test_a_snippet_takes_a_share_of_the_workers_and_gives_no_reward(cluster):
    with rewardq.connect(cluster.url, namespace="tools") as client:
        assert client.run("print(1)").stdout == "1\n"
        assert client.run("while True: pass", time_limit=0.1).verdict == "time_limit"
    state = state_of(cluster.store, "tools")
    assert (state.rewards.completions, state.history, state.worker_share > 0) == (0, [], True)
    assert cluster.store.overview("tools").incidents == cluster.store.groups("tools", scored=True) == []
    assert 'kind="run"' not in cluster.flower.get("/metrics").text


def test_a_waiting_snippet_counts_for_its_namespace(bench, store):
    bench.groups.submit([one_part(Run(), ["print(1)"] * 9, None)])
    assert [(state.name, state.waiting) for state in store.namespaces()] == [("default", {"code": 9})]


def test_the_largest_rewards_are_still_scored(cluster):
    with rewardq.connect(cluster.url, namespace="vast") as client:
        rewards = [sys.float_info.max, sys.float_info.max, -sys.float_info.max]
        assert client.score(EVALUATE, list(map(repr, rewards))).rewards == rewards
    assert state_of(cluster.store, "vast").rewards.completions == 3


def test_the_share_of_workers_counts_what_is_still_running(redis_server, bench, store):
    for name, count in (("holds", 1), ("waits", 5)):
        with rewardq.connect(redis_server.url, namespace=name) as client:
            client.submit(EVALUATE, ["1"] * count)
    bench.claim("code")
    wait_for(lambda: state_of(store, "holds").worker_share, "some time to pass")
    figures = [(each.name, each.waiting, each.running, each.worker_share) for each in store.namespaces()]
    assert figures == [("waits", {"code": 5}, 0, 0), ("holds", {}, 1, 1)]


def test_history_is_bounded_and_expires(redis_server, bench, store):
    for number in range(105):
        with rewardq.connect(redis_server.url, namespace=f"run{number}") as client:
            client.submit(MATH, ["1"])
        bench.drain()
    keys = redis_server.redis.keys(layout.history("*"))
    assert len(keys) == len(store.namespaces()) == 100
    assert layout.history("run104").encode() in keys
    assert all(0 < redis_server.redis.ttl(key) <= 3600 for key in (*keys, layout.NAMESPACES))


def test_an_interval_takes_the_place_of_the_one_an_hour_before(redis_server, own_client, bench, store):
    now = redis_server.redis.time()[0] // 10
    for interval in range(now - 360 - 5, now - 5):
        sums = {"start": interval * 10_000, "verdicts:math:wrong": 1}
        redis_server.redis.hset(layout.history("default"), interval % 360, msgspec.msgpack.encode(sums))
    id_ = own_client.submit(MATH, ["1"])
    bench.drain()
    own_client.gather([id_])
    own_client.close()
    history = state_of(store, "default").history
    assert redis_server.redis.hlen(layout.history("default")) == 360
    assert (len(history), history[0].seconds_ago) == (60, 3600)
    assert history[-1].rewards.verdicts["correct"] == 1
    assert {each.rewards.verdicts["wrong"] for each in history[:-2]} == {6}


def test_every_group_of_a_failed_batch_is_listed(own_client, bench, store):
    own_client.submit_many((MATH, [f"{group}.{n}" for n in range(8)], f"q{group}") for group in range(32))
    task = bench.claim("math").task
    why = Interruption(cause="error", detail="It broke.", result=Result.unscored("It broke."))
    bench.work.recover(Lease(task.id, task.lease, "w"), why)
    listed = {(each.group, each.index, each.completions) for each in store.overview().incidents}
    assert listed == {(f"q{group}", 0, 8) for group in range(32)}


def test_equal_failures_of_a_group_are_counted_in_one_row(cluster):
    cluster.client.score(rewardq.Stdio(inputs=[], outputs=[]), ["x"] * 5, group_id="no tests")
    (incident,) = cluster.store.overview(search="no tests").incidents
    assert (incident.outcome, incident.index, incident.completions) == ("bad_check", 0, 5)


def test_a_missed_deadline_is_listed_once_with_what_it_lacked(own_client, bench, store):
    own_client.submit(EVALUATE, ["1"] * 3, group_id="slow")
    bench.finish(bench.claim("code"))
    for _ in range(3):
        own_client.gather(["slow"], timeout=0.05)
    (incident,) = store.overview().incidents
    assert (incident.group, incident.index, incident.completions, incident.outcome) == ("slow", 1, 2, "late")
    assert 0 < bench.redis.ttl(layout.MISSED) <= 3600


def test_finished_groups_come_newest_first_from_every_list(own_client, bench, store):
    ids = [f"q{number}" for number in range(30)]
    for id_ in ids:
        own_client.submit(MATH, ["1"], group_id=id_)
        bench.drain()
        wait_for(lambda id_=id_: store.group("default", id_).seconds > 0.005, "Redis's clock to move")
    bench.groups.acknowledge(list(map(GroupRef, ids[::3])))
    for most in (1, 7, 100):
        assert [group.id for group in store.groups(scored=True, most=most)] == ids[::-1][:most]


@QUICK
@given(st.text("q1[] /and", min_size=1), st.integers(0, 65_535), st.integers(1, 2000))
def test_any_label_finds_its_completion(group, index, completions):
    search = Search.of(phrases.label(group, index, completions))
    assert (search.finds(group), search.index_in(group)) == (True, index)


def test_a_label_finds_an_adapters_group_by_its_name(own_client, store):
    own_client.submit_many((MATH, ["1"], id_) for id_ in ("step7/q3/0a1b", "step7/q30/2c3d"))
    assert [group.id for group in store.groups(search="step7/q3[0]")] == ["step7/q3/0a1b"]


def test_inspect_shows_the_failing_test_with_the_start_of_its_output(cluster, run):
    check = rewardq.Stdio(inputs=["in"], outputs=["out"])
    group = cluster.client.score(check, ["```python\nprint('é' * 100_000)\n```"])
    failure = run(cluster.url, "inspect", group.id, 0, "--json").json["failure"]
    assert (failure["input"], failure["expected"], failure["actual"]) == ("in", "out", "é" * 997 + "...")
    assert "expected  out" in run(cluster.url, "inspect", group.id, 0).out


def test_brackets_that_are_part_of_an_id_name_no_completion():
    assert Search.of("q[4]").index_in("step/q[4]") is None


@QUICK
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\r\n\t\x1b\x85\x9b\u202e\u2028\u2066\ud800")))
def test_no_text_can_control_a_terminal_or_leave_its_cell(text):
    assert not set(plain(text).encode().decode()) & set("\r\x1b\x85\x9b\u202e\u2028\u2066")
    assert len(one_line(text).splitlines()) <= 1
