"""Headless Chromium, and a cluster in which the test's own process stands in for the workers."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

import rewardq
from rewardq.store.inspection import Inspector
from tests.operator_fixtures import *  # noqa: F403
from tests.processes import RedisServer
from tests.programs import Flower
from tests.store.bench import Bench

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
MILLISECONDS = 90_000


@pytest.fixture(scope="module")
def browser(tool):
    path = tool("chromium")
    expect.set_options(timeout=MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser):
    """`visit(flower, path)` opens a page. With a `login`, the browser answers a request for one as its user would."""
    pages, errors = [], []

    def opened(flower, path, login=None, **options):
        credentials = login and dict(zip(("username", "password"), login, strict=True))
        pages.append(page := browser.new_page(http_credentials=credentials, **options))
        page.set_default_timeout(MILLISECONDS)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(flower.url + path)
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stage")
    with RedisServer(folder / "redis") as server, Flower(folder / "flower", REWARDQ_URL=server.url) as flower:
        yield server, flower.wait_until_ready()


@pytest.fixture
def stage(shared_stage):
    """An empty Redis with a Flower and no worker. `stage.submit(namespace, groups)` fills it."""
    server, flower = shared_stage
    server.redis.flushall()
    bench = Bench(server)

    def submit(namespace, groups):
        with rewardq.connect(server.url, namespace=namespace) as client:
            return client.submit_many(groups)

    return SimpleNamespace(server=server, flower=flower, bench=bench, store=Inspector(bench.work.link), submit=submit)
