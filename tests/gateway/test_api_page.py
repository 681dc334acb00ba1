"""The API page, in headless Chromium."""

import json
import sqlite3

import pytest
from playwright.sync_api import expect, sync_playwright

from ops.judge_server import JudgeServer
from rewardq.checks import REWARD_KINDS
from rewardq.gateway.examples import GROUPS
from tests.gateway.serving import serving

pytestmark = pytest.mark.slow

FLAGS = ("--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run")


def test_there_is_an_example_of_each_kind():
    assert {example["value"]["check"]["kind"] for example in GROUPS.values()} == REWARD_KINDS.keys()


async def knows_middlemarch(asked):
    return "Verdict: correct" if "Evans" in asked.prompt else "Verdict: incorrect"


@pytest.fixture
def page(tool, redis_server, start_worker, tmp_path):
    """The page of a server with a token, once the token is entered. It may ask no other server for anything."""
    tool("g++")
    (tmp_path / "rewards.py").write_text("def short(completion, limit): return len(completion) <= limit")
    sqlite3.connect(tmp_path / "shop.sqlite").executescript("CREATE TABLE items (name)").connection.close()
    with (
        JudgeServer(knows_middlemarch) as model,
        serving(redis_server.url, "--token", "secret") as address,
        sync_playwright() as playwright,
    ):
        start_worker(
            "-c",
            "1",
            REWARDQ_CUSTOM=f"short={tmp_path}/rewards.py:short",
            REWARDQ_SQL_DATABASES=tmp_path,
            **model.variables,
        )
        page = playwright.chromium.launch(executable_path=tool("chromium"), args=FLAGS).new_page()
        page.set_default_timeout(120_000)
        faults = []
        page.route(lambda url: not url.startswith(address), lambda route: (faults.append(route.request), route.abort()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda response: response.status >= 400 and faults.append(response))
        page.goto(address)
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".modal-ux input").fill("secret")
        page.get_by_role("button", name="Apply credentials").click()
        page.locator(".modal-ux .btn-done").click()
        yield page
    assert not faults


def send(page, operation):
    with page.expect_response(lambda response: response.request.resource_type == "fetch") as waited:
        operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("200", timeout=120_000)
    return json.loads(waited.value.body())


def test_every_example_can_be_sent_with_no_outside_request(page):
    operations = page.locator(".opblock")
    expect(operations).to_have_count(13)
    for operation in operations.all():
        operation.locator(".opblock-summary-control").click()
        assert send(page, operation) is not None
        operation.locator(".opblock-summary-control").click()  # each open one slows the page
    score = operations.first
    score.locator(".opblock-summary-control").click()
    for name, example in GROUPS.items():
        score.locator(".opblock-section-request-body .examples-select select").select_option(name)
        expect(score.locator("textarea")).to_have_value(json.dumps(example["value"], indent=2))
        assert send(page, score)["rewards"] == [1, 0], name


@pytest.mark.parametrize(("token", "status"), [("wrong", "401"), ("secret", "400")])
def test_the_page_knows_a_refusal(tool, redis_server, token, status):
    with serving(redis_server.url, "--token", "secret") as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=tool("chromium"), args=FLAGS).new_page()
        page.set_default_timeout(120_000)
        page.goto(address)
        page.set_extra_http_headers({"Authorization": f"Bearer {token}"})
        score = page.locator(".opblock").first
        score.locator(".opblock-summary-control").click()
        score.locator("textarea").fill('{"check": {"kind": "none"}, "completions": ["1"]}')
        score.get_by_role("button", name="Execute").click()
        expect(score.locator(".live-responses-table tbody .response-col_status")).to_have_text(status, timeout=120_000)
