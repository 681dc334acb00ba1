"""Checks that wait on a service, hundreds on one worker, as operators see them."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import rewardq
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.inspection import Inspector
from tests.processes import wait_for
from tests.programs import Flower
from tests.waiting.conftest import CUSTOM

pytestmark = pytest.mark.slow


def test_calls_are_listed_apart_from_slots_and_one_can_be_terminated(
    started, redis_server, start_worker, own_client, gate, visit, run
):
    flower = started(Flower, REWARDQ_URL=redis_server.url)
    start_worker("-c", "1", REWARDQ_CUSTOM=CUSTOM, REWARDQ_JUDGE_CONCURRENCY=200)
    store = Inspector(Link(Address.parse(redis_server.url)))
    wait_for(lambda: store.overview().service.slots, "the waiters")
    own_client.submit(replace(gate.check, name="held"), ["1"] * 230, group_id="asked")
    gate.wait_for_runs(200)
    with rewardq.connect(redis_server.url, namespace="answers") as other:
        other.score(rewardq.Math(gold=1), [rf"\boxed{{{number}}}" for number in range(200)])

    status = run(redis_server.url, "status", "--json").json
    assert [(each["waiting"], each["running"]) for each in (*status["queues"], status["service"])] == [
        (0, 0),
        (0, 0),
        (30, 200),
    ]
    figures = [(each["name"], each["waiting"], each["running"], each["worker_share"]) for each in status["namespaces"]]
    assert figures == [("default", {"service": 30}, 200, 0), ("answers", {}, 0, 1)]
    assert "0 of 1, and 200 on a service" in run(redis_server.url, "status").out
    assert len(run(redis_server.url, "stuck", "--after", 0, "--json").json["stuck"]) == 200
    assert 'rewardq_queue_waiting_tasks{queue="service"} 30' in flower.wait_until_ready().get("/metrics").text

    page = visit(flower, "/rewardq", flower.login)
    expect(page.locator("#queue-service")).to_contain_text(re.compile(r"30.*200 running on 1 worker", re.S))
    expect(page.locator("#running h2")).to_contain_text("1 to 25 of 200")
    page.goto(f"{flower.url}/rewardq?search=asked[7]")
    page.get_by_role("button", name="Terminate").click()
    expect(page.locator("#rq-message")).to_have_text("Terminated asked[7].")
    gate.wait_for_runs(201)
    gate.open()
    assert own_client.gather(["asked"], timeout=90)[0].rewards == [1] * 7 + [None] + [1] * 222
    assert len(gate.runs) == 230
