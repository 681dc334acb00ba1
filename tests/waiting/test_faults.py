"""Waiting calls keep the queue's promises when processes die, stop or lack what the calls need."""

import asyncio
import os
import signal

import pytest
from aiohttp import web

import rewardq
from rewardq import Custom, LLMJudge, Math
from tests.processes import is_running, wait_for

pytestmark = pytest.mark.slow

NUMBERS = [str(n) for n in range(50)]


def test_calls_survive_a_killed_worker(start_waiting_worker, own_client, own_model, gate, redis_server):
    answering = own_model.reply
    own_model.reply = lambda _: asyncio.Event().wait()
    # With no worker yet they go by way of a pool child, as a released client's always do.
    groups = own_client.submit_many(
        [
            (gate.check, NUMBERS),
            (LLMJudge(gold="a"), [f"RIGHT {n}" for n in NUMBERS]),
            (Math(gold=7, second_opinion=True), [rf"\boxed{{\text{{RIGHT {'very ' * n}much}}}}" for n in range(50)]),
        ]
    )
    first = start_waiting_worker(REWARDQ_DEAD_AFTER=3, **own_model.variables)
    gate.wait_for_runs(50)
    wait_for(lambda: own_model.in_flight == 100)
    family = first.family()
    first.kill()
    wait_for(lambda: not any(map(is_running, family)), "the waiters to die with their worker")
    own_model.reply = answering
    gate.open()
    start_waiting_worker(REWARDQ_DEAD_AFTER=3, **own_model.variables)
    assert [group.rewards for group in own_client.gather(groups)] == [list(range(50)), [1] * 50, [1] * 50]
    assert redis_server.counter("interruptions:worker_died") == 150
    own_client.close()
    assert redis_server.counter("verdicts:llm_judge:correct") == 50


def test_calls_survive_a_killed_or_stopped_waiter_and_cut_connections(shared, gate):
    group = shared.client.submit(gate.check, NUMBERS)
    os.kill(gate.wait_for_runs(50)[-1][1], signal.SIGKILL)
    waiter = gate.wait_for_runs(100)[-1][1]
    shared.redis.cut_connections()
    brief = shared.client.submit(Custom(name="held", params=gate.check.params, time_limit=0.25), ["7"])
    gate.wait_for_runs(101)
    os.kill(waiter, signal.SIGSTOP)  # so that only the hard limit of the brief call can end it
    gate.open()
    assert [each.rewards for each in shared.client.gather([group, brief])] == [list(range(50)), [7]]
    assert "killed at a call's hard limit" in shared.worker.log


def test_a_stopping_worker_finishes_its_calls_or_hands_them_back(start_waiting_worker, own_client, gate, redis_server):
    hurried = start_waiting_worker(REWARDQ_DRAIN=0, REWARDQ_JUDGE_CONCURRENCY=20)
    group = own_client.submit(gate.check, NUMBERS)
    gate.wait_for_runs(20)
    hurried.process.terminate()
    assert hurried.process.wait(60) == 0
    assert redis_server.counter("interruptions:handed_back") == len(gate.runs) == 20

    patient = start_waiting_worker(REWARDQ_DRAIN=200)
    gate.wait_for_runs(70)
    patient.process.terminate()
    wait_for(lambda: "Warm shutdown" in patient.log)
    gate.open()
    assert patient.process.wait(60) == 0
    assert own_client.gather([group])[0].rewards == list(range(50))
    assert len(gate.runs) == 70


def test_calls_go_to_a_worker_that_has_the_model_and_end_when_none_has(start_waiting_worker, own_client, own_model):
    start_waiting_worker("-n", "without", REWARDQ_CUSTOM="")
    checks = [LLMJudge(gold="a"), Math(gold=7, second_opinion=True), Custom(name="run")]
    completions = ["RIGHT", r"\boxed{\text{RIGHT as a week}}", "return 1"]
    able = start_waiting_worker("-n", "with", REWARDQ_DRAIN=0, **own_model.variables)
    for _ in range(3):
        assert [result.reward for result in own_client.score_each(checks, completions)] == [1, 1, 1]
    able.process.terminate()
    able.process.wait(60)
    results = own_client.score_each(checks, completions)
    assert [result.verdict for result in results] == ["unscored"] * 3
    assert ["REWARDQ_JUDGE_URL" in result.detail for result in results] == [True, True, False]


def test_a_worker_with_a_wrong_key_leaves_the_calls_to_another(start_waiting_worker, own_client, own_model):
    async def guarded(asked):
        return "Verdict: correct" if asked.headers["Authorization"] == "Bearer right" else web.Response(status=401)

    own_model.reply = guarded
    check = LLMJudge(gold="a")
    wrong = start_waiting_worker("-n", "wrong", REWARDQ_CUSTOM="", REWARDQ_JUDGE_KEY="wrong", **own_model.variables)
    assert own_client.score(check, NUMBERS[:5]).rewards == [None] * 5
    wait_for(lambda: "It keeps failing at calls to the judge model" in wrong.log)
    start_waiting_worker("-n", "right", REWARDQ_CUSTOM="", REWARDQ_JUDGE_KEY="right", **own_model.variables)
    wait_for(lambda: own_client.score(check, ["first"]).rewards == [1])
    assert own_client.score(check, NUMBERS).rewards == [1] * 50


def test_the_local_cluster_waits_too(own_model, monkeypatch):
    async def together(_):
        while own_model.most_in_flight < 200:
            await asyncio.sleep(0.1)
        return "Verdict: correct"

    own_model.reply = together
    for name, value in own_model.variables.items():
        monkeypatch.setenv(name, value)
    with rewardq.connect() as client:
        assert client.score(LLMJudge(gold="a"), [str(n) for n in range(200)]).rewards == [1] * 200
