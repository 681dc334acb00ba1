"""Flower as an operator sees it, in headless Chromium."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from playwright.sync_api import expect

import rewardq
from tests.processes import Worker, is_running, wait_for
from tests.programs import Flower

pytestmark = pytest.mark.slow

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"


@pytest.fixture
def open_page(visit, cluster):
    return lambda path, logged_in=False: visit(cluster.flower, path, cluster.flower.login if logged_in else None)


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


def test_terminate_spares_an_equal_program_of_another_group(cluster, open_page):
    check = rewardq.Stdio(inputs=[""], outputs=[""], time_limit=600, total_time_limit=600)
    program = "```python\nimport time\ntime.sleep(600)\n```"
    cluster.client.submit_many([(check, [program], "twin/a"), (check, [program], "twin/b")])
    first = wait_for(lambda: cluster.store.entry("default", "twin/a", 0).running, "the task to start")
    child = psutil.Process(first.pid)

    page = open_page("/rewardq", logged_in=True)
    row = page.locator("#running tbody tr")
    expect(row).to_contain_text(re.compile(r"twin/a\[0\]\s+in a task of 2"))
    row.get_by_role("button", name="Terminate").click()
    assert cluster.client.gather(["twin/a"], timeout=90)[0].results[0].detail == "Terminated by an operator."
    wait_for(lambda: not is_running(child), "the child to die")
    page.mouse.move(0, 0)
    expect(row).to_contain_text("twin/b[0]")
    assert cluster.store.entry("default", "twin/b", 0).state == "running"


def test_a_killed_workers_tasks_can_be_terminated_and_stop_being_active(started, redis_server, own_client, gate, visit):
    flower = started(Flower, REWARDQ_URL=redis_server.url).wait_until_ready()
    worker = started(
        Worker, redis_server.url, "-c", "2", "-n", "celery@doomed", REWARDQ_DEAD_AFTER=4
    ).wait_until_ready()

    def active():
        return [each.get("active") for each in flower.get("/workers", json=1).json()["data"]]

    def states():
        return {task["args"].split()[-1]: (task["state"], id_) for id_, task in flower.get("/api/tasks").json().items()}

    wait_for(active, "Flower to hear the worker")
    own_client.submit_many([(gate.check, ["1"], "ended"), (gate.check, ["0"], "left")])
    gate.wait_for_runs(2)
    wait_for(lambda: active() == [2] and {state for state, _ in states().values()} == {"STARTED"}, "both to start")
    page = visit(flower, f"/task/{states()['ended[0]'][1]}", flower.login)
    worker.signal_all(9)

    page.get_by_role("button", name="Terminate").click()
    expect(page.locator("#toast-container")).to_contain_text("Terminated ended[0].")
    assert own_client.gather(["ended"], timeout=90)[0].results[0].detail == "Terminated by an operator."

    wait_for(lambda: active() == [0] and {state for state, _ in states().values()} == {"FAILURE"}, "both to be lost")
    page = visit(flower, f"/task/{states()['left[0]'][1]}", flower.login)  # the first page is about to reload itself
    expect(page.locator("#task-page")).to_contain_text("lost: Its worker stopped reporting on it.")
    assert not flower.get("/api/tasks", state="STARTED").json()


@pytest.mark.parametrize(
    ("check", "completion", "sides"),
    [
        (
            rewardq.Stdio(inputs=["1 2\n", "30 4\n", "5 5\n"], outputs=["3\n", "34\n", "10\n"], scoring="fraction"),
            "```python\ninput()\nprint(3, end='\\r\\n')\n```",
            {"input": "30 4", "expected": "34", "actual": "3"},
        ),
        (
            rewardq.Call(fn_name="f", inputs=[[1, 2]], outputs=[[3]]),
            "```python\ndef f(a, b):\n    print('noise')\n    return [a, b]\n```",
            {"input": "f(1, 2)", "expected": "[3]", "actual": "[1, 2]"},
        ),
        (
            rewardq.Asserts(tests=["assert f(1)", "assert f(0)"]),
            "```python\ndef f(a): return a\n```",
            {"source": "assert f(0)"},
        ),
        (
            rewardq.Stdio(inputs=["1500"], outputs=["".join(f"{n}\n" for n in range(1, 1501))]),
            "```python\nfor n in range(1, 1501): print(-n if n == 701 else n)\n```",
            {
                "input": "1500",
                "expected": "[... from line 698 ...]\n698\n699\n700\n701\n702\n703\n704\n[...]",
                "actual": "[... from line 698 ...]\n698\n699\n700\n-701\n702\n703\n704\n[...]",
            },
        ),
        (
            rewardq.Call(fn_name="f", inputs=[[1500]], outputs=[[{"n": n} for n in range(1500)]]),
            "```python\ndef f(count): return [{'n': -n if n == 700 else n} for n in range(count)]\n```",
            {"input": "f(1500)", "expected": "at [700]['n']: 700", "actual": "at [700]['n']: -700"},
        ),
        (
            rewardq.Call(fn_name="f", inputs=[[50]], outputs=[list(range(50))]),
            "```python\ndef f(count): return list(range(count - 1))\n```",
            {"input": "f(50)", "expected": "at [49]: 49", "actual": "at [49]: <nothing>"},
        ),
        (rewardq.Math(gold="1/2"), r"\boxed{3}", {"expected": "1/2", "actual": "3"}),
        (rewardq.Math(gold="1/2"), r"\boxed{0.5}", {}),
    ],
    ids=["stdio", "call", "asserts", "long output", "long value", "short value", "math", "correct"],
)
def test_a_completions_page_shows_where_it_failed(cluster, open_page, check, completion, sides):
    page = open_page(f"/rewardq/completion?group={cluster.client.score(check, [completion]).id}&index=0")
    names, texts = (page.locator(f"#failure {tag}").all_inner_texts() for tag in ("dt", "dd"))
    assert {name.lower(): text.strip() for name, text in zip(names, texts, strict=True)} == sides


def test_peoples_text_shows_as_they_wrote_it(cluster, open_page):
    words = "答え\u3000です می\u200cخواهم 👩\u200d🔬 ❤\ufe0f 1\xa0000"
    check = rewardq.Stdio(inputs=[words], outputs=["1"])
    cluster.client.score(check, [f"{words}\r\n```python\r\nif 1:\r\n    print(2)\r\n```"], group_id="written")
    page = open_page("/rewardq/group?group=written")
    assert page.locator("#entries code").text_content() == "if 1: print(2)"
    page.get_by_role("link", name="[0]").click()
    assert page.locator("#completion code").text_content() == f"{words}\n```python\nif 1:\n    print(2)\n```"
    assert page.locator("#failure-input code").text_content() == words
    assert words in page.locator("#check").text_content()


def test_flowers_own_search_takes_a_label(cluster, open_page):
    cluster.client.score(rewardq.Math(gold=1), list("123456"), group_id='step7/"q 3"')
    page = open_page("/tasks")
    expect(page.locator("#tasks-table")).to_contain_text('step7/"q 3"')
    with page.expect_response(lambda response: "%5B4%5D" in (response.request.post_data or "")) as found:
        search(page, 'STEP7/"q 3"[4]')
    assert found.value.json()["recordsFiltered"] == 1


def test_over_tls_the_login_guards_looking_and_terminating(started, cluster, hang, visit, tool, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [tool("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = (f"--certfile={certificate}", f"--keyfile={key}", "--basic-auth=ann:her-secret", "--url-prefix=ops")
    flower = started(Flower, *options, REWARDQ_URL=cluster.url).wait_until_ready()
    hang("private")

    refused = visit(flower, "/rewardq", ("ann", "a-guess"), ignore_https_errors=True)
    assert refused.locator("body").inner_text() == "Access denied"

    page = visit(flower, "/rewardq", ("ann", "her-secret"), ignore_https_errors=True)
    assert page.url.startswith("https://")
    page.locator("#namespaces").get_by_role("link", name="default").click()
    page.get_by_role("button", name="Terminate").click()
    expect(page.locator("#rq-message")).to_have_text("Terminated private[0].")
    expect(page.locator("#incidents")).to_contain_text("private[0]")


def test_without_the_login_terminate_says_so_and_ends_nothing(cluster, hang, visit):
    hang("kept")
    page = visit(cluster.flower, "/rewardq?search=kept", ("rewardq", "a-guess"))
    page.get_by_role("button", name="Terminate").click()
    expect(page.locator("#rq-message")).to_contain_text("Not terminated: that needs the login")
    assert cluster.store.entry("default", "kept", 0).state == "running"
