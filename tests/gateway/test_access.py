import os
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.gateway.serving import SERVE, serving

SAMPLE = {"response": "4", "label": "4"}


@pytest.fixture(scope="module")
def guarded(cluster_url):
    with serving(cluster_url, "--token", "secret") as address:
        yield address


def refusal(command):
    environment = os.environ | {"REWARDQ_TOKEN": ""}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
    assert finished.returncode == 2
    assert "Traceback" not in finished.stderr
    return finished.stderr


def test_the_default_address_is_loopback(address):
    assert address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_it_does_not_listen_beyond_loopback_without_a_token(host):
    assert "REWARDQ_TOKEN" in refusal([*SERVE, "--host", host])


def test_a_taken_port_is_explained(address):
    assert "already in use" in refusal([*SERVE, "--port", address.rpartition(":")[2]])


def test_a_wrong_redis_url_is_an_error_at_the_start(tmp_path):
    assert "absent.sock" in refusal([*SERVE, "--port", "0", "--url", f"unix://{tmp_path}/absent.sock"])


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['fastapi'] = None; from rewardq.cli import main; main()"
    assert "`http` extra" in refusal([sys.executable, "-c", program, "serve"])


@pytest.mark.parametrize(
    ("credentials", "status"),
    [
        ({"headers": {"Authorization": "Bearer secret"}}, 200),
        ({"auth": ("rewardq", "secret")}, 200),
        ({}, 401),
        ({"headers": {"Authorization": "Bearer secre"}}, 401),
        ({"headers": {"Authorization": b"Bearer \xe9"}}, 401),
        ({"headers": {"Authorization": b"Basic \xe9"}}, 401),
        ({"auth": ("secret", "")}, 401),
    ],
)
def test_only_the_token_opens_a_guarded_server(guarded, credentials, status):
    assert (
        httpx.post(f"{guarded}/slime", json=SAMPLE, timeout=120, trust_env=False, **credentials).status_code == status
    )


def test_every_call_of_a_guarded_server_needs_the_token(guarded):
    with httpx.Client(base_url=guarded, timeout=120, trust_env=False) as http:
        paths = http.get("/openapi.json").json()["paths"]
        assert {http.post(path).status_code for path in [*paths.keys() - {"/health"}, "/get_reward"]} == {401}
        assert http.get("/health").status_code == 200


@pytest.mark.parametrize("headers", [{"Origin": "http://other.invalid"}, {"Origin": "null"}, {"Host": "other.invalid"}])
def test_another_sites_page_is_refused(http, headers):
    assert http.post("/slime", json=SAMPLE, headers=headers).status_code == 403


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused(http, chunked):
    chunks = [b" " * (1 << 20)] * 7
    reply = http.post("/slime", content=iter(chunks) if chunked else b"".join(chunks))
    assert reply.status_code == 413
    assert "6 MiB" in reply.json()["error"]
    assert http.post("/slime", json=SAMPLE).json() == 1


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_each_example_on_the_api_page_can_be_sent_with_no_internet(guarded):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{guarded}/docs")
        page.get_by_label("Token").fill("secret")
        expect(page.locator("form")).to_have_count(7)
        for form in page.locator("form").all():
            form.get_by_role("button").click()
            expect(form.locator("output")).to_contain_text("200 OK", timeout=120_000)
    assert all(url.startswith(guarded) for url in requested)
