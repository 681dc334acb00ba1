"""No answer changes a database, creates a file, reads the gold or keeps its slot."""

import sqlite3
from contextlib import closing

import pytest

from tests.sql import shop
from tests.sql.shop import FOREVER, NAMES
from workers.sandbox import Limits, Profile, Service
from workers.sql import confined, golds, running

WRITES = [
    "DELETE FROM items",
    "DROP TABLE items",
    "WITH x AS (SELECT 1) DELETE FROM items",
    "WITH x AS (SELECT 1) UPDATE items SET name = 'x' RETURNING name",
    "WITH x AS (SELECT 1) INSERT INTO orders VALUES ('x')",
    "SELECT 1; DELETE FROM items",
    "CREATE TEMP TABLE items AS SELECT 'x' AS name",
    "CREATE TEMP VIEW items AS SELECT 'x' AS name",
    "ATTACH '{folder}/made.db' AS made",
    "VACUUM INTO '{folder}/copy.db'",
    "PRAGMA journal_mode = WAL",
    "PRAGMA query_only = OFF",
    "PRAGMA case_sensitive_like = ON",
    "BEGIN",
    "SELECT * FROM pragma_optimize",
    "SELECT load_extension('{folder}/library')",
    "SELECT fts3_tokenizer('simple')",
]


@pytest.mark.parametrize("statement", WRITES)
def test_no_answer_writes_or_leaves_anything(grade, databases, statement):
    before = shop.contents(databases)
    assert grade(NAMES, statement.format(folder=databases)).verdict in ("wrong", "runtime_error")
    assert shop.contents(databases) == before
    assert grade(NAMES, f"{NAMES} WHERE 'a' LIKE 'A'").reward == 1


@pytest.mark.parametrize("statement", WRITES)
def test_the_connection_refuses_them_even_without_the_sandbox(tmp_path, statement):
    path = shop.make(tmp_path / "shop.sqlite")
    before = shop.contents(tmp_path)
    status, _ = confined.run(*shop.opening(path), statement.format(folder=tmp_path), 10, False)
    assert (status, shop.contents(tmp_path)) == (confined.FAILED, before)


def test_the_sandbox_cannot_open_a_database_outside_the_folder(databases, tmp_path):
    service = Service(Profile(ship=(confined.__name__,), readable=(str(databases),)), confined.__name__, "run")
    paths = databases / "shop" / "shop.sqlite", shop.make(tmp_path / "other.sqlite")
    with closing(service):
        replies = [service.call((*shop.opening(path), NAMES, 1, False), Limits(cpu_seconds=5)) for path in paths]
    assert [reply.value[0] for reply in replies] == [confined.ROWS, confined.UNREADABLE]


def test_the_gold_never_enters_the_process_of_an_answer(grade, monkeypatch):
    asked, call = {}, Service.call

    def spy(service, arguments, limits):
        asked.setdefault(service, []).append(arguments)
        return call(service, arguments, limits)

    monkeypatch.setattr(Service, "call", spy)
    results = [
        grade("SELECT 'secret' ORDER BY 1 LIMIT 1", query)
        for query in ("SELECT 'guess'", "SELECT sql FROM sqlite_stmt", "SELECT count(*) FROM SQLITE_STMT")
    ]
    assert [result.verdict for result in results] == ["wrong", "runtime_error", "runtime_error"]
    assert [("secret" in str(calls), "guess" in str(calls)) for calls in asked.values()] == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        (f"{FOREVER} SELECT count(*) FROM n", "time_limit"),
        # One step of SQLite's virtual machine, during which it calls no progress handler and ignores an interrupt.
        ("SELECT instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || 'x')", "time_limit"),
        (f"{FOREVER} SELECT i FROM n", "wrong"),
    ],
)
def test_an_endless_query_is_ended_and_the_next_is_graded(grade, query, verdict):
    result = grade(NAMES, query, time_limit=0.3)
    assert (result.verdict, result.reward) == (verdict, 0)
    assert grade(NAMES, NAMES, time_limit=0.3).reward == 1


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("SELECT length(randomblob(300000000))", "memory_limit"),
        (f"{FOREVER} SELECT randomblob(100000) AS x FROM n ORDER BY x", "memory_limit"),
        ("SELECT zeroblob(34000000)", "output_limit"),
        ("SELECT zeroblob(2000000000)", "runtime_error"),
        ("SELECT " + "(" * 100_000, "runtime_error"),
        ("SELECT '\ud800'", "runtime_error"),
        ("SELECT 1\0", "runtime_error"),
        ("SELECT json_extract('1', CAST(x'ff' AS TEXT))", "runtime_error"),
        ("SELECT ?", "runtime_error"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_a_query_that_breaks_something_gets_0(grade, query, verdict):
    result = grade("SELECT 7", query, memory_limit_mb=200)
    assert (result.verdict, result.reward) == (verdict, 0)
    assert grade(NAMES, NAMES, memory_limit_mb=200).reward == 1


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ("SELECT nothing_here FROM items", "no such column"),
        ("", "not a SELECT"),
        ("DELETE FROM items", "not a SELECT"),
        (f"{FOREVER} SELECT count(*) FROM n", "0.3 s of CPU time"),
        (f"{FOREVER} SELECT i FROM n", "more than 1,000 rows"),
    ],
)
def test_a_gold_that_fails_is_a_bad_check_whatever_the_answer(judge, monkeypatch, gold, cause):
    monkeypatch.setattr(golds, "MOST_ROWS", 1000)
    for completion in ("", gold, NAMES):
        result = judge(gold, completion, time_limit=0.3)
        assert (result.verdict, cause in result.detail) == ("bad_check", True), result.detail


@pytest.fixture
def gold_runs(monkeypatch):
    """The time limit of each run of a gold."""
    limits = []

    def spy(check, *arguments, **options):
        limits.append(check.time_limit)
        return running.run(check, *arguments, **options)

    monkeypatch.setattr(golds, "run", spy)
    return limits


def test_the_gold_runs_once_for_a_group(grade, gold_runs, monkeypatch):
    monkeypatch.setattr(golds, "_QUICK_SECONDS", 30)
    assert [grade("SELECT 3 -- once", f"SELECT {number}").reward for number in range(5)] == [0, 0, 0, 1, 0]
    assert len(gold_runs) == 1


def test_a_slow_gold_is_run_by_one_slot(grade, gold_runs, monkeypatch):
    monkeypatch.setattr(golds, "_QUICK_SECONDS", 0.001)
    for _ in range(3):
        assert grade(f"{FOREVER} SELECT count(*) FROM (SELECT i FROM n LIMIT 200000)", "SELECT 200000").reward == 1
        golds._kept.clear()  # as in another slot
    assert gold_runs == [0.001, 30, 0.001, 0.001]


def test_a_database_that_has_changed_is_read_again(grade, databases):
    path = shop.make(databases / "changing.db")
    assert grade("SELECT count(*) FROM items", "SELECT 6", database="changing").reward == 1
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("INSERT INTO items (name) VALUES (zeroblob(9000))")
    assert grade("SELECT count(*) FROM items", "SELECT count(*) FROM items", database="changing").reward == 1
    assert grade("SELECT count(*) FROM items", "SELECT 7", database="changing").reward == 1
