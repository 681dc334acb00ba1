"""Flower as an operator sees it, in headless Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import rewardq
from tests.processes import is_running, wait_for

pytestmark = pytest.mark.slow

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
MILLISECONDS = 90_000
MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"


@pytest.fixture(scope="module")
def browser(tool):
    path = tool("chromium")
    expect.set_options(timeout=MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def open_page(browser, cluster):
    """With `logged_in`, the browser answers a request for the login as its user would."""
    pages, errors = [], []

    def opened(path, *, logged_in=False):
        login = dict(zip(("username", "password"), cluster.flower.login, strict=True)) if logged_in else None
        pages.append(page := browser.new_page(http_credentials=login))
        page.set_default_timeout(MILLISECONDS)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(cluster.flower.url + path)
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def gathering(cluster):
    """`gathering(group_id)` is a trainer that waits, for far longer than the test does."""
    with ThreadPoolExecutor() as threads:
        ids = []

        def start(group_id):
            ids.append(group_id)
            return threads.submit(lambda: cluster.client.gather([group_id], timeout=3000)[0])

        yield start
        cluster.client.cancel(ids)


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.get_by_role("searchbox").press("Enter")


def test_stuck_task_is_found_by_its_group_id_and_terminated(cluster, hang, open_page, gathering):
    hang("step3/other")
    child = psutil.Process(hang("step3/q17", "1").pid)
    gatherer = gathering("step3/q17")

    page = open_page("/", logged_in=True)
    page.get_by_role("link", name="Scoring").click()
    expect(page.locator("#running tbody tr")).to_have_count(2)
    search(page, "q17")
    row = page.locator("#running tbody tr")
    expect(row).to_have_count(1)
    expect(row).to_contain_text(re.compile(rf"step3/q17\[0\].*custom.*celery@node1 pid {child.pid}", re.S))
    assert not gatherer.done()
    row.get_by_role("button", name="Terminate").click()

    group = gatherer.result(90)
    assert (group.complete, group.rewards) == (True, [None, 1.0])
    assert group.results[0].detail == "Terminated by an operator."
    wait_for(lambda: not is_running(child), "the child to die")
    assert [task.group for task in cluster.store.running()] == ["step3/other"]

    expect(page.locator("#rq-message")).to_have_text("Terminated step3/q17[0].")
    page.locator("#incidents").get_by_role("link", name="step3/q17[0]").click()
    expect(page.locator("#result")).to_contain_text(re.compile("unscored.*Terminated by an operator", re.S))
    expect(page.locator("#completion")).to_contain_text("pthread_mutex_lock")


def test_flowers_own_search_and_button_end_a_stuck_task(cluster, hang, open_page, gathering):
    cluster.client.score(rewardq.Math(gold=1), ["1"], group_id="step4/easy")
    task = hang("step4/q9")
    gatherer = gathering("step4/q9")
    child, path = psutil.Process(task.pid), f"/api/task/info/{task.message_ids[-1]}"
    wait_for(lambda: "STARTED" in cluster.flower.get(path).text, "Flower to hear of the task")

    page = open_page("/tasks", logged_in=True)
    search(page, "step4/q9")
    row = page.locator("#tasks-table tbody tr")
    expect(row).to_have_count(1)
    expect(row).to_contain_text("custom, 1 completion, limit 600 s, namespace default, group step4/q9[0]")
    row.get_by_role("link").first.click()
    page.get_by_role("button", name="Terminate").click()

    assert gatherer.result(90).results[0].detail == "Terminated by an operator."
    wait_for(lambda: not is_running(child), "the child to die")
    wait_for(lambda: '"event": "abnormal_end", "namespace": "default", "group": "step4/q9"' in cluster.worker.log)
    wait_for(lambda: "REVOKED" in cluster.flower.get(path).text, "Flower to hear of its end")
    page.reload()
    expect(page.locator("#task-page")).to_contain_text("unscored: Terminated by an operator.")


def test_markup_in_a_completion_and_a_group_id_is_shown_as_text(cluster, hang, open_page):
    group_id, completion = f" \"'&index=9#{MARKUP}", f"</code></pre>{MARKUP} \ud800\x00\u202e \\boxed{{{MARKUP}}}"
    cluster.client.score(rewardq.Math(gold="<b>1</b>"), [completion], group_id=group_id)
    cluster.client.score(rewardq.Custom(name="evaluate"), [f"int({MARKUP!r})"], group_id=f"failed {MARKUP}")
    hang(f"running {MARKUP}")

    def assert_is_text(*places):
        for place in places:
            expect(page.locator(place)).to_contain_text(MARKUP)
        assert page.locator("main script, main img, main b").count() == 0
        assert page.evaluate("window.ran") is None

    page = open_page("/tasks")
    assert_is_text("#tasks-table")
    page.get_by_role("link", name="Scoring").click()
    assert_is_text("#running", "#groups", "#incidents")
    search(page, group_id)
    expect(page.locator("#groups tbody tr")).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_have_value(group_id.strip())
    page.locator("#groups").get_by_role("link").click()
    assert_is_text("h1")
    page.get_by_role("link", name="[0]").click()
    assert_is_text("h1", "#completion", "#result")
    expect(page.locator("#completion code")).to_contain_text(rf"</code></pre>{MARKUP} \ud800\x00\u202e")
    expect(page.locator("#check")).to_contain_text("<b>1</b>")


def test_page_follows_the_cluster_without_a_reload(cluster, hang, open_page):
    page = open_page("/rewardq?search=latecomer")
    expect(page.locator("#running")).to_contain_text("none")
    hang("latecomer")
    expect(page.locator("#running")).to_contain_text("latecomer[0]")
