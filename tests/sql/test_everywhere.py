"""SQL through real workers, the adapters and the commands."""

import asyncio
import json
from types import SimpleNamespace

import httpx
import pytest

import rewardq as package
from rewardq import Combined, Sql
from rewardq.trainers import openrlhf, slime, trl, verl
from tests.gateway.serving import serving
from tests.offline.conftest import commands, rewardq  # noqa: F401
from tests.sql import shop
from tests.sql.shop import NAMES, solution

pytestmark = pytest.mark.slow
# ruff: noqa: F811

ROW = {"env_class": "text2sql", "db_id": "shop", "data": "spider", "reward_spec": {"ground_truth": NAMES}}
COMPLETIONS = [solution(f"{NAMES} ORDER BY 1"), solution("DELETE FROM items")]


@pytest.fixture(scope="module")
def cluster_url(tmp_path_factory):
    with shop.cluster(tmp_path_factory.mktemp("sql"), "spider/database/shop/shop.sqlite") as url:
        yield url


@pytest.mark.parametrize(("completion", "earned"), list(zip(COMPLETIONS, (1, 0), strict=True)))
def test_every_adapter_reads_the_row(cluster_url, monkeypatch, completion, earned):
    monkeypatch.setenv("REWARDQ_URL", cluster_url)
    sample = SimpleNamespace(prompt="Go.", response=completion, label=NAMES, metadata=ROW)
    assert [
        trl.reward()(["Go."], [completion], **{column: [value] for column, value in ROW.items()})[0],
        verl.compute_score("sql", completion, NAMES, {"db_id": "shop", "data": "spider"}),
        float(openrlhf.reward_func([f"Go.{completion}"], ["Go."], [json.dumps(ROW)])["rewards"]),
        asyncio.run(slime.reward(SimpleNamespace(), sample)),
    ] == [earned] * 4


def test_it_is_served_and_can_be_combined(cluster_url):
    check = {"kind": "sql", "gold": NAMES, "database": "spider/database/shop"}
    with serving(cluster_url) as address:
        reply = httpx.post(f"{address}/v1/score", json={"check": check, "completions": COMPLETIONS}, timeout=120)
    assert reply.json()["rewards"] == [1, 0]
    with package.connect(cluster_url) as client:
        both = Combined(parts={"rows": package.check_from(check), "other": package.Math(gold="-7")})
        assert client.score(both, COMPLETIONS).rewards == [0.5, 0]


def test_score_finds_a_relative_folder_from_the_local_cluster(rewardq):
    shop.make(rewardq.folder / "my databases/shop/shop.sqlite")
    rewardq.env |= {"REWARDQ_URL": "", "REWARDQ_SQL_DATABASES": "my databases"}
    rewardq("score", rewardq.save("rows.jsonl", [ROW | {"completions": COMPLETIONS}]), "-o", "out.jsonl")
    assert [result["reward"] for result in rewardq.load("out.jsonl")[0]["results"]] == [1, 0]


def test_audit_runs_each_rows_own_gold(rewardq):
    golds = [f"{NAMES}; -- all", "SELECT absent FROM items", "SELECT random()", f"{NAMES} WHERE stock > 99;"]
    rows = [ROW | {"reward_spec": {"ground_truth": gold}, "prompt": "Go.<think>"} for gold in golds]
    done = rewardq("audit", rewardq.save("rows.jsonl", [*rows, ROW | {"db_id": "absent"}]), "--json", status=1)
    figures = json.loads(done.stdout)
    assert (figures["clean_rows"], figures["rows_without_solution"]) == (1, 0)
    problems = [finding["problem"] for finding in figures["findings"]]
    assert problems == ["bad_check", "gold_fails", "shortcut_passes", "unscored"]


def test_work_goes_to_the_worker_that_has_the_database(start_worker, own_client, tmp_path):
    start_worker("-c", "1", "-n", "none@host")
    [result] = own_client.score(Sql(gold=NAMES, database="a"), [NAMES]).results
    assert (result.verdict, "REWARDQ_SQL_DATABASES" in result.detail) == ("unscored", True)
    for name in "ab":
        folder = shop.make(tmp_path / name / f"{name}.db").parent
        start_worker("-c", "1", "-n", f"{name}@host", REWARDQ_SQL_DATABASES=folder)
    queries = [f"{NAMES} LIMIT {count}" for count in (5, 6, 7)]
    names = "ab" * 4 + "c" + "ab" * 2
    ids = [own_client.submit(Sql(gold=f"{NAMES} -- {at}", database=name), queries) for at, name in enumerate(names)]
    groups = list(own_client.gather(ids))
    assert [group.rewards for group in groups] == [[None] * 3 if name == "c" else [0, 1, 1] for name in names]
    assert {"REWARDQ_SQL_DATABASES" in result.detail for result in groups[names.index("c")].results} == {True}


def test_a_slot_outlives_a_query_that_cannot_be_interrupted(cluster_url):
    endless = [f"SELECT instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || '{letter}')" for letter in "xyz"]
    with package.connect(cluster_url) as client:
        group = client.score(Sql(gold=NAMES, database="shop", dataset="spider", time_limit=0.3), [*endless, NAMES])
    assert [result.verdict for result in group.results] == ["time_limit"] * 3 + ["correct"]
