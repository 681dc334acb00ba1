"""The figures of a run count what its callers were given, and each completion once."""

import asyncio
import itertools
import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

import rewardq
from rewardq import Result, Verdict
from rewardq.store.for_worker import Claim
from rewardq.store.receipts import Receipt, tally_of
from rewardq.trainers import Scorer
from tests.flower.test_monitoring import FOLDER, scrape
from tests.processes import wait_for

pytestmark = pytest.mark.slow

MATH, EVALUATE = rewardq.Math(gold=1), rewardq.Custom(name="evaluate")
RIGHT, WRONG = r"\boxed{1}", r"\boxed{2}"
_NAMES = (f"counted{number}" for number in itertools.count())


def figures(store, namespace="default"):
    return next((state for state in store.namespaces() if state.name == namespace), None)


def verdicts(store, namespace="default"):
    return state.rewards.verdicts if (state := figures(store, namespace)) else {}


def counters(store, name):
    found = ([*sample.split(":"), count] for sample, count in store.overview().counters.items())
    return {parts[2]: parts[3] for parts in found if parts[0] == name}


def work(stage, queue, tasks=10**6):
    """Score waiting tasks as a worker would: `1` in a text makes it correct."""
    while tasks and (claim := stage.bench.claim(queue)) is not None:
        if isinstance(claim, Claim):
            tasks -= 1
            scored = [
                ([(place, index)], Result(verdict=Verdict.CORRECT if right else Verdict.WRONG, reward=float(right)))
                for place, (piece, texts) in enumerate(zip(claim.task.slices, claim.texts, strict=True))
                for index, right in zip(piece.indexes, (b"1" in text for text in texts), strict=True)
            ]
            stage.bench.work.finish(claim.task, scored)


def gather(stage, ids, timeout=60.0):
    """From a client of its own. Closing one sends what it has yet to count."""
    with rewardq.connect(stage.server.url) as client:
        return client.gather(ids, timeout=timeout)


@pytest.fixture
def missed(stage):
    """140 completions: 60 are correct, 40 are wrong, and 40 missed the trainer's deadline."""
    groups = [(MATH, [RIGHT] * 6 + [WRONG] * 4)] * 10 + [(EVALUATE, ["1"] * 10)] * 4
    ids = stage.submit("default", groups)
    work(stage, "math")
    gather(stage, ids, timeout=0.1)
    return ids


def test_every_view_counts_a_missed_deadline(stage, missed, visit, run):
    work(stage, "code")  # too late for the trainer
    assert "43% correct, 29% ungraded" in run(stage.server.url, "status").out
    (state,) = run(stage.server.url, "status", "--json").json["namespaces"]
    assert state["rewards"] == {"verdicts": {"correct": 60, "wrong": 40, "unscored": 40}, "mean": 0.6}
    counted = {tuple(labels): n for (name, *labels), n in scrape(stage.flower).items() if "verdicts" in name and n}
    assert counted == {("math", "correct"): 60, ("math", "wrong"): 40, ("custom", "unscored"): 40}
    page = visit(stage.flower, "/rewardq")
    expect(page.locator("#namespaces tbody")).to_contain_text(
        re.compile(r"140\s+0.6\s.*43% correct, 29% ungraded", re.S)
    )
    assert page.locator("#namespaces").evaluate("card => card.scrollWidth <= card.clientWidth")
    page.locator("#namespaces").get_by_role("link", name="default").click()
    expect(page.locator("#figures")).to_contain_text(re.compile(r"140 completions.*Ungraded\s+29%", re.S))


def test_a_second_gather_corrects_the_figures_and_adds_nothing(stage, missed):
    work(stage, "code", tasks=15)
    gather(stage, missed, timeout=0.1)
    assert verdicts(stage.store) == {"correct": 75, "wrong": 40, "unscored": 25}
    work(stage, "code")
    for _ in range(2):
        gather(stage, missed)
        assert (verdicts(stage.store), figures(stage.store).rewards.mean) == ({"correct": 100, "wrong": 40}, 100 / 140)
    assert counters(stage.store, "verdicts") == {"correct": 60, "wrong": 40, "unscored": 40}
    assert counters(stage.store, "regraded") == {"correct": 40}


@pytest.mark.parametrize(("gathers_again", "ungraded", "correct"), [(False, 40 / 140, 0), (True, 0, 1)])
def test_the_dashboard_reads_what_the_trainer_got(stage, missed, tool, tmp_path, gathers_again, ungraded, correct):
    work(stage, "code")
    if gathers_again:
        gather(stage, missed)
    series = [
        {"series": f'{name}{{instance="i", kind="{labels[0]}", verdict="{labels[1]}"}}', "values": f"0+{count * 60}x5"}
        for (name, *labels), count in scrape(stage.flower).items()
        if name in ("rewardq_verdicts_total", "rewardq_regraded_total")
    ]
    panels = {panel["title"]: panel for panel in json.loads((FOLDER / "dashboard.json").read_text())["panels"]}
    expected = {
        "Completions a second": {"{}": 140},
        "Ungraded": {"{}": ungraded},
        "Share correct": {'{kind="math"}': 0.6, '{kind="custom"}': correct},
        "Verdicts": {'{verdict="correct"}': 60 + 40 * correct, '{verdict="wrong"}': 40},
    }
    looks = [
        {
            "expr": f"round(1000 * ({panels[title]['targets'][0]['expr']}))".replace("$instance", "i").replace(
                "$__rate_interval", "3m"
            ),
            "eval_time": "5m",
            "exp_samples": [{"labels": labels, "value": round(1000 * value)} for labels, value in samples.items()],
        }
        for title, samples in expected.items()
    ]
    cases = {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": looks}]}
    (tmp_path / "test.yml").write_text(json.dumps(cases))
    subprocess.run([tool("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)


def test_a_score_that_is_tried_again_under_its_id_counts_once(stage):
    with rewardq.connect(stage.server.url) as client:
        client.score(MATH, [RIGHT, WRONG], group_id="q", timeout=2)
    assert verdicts(stage.store) == {"unscored": 2}
    stage.submit("default", [(MATH, [RIGHT, WRONG], "q")])
    work(stage, "math")
    gather(stage, ["q"])
    assert verdicts(stage.store) == {"correct": 1, "wrong": 1}


def test_tasks_that_a_deadline_cancelled_leave_the_queue_and_others_stay(stage):
    with rewardq.connect(stage.server.url) as client:
        client.submit(EVALUATE, ["1"], group_id="wanted")
        for _ in range(2):
            client.score(EVALUATE, ["1"] * 900, timeout=0.5)
        wait_for(lambda: figures(stage.store).waiting == {"code": 1}, "the tasks to go")
        assert stage.server.redis.llen("code") == 1
        work(stage, "code")
        assert client.gather(["wanted"])[0].rewards == [1]


def test_a_callers_own_deadline_leaves_all_of_its_call_ungraded(stage):
    async def give_up():
        async with rewardq.AsyncClient(stage.server.url) as client:
            call = asyncio.ensure_future(client.score_each([MATH, EVALUATE], [RIGHT, "1"]))
            await asyncio.to_thread(wait_for, lambda: len(stage.store.groups()) == 2, "both to be submitted")
            work(stage, "math")
            call.cancel()
            await asyncio.wait([call])

    with ThreadPoolExecutor() as threads:  # the browser's event loop may be running in this one
        threads.submit(asyncio.run, give_up()).result()
    assert verdicts(stage.store) == {"unscored": 2}


@pytest.mark.parametrize("ending", ["cancel", "forget"])
def test_a_group_that_is_ended_under_its_gatherers_counts_once(stage, ending):
    stage.submit("default", [(EVALUATE, ["1"] * 3, "q")])
    with ThreadPoolExecutor() as threads, rewardq.connect(stage.server.url) as client:
        waits = [threads.submit(gather, stage, ["q"]) for _ in range(2)]
        wait_for(lambda: len(stage.server.redis.hget("rewardq:group:default:q", "watchers").split()) == 3, "watchers")
        getattr(client, ending)(["q"])
        assert [wait.result(60)[0].rewards for wait in waits] == [[None] * 3] * 2
    assert verdicts(stage.store) == counters(stage.store, "verdicts") == {"unscored": 3}


def test_what_a_caller_got_while_redis_was_away_is_counted_when_it_is_back(stage):
    with rewardq.connect(stage.server.url) as client:
        stage.server.kill()
        try:
            assert client.score(MATH, [RIGHT] * 3, timeout=0.1).rewards == [None] * 3
        finally:
            stage.server.start()
        wait_for(lambda: stage.store.link.answers() and verdicts(stage.store) == {"unscored": 3}, "the count")


@settings(derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.sampled_from(["", "", "forget", "replace"])), min_size=1)
)
def test_receipts_in_any_order_leave_the_fullest_one(stage, events):
    """Each event is a receipt with that many results, maybe sent twice, and then maybe the end of the group."""
    stage.server.redis.flushall()
    groups = stage.bench.groups
    results = [
        Result(verdict=Verdict.CORRECT, reward=1.0),
        Result.bad_check(""),
        Result(verdict=Verdict.WRONG, reward=-2),
    ]

    def as_of(done):
        return results[:done] + [Result.unscored("")] * (3 - done)

    with rewardq.connect(stage.server.url) as client:
        client.submit(MATH, list("abc"), group_id="q")
        generation = next(groups.read(["q"]))["q"].generation
        for batch, (done, is_repeated, then) in enumerate(events):
            for _ in range(1 + is_repeated):
                receipts = [Receipt(tally_of("math", 7, as_of(done)), "q", generation)]
                groups.count(str(batch), [*receipts, Receipt(tally_of("text", None, results[:1]))])
            if then == "forget":
                client.forget(["q"])
            elif then:
                client.submit(MATH, [str(batch)], group_id="q", replace=True)
    state, fullest = figures(stage.store), as_of(max(done for done, *_ in events))
    assert state.by_kind["math"].verdicts == Counter(result.verdict for result in fullest)
    assert state.by_kind["math"].mean == {0: None, 1: 1, 2: 1, 3: -0.5}[max(done for done, *_ in events)]
    assert [(each.step, each.rewards) for each in state.steps] == [(7, state.by_kind["math"])]
    assert state.by_kind["text"].completions == len(events)
    counted = stage.store.overview().counters.items()
    assert sum(count for sample, count in counted if sample.startswith("verdicts:math:")) == 3


def test_each_way_to_get_results_counts_them_once(cluster):
    namespace, pair = next(_NAMES), [RIGHT, WRONG]
    with rewardq.connect(cluster.url, namespace=namespace) as client:
        client.gather([client.score(MATH, pair).id])
        client.score_each([MATH, MATH], pair)
        ids = client.submit_many([(MATH, pair)] * 2)
        client.gather(ids + ids)
        list(client.as_completed(ids))
        client.forget(ids)
        for start, text in enumerate(pair):
            client.submit(MATH, [text], group_id="shared", size=2, start=start)
        with rewardq.connect(cluster.url, namespace=namespace) as other:
            assert other.gather(["shared"]) == client.gather(["shared"])
        client.gather([client.submit(MATH, pair[::-1], group_id="shared", replace=True)])
        next(client.as_completed(client.submit_many([(MATH, pair)] * 2)))  # the other is never given
    assert verdicts(cluster.store, namespace) == {"correct": 7, "wrong": 7}


def test_a_combined_check_counts_as_its_whole_and_is_shown_so(cluster, run):
    namespace = next(_NAMES)
    check = rewardq.Combined(parts={"one": MATH, "two": rewardq.Math(gold=[1, 2])})
    with rewardq.connect(cluster.url, namespace=namespace) as client:
        group = client.score(check, [RIGHT, WRONG], group_id="both")
        client.gather([client.submit(check, [RIGHT]), "both", "both::part1"])
    state = figures(cluster.store, namespace)
    assert {kind: each.verdicts for kind, each in state.by_kind.items()} == {"combined": {"correct": 2, "partial": 1}}
    entries = run(cluster.url, "inspect", "--namespace", namespace, "both", "--json").json["entries"]
    assert [entry["result"]["reward"] for entry in entries] == group.rewards == [1, 0.5]


def test_a_function_that_raised_is_counted_and_shown_as_its_group_settles_it(cluster, run):
    namespace = next(_NAMES)
    with rewardq.connect(cluster.url, namespace=namespace) as client:
        group = client.score(EVALUATE, ["1 / 0", *["1"] * 256, "-3"], group_id="q")
    assert (group.results[0].verdict, group.rewards[0]) == ("runtime_error", -3)
    rewards = figures(cluster.store, namespace).rewards
    assert rewards.verdicts == Counter(result.verdict for result in group.results)
    assert rewards.mean == pytest.approx(250 / 258)
    inspect = (cluster.url, "inspect", "--namespace", namespace, "--json", "q")
    assert run(*inspect, 0).json["result"]["reward"] == run(*inspect).json["entries"][0]["result"]["reward"] == -3


def test_an_adapter_counts_a_sample_once_after_its_retries(stage):
    scorer = Scorer(url=stage.server.url, namespace=(namespace := next(_NAMES)), retries=1)
    problem = scorer.problem(check=MATH, prompt="What is 1?")
    with ThreadPoolExecutor() as threads, rewardq.connect(stage.server.url, namespace=namespace) as client:
        call = threads.submit(scorer.score, [problem.sample(text, group=0, step=4) for text in (RIGHT, WRONG)])
        (first,) = wait_for(lambda: stage.store.groups(namespace), "the first try")
        client.cancel([first.id])
        wait_for(lambda: work(stage, "math") or call.done(), "the second try")
    assert call.result().rewards == [1, 0]
    state = wait_for(lambda: verdicts(stage.store, namespace) and figures(stage.store, namespace), "the count")
    assert [(each.step, each.rewards.verdicts) for each in state.steps] == [(4, {"correct": 1, "wrong": 1})]
    assert counters(stage.store, "verdicts") == {"correct": 1, "wrong": 1}


def test_an_adapters_missed_deadline_is_counted_and_named_as_it_was_set(stage):
    scorer = Scorer(url=stage.server.url, namespace=(namespace := next(_NAMES)), timeout=3, retries=0, on_ungraded=0)
    scored = scorer.score([scorer.problem(check=MATH, prompt="What is 1?").sample(RIGHT)])
    assert scored.results[0].detail.startswith("Not scored within the 3 s deadline")
    assert wait_for(lambda: verdicts(stage.store, namespace), "the count") == {"unscored": 1}


def test_each_namespace_shows_its_groups_and_completions_until_they_are_cancelled(stage, visit, run):
    both = rewardq.Combined(parts={"one": MATH, "two": EVALUATE})
    stage.submit("sums", [(MATH, [f"{group}.{n}" for n in range(8)]) for group in range(490)])
    stage.submit("programs", [(EVALUATE, ["1"] * 8)] * 9 + [(both, ["1"] * 8)])
    shown = ["3,920 completions in 490 groups", "80 completions in 10 groups"]
    page = visit(stage.flower, "/rewardq")
    expect(page.locator("#namespaces tbody tr")).to_contain_text(shown)
    assert all(text in run(stage.server.url, "status").out for text in shown)

    run(stage.server.url, "cancel", "--all", "--namespace", "sums")
    expect(page.locator("#namespaces tbody tr")).to_have_text([re.compile(shown[1])])
    work(stage, "code", tasks=9)
    assert figures(stage.store, "programs").open_completions == 71
    run(stage.server.url, "cancel", "--all", "--namespace", "programs")
    report = run(stage.server.url, "status", "--json").json
    assert [(each["open_groups"], each["open_completions"], each["waiting"]) for each in report["namespaces"]] == [
        (0, 0, {})
    ]
    assert [queue["waiting"] for queue in report["queues"]] == [0, 0]
    expect(page.get_by_role("alert")).to_have_count(0)
