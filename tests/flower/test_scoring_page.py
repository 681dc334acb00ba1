"""The scoring page in Chromium, on a store whose tasks the test itself takes and finishes."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import rewardq
from rewardq import Result, Verdict
from rewardq.store import keys
from rewardq.store.for_client import GroupRef
from tests.store import layout
from tests.store.bench import Bench

pytestmark = pytest.mark.slow

MATH, CUSTOM = rewardq.Math(gold=1), rewardq.Custom(name="evaluate")


def names(page, card):
    return page.locator(f"#{card} tbody .rq-id a").all_inner_texts()


def batch(stage):
    """A running batch of 256 answers in 32 groups."""
    stage.submit("run", [(MATH, [f"{group}.{n}" for n in range(8)], f"step7/q{group}") for group in range(32)])
    claim = stage.bench.claim("math")
    assert sum(len(each.indexes) for each in claim.task.slices) == 256


@pytest.mark.parametrize(
    ("path", "row", "ended"),
    [
        ("/rewardq/completion?namespace=run&group=step7/q3&index=4", 0, [4]),
        ("/rewardq/group?namespace=run&group=step7/q3", 4, [4]),
        ("/rewardq?search=step7/q3[4]", 0, [4]),
        ("/rewardq?search=step7/q3", 0, list(range(8))),
    ],
    ids=["completion", "group", "label", "row"],
)
def test_terminate_in_a_batch_ends_only_what_was_named(stage, visit, path, row, ended):
    batch(stage)
    page = visit(stage.flower, path, stage.flower.login)
    page.get_by_role("button", name="Terminate").nth(row).click()
    expect(page.locator("#rq-message")).to_contain_text(f"Terminated step7/q3[{ended[0]}]")
    stage.bench.drain()
    entries = {
        (group, each.index): each for group in range(32) for each in stage.store.group("run", f"step7/q{group}").entries
    }
    assert [name for name, entry in entries.items() if entry.result.reward != 1] == [(3, index) for index in ended]
    (incident,) = stage.store.overview().incidents
    assert (incident.group, incident.index, incident.completions) == ("step7/q3", ended[0], len(ended))


def test_neither_of_two_runs_hides_the_other_and_paging_reaches_every_group(stage, visit):
    stage.submit("early", [(CUSTOM, ["1"] * 2, f"e{number}") for number in range(59)])
    stage.submit("flood", [(CUSTOM, ["1"] * 8, f"f{number}") for number in range(880)])
    page = visit(stage.flower, "/rewardq")
    expect(page.locator("#namespaces tbody tr")).to_have_text(
        [re.compile(r"flood\s+7,040 completions in 880 groups"), re.compile(r"early\s+118 completions")]
    )
    assert {name[0] for name in names(page, "open")[:2]} == {"e", "f"}

    page.locator("#namespaces").get_by_role("link", name="early").click()
    seen = names(page, "open")
    for note in ("26 to 50", "51 to 59 of 59"):
        page.locator("#open").get_by_role("link", name="Next").click()
        expect(page.locator("#open h2")).to_contain_text(note)
        seen += names(page, "open")
    assert sorted(seen) == sorted(f"e{number}" for number in range(59))
    page.reload()
    assert names(page, "open") == seen[50:]


def test_a_namespace_shows_its_rewards_and_a_finished_group_its_mean(stage, visit):
    stage.submit("run", [(MATH, list("abcd"), "q")])
    task = stage.bench.claim("math").task
    right, wrong = Result(verdict=Verdict.CORRECT, reward=1.0), Result(verdict=Verdict.WRONG, reward=0.0)
    scored = [([(0, 0)], right), ([(0, 1), (0, 2)], wrong), ([(0, 3)], Result.bad_check("No gold."))]
    stage.bench.work.finish(task, scored)
    with rewardq.connect(stage.server.url, namespace="run") as client:
        client.gather(["q"])

    page = visit(stage.flower, "/rewardq?namespace=run")
    expect(page.locator("#figures")).to_contain_text(re.compile(r"Mean reward\s+0.333\s+4 completions"))
    expect(page.locator("#finished tbody td").nth(2)).to_contain_text("0.333")
    frame = page.locator("#verdict-plot .rq-hover").first.bounding_box()
    heights = {
        bar.get_attribute("data-verdict"): bar.bounding_box()["height"] / frame["height"]
        for bar in page.locator("#verdict-plot polygon").all()
    }
    assert heights == pytest.approx({"correct": 0.25, "wrong": 0.5, "bad_check": 0.25}, abs=0.01)
    assert "4 completions\nmean reward: 0.333" in "".join(page.locator("#reward-plot title").all_text_contents())
    assert page.locator("#reward-plot polyline").get_attribute("points").count(",") == 1


@pytest.mark.parametrize(("text", "found"), [("q3", "step7/q3"), (" step7/q3[4] and 3 more\u3000", "step7/q3[4]")])
def test_search_finds_a_finished_group_of_any_namespace_without_its_text(stage, visit, text, found):
    stage.submit("other", [(MATH, list("abcdefgh"), "step7/q3"), (MATH, ["a"], "step7/q4")])
    Bench(stage.server, keep_mb=0).drain()
    Bench(stage.server, namespace="other").groups.acknowledge([GroupRef("step7/q3")])
    assert stage.store.entry("other", "step7/q3", 4).text is None
    page = visit(stage.flower, "/rewardq")
    page.get_by_role("searchbox").fill(text)
    with page.expect_navigation():
        page.get_by_role("searchbox").press("Enter")
    assert names(page, "groups") == [found]
    page.locator("#groups").get_by_role("link").click()
    expect(page.locator("h1")).to_have_text(found)


@pytest.mark.parametrize(("text", "group"), [("STEP7/gsm", "step7/GSM8k"), ("ÉTAPE σ[0]", "étape Σ")])
def test_search_ignores_case(stage, visit, text, group):
    stage.submit("run", [(CUSTOM, ["1"], group), (CUSTOM, ["1"], "other")])
    stage.bench.claim("code")
    stage.submit("run", [(MATH, ["1"], f"{group}/b")])
    stage.bench.drain()
    page = visit(stage.flower, f"/rewardq?{urlencode({'search': text})}")
    found = [names(page, card) for card in ("running", "open", "finished")]
    assert [[name.removesuffix("[0]") for name in some] for some in found] == [[group], [group], [f"{group}/b"]]


def test_the_plots_go_by_step_and_the_line_breaks_at_a_step_with_no_reward(stage, visit):
    with rewardq.connect(stage.server.url) as client:
        for step in range(10, 15):
            id_ = client.submit(MATH, ["1", "2"], group_id=f"step{step}/q")
            client.cancel([id_]) if step == 12 else stage.bench.drain()
            client.gather([id_])
    page = visit(stage.flower, "/rewardq?namespace=default")
    for plot in ("#reward-plot", "#verdict-plot"):
        assert page.locator(f"{plot} text", has_text="step").all_text_contents() == [f"step {n}" for n in range(10, 15)]
    assert "step 12: 2 completions\nmean reward: none" in page.locator("#reward-plot title").all_text_contents()
    lines = page.locator("#reward-plot polyline").evaluate_all("lines => lines.map(line => line.points.length)")
    assert lines == [2, 2]


def test_a_second_click_on_terminate_ends_nothing_else(stage, visit):
    stage.submit("run", [(CUSTOM, ["1"], name) for name in ("stuck", "healthy", "sound")])
    stage.server.redis.zadd(layout.HEARTBEATS, {"w": 2**50})
    for _ in range(3):
        stage.bench.claim("code")
    page = visit(stage.flower, "/rewardq", stage.flower.login)
    first, *others = (name.removesuffix("[0]") for name in names(page, "running"))
    button = page.get_by_role("button").and_(page.locator("[data-terminate]")).first
    button.hover()
    box = button.bounding_box()
    button.click()
    expect(page.locator("#rq-message")).to_have_text(f"Terminated {first}[0].")
    stage.submit("newcomer", [(MATH, ["1"], "new")])  # whose row would push the others down
    expect(page.locator("#open")).to_contain_text("new")
    assert (button.bounding_box(), button.inner_text()) == (box, "Ended")

    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.move(0, 0)
    expect(page.locator("#running .rq-id a")).to_have_text([f"{name}[0]" for name in others])
    assert not sent


def test_a_page_that_was_loaded_while_redis_was_down_recovers_whole(stage, visit):
    stage.server.kill()
    try:
        page = visit(stage.flower, "/rewardq?namespace=run")
        expect(page.get_by_role("alert")).to_contain_text("cannot reach Redis")
    finally:
        stage.server.start()
    expect(page.locator("h1")).to_have_text("Scoring / run")
    expect(page.get_by_role("searchbox")).to_be_visible()
    expect(page).to_have_title("run · Flower")


@pytest.mark.parametrize("group", ["q1", "q1/0a1b"])
def test_the_group_with_just_that_name_comes_first(stage, visit, group):
    stage.submit("run", [(CUSTOM, ["1"], f"q1{number}") for number in range(60)])
    stage.submit("run", [(CUSTOM, ["1"], group)])
    assert names(visit(stage.flower, "/rewardq?search=q1"), "open")[0] == group


def test_failures_can_be_filtered_by_outcome(stage, visit):
    with rewardq.connect(stage.server.url) as client:
        client.score(MATH, ["1", "2"], group_id="given up", timeout=0.3)
        client.gather([client.submit(MATH, ["1"], group_id="awaited")], timeout=0.1)
    page = visit(stage.flower, "/rewardq")
    assert names(page, "incidents") == ["awaited[0]", "given up[0] and 1 more"]
    page.get_by_role("link", name="unscored 1").click()
    expect(page.locator("#incidents tbody tr")).to_have_text([re.compile("given up.*0.3 s deadline", re.S)])


def test_running_tasks_can_be_narrowed_to_the_stuck_ones(stage, visit):
    stage.submit("run", [(CUSTOM, ["1"], "old"), (CUSTOM, ["1"], "new")])
    stage.server.redis.zadd(layout.HEARTBEATS, {"w": 2**50})
    for shift in (-3_600_000, 3_600_000):
        id_ = stage.bench.claim("code").task.id
        task = json.loads(stage.server.redis.hget(keys.TASKS, id_))
        stage.server.redis.hset(keys.TASKS, id_, json.dumps(task | {"started": task["started"] + shift}))
    page = visit(stage.flower, "/rewardq")
    assert names(page, "running") == ["old[0]", "new[0]"]
    page.get_by_role("link", name="stuck 1").click()
    expect(page.locator("#running .rq-id a")).to_have_text(["old[0]"])


def test_a_refresh_keeps_scroll_and_focus(stage, visit):
    stage.submit("run", [(CUSTOM, ["1"], f"q{number:02}") for number in range(20)])
    page = visit(stage.flower, "/rewardq", viewport={"width": 500, "height": 400}, reduced_motion="reduce")
    page.get_by_role("link", name="q15").focus()
    page.locator("#namespaces").evaluate("card => card.scrollTo(40, 0)")
    where = """() => [document.activeElement.textContent, document.activeElement.getBoundingClientRect().top,
        document.querySelector('#open .rq-scroll').scrollTop, document.querySelector('#namespaces').scrollLeft]"""
    before = page.evaluate(where)
    assert all(before)
    stage.submit("run", [(CUSTOM, ["1"], "q99")])
    expect(page.locator("#open")).to_contain_text("q99")
    assert page.evaluate(where) == before


def test_selected_text_holds_only_its_own_card_and_the_page_says_so(stage, visit):
    stage.submit("run", [(CUSTOM, ["1"], "first")])
    page = visit(stage.flower, "/rewardq")
    page.get_by_role("link", name="first").select_text()
    stage.submit("run", [(CUSTOM, ["1"], "second")])
    expect(page.locator("#namespaces")).to_contain_text("2 completions")
    expect(page.locator("#rq-stale")).to_contain_text("selected text is not being updated")
    assert (page.evaluate("getSelection().toString()"), names(page, "open")) == ("first", ["first"])
    page.evaluate("getSelection().empty()")
    expect(page.locator("#open")).to_contain_text("second")
    expect(page.locator("#rq-stale")).to_be_hidden()


def test_notices_end_with_their_cause(stage, visit):
    batch(stage)
    page = visit(stage.flower, "/rewardq", stage.flower.login)
    page.clock.install()
    page.get_by_role("button", name="Terminate").click()
    expect(page.locator("#rq-message")).to_be_visible()
    page.mouse.move(0, 0)
    page.clock.fast_forward(10_000)
    expect(page.locator("#rq-message")).to_be_hidden()

    stage.server.kill()
    try:
        expect(page.locator("#rq-stale")).to_contain_text(re.compile("out of date.*cannot reach Redis"))
    finally:
        stage.server.start()
    expect(page.locator("#rq-stale")).to_be_hidden()
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({"open": -3, "finished": 10**30}, 200),
        ({"open": "x"}, 400),
        ({"namespace": "x" * 600}, 400),
        ({"namespace": "<nobody>", "outcome": "\x1b<b>", "search": "\x00[" + "9" * 5000 + "]"}, 200),
    ],
)
def test_odd_arguments_get_a_page_or_a_reason(stage, query, status):
    stage.submit("run", [(CUSTOM, ["1"], "q")])
    response = stage.flower.get("/rewardq", **query)
    assert (response.status_code, "<b>" in response.text, "<nobody>" in response.text) == (status, False, False)
