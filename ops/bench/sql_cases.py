"""SQL against SkyRL's rule in a process pool, which confines nothing."""

from __future__ import annotations

import json
import multiprocessing
import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import Any

from ops.bench.harness import CORES, Comparison, Options, Run, cluster, compare
from rewardq import Sql, check_from
from rewardq.settings import Settings
from workers.sql import databases

_TARGET = 2
# The two differ on order, duplicates and ties.
_MUST_AGREE = 0.96
_DATABASES, _GROUPS, _SAMPLES, _ROWS = 32, 256, 8, 2000
_QUERIES = (
    "SELECT count(*), avg(price) FROM items AS {alias} WHERE stock > {n}",
    "SELECT name, price FROM items AS {alias} WHERE stock = {n} ORDER BY price DESC",
    "SELECT name FROM items AS {alias} WHERE stock < {n} ORDER BY price LIMIT 3",
    "SELECT city, sum(stock) FROM items AS {alias} JOIN shops ON shops.id = shop WHERE stock > {n} GROUP BY city",
)

_Work = list[tuple[Sql, list[str]]]


def sql(options: Options) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        yield _compare("a made-up step", folder, _step(Path(folder)), options)
    if options.sql:
        rows = [json.loads(line) for line in options.sql.read_text("utf-8").split("\n") if line]
        work = [(check, row["completions"]) for row in rows if isinstance(check := check_from(row), Sql)]
        yield _compare(options.sql.name, Settings.from_environment().sql_folder, work, options)


def _step(folder: Path) -> _Work:
    """Groups of distinct queries, of which half are right, on databases of two tables."""
    random = Random(1)
    for number in range(_DATABASES):
        with closing(sqlite3.connect(folder / f"shop{number}.sqlite")) as database, database:
            database.execute("CREATE TABLE shops (id INTEGER PRIMARY KEY, city TEXT)")
            database.execute("CREATE TABLE items (name TEXT, price REAL, stock INTEGER, shop INTEGER)")
            database.executemany("INSERT INTO shops VALUES (?, ?)", [(at, f"city {at % 9}") for at in range(50)])
            items = [(f"item {at}", random.random(), random.randrange(100), at % 50) for at in range(_ROWS)]
            database.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", items)
    work = []
    for group in range(_GROUPS):
        query, n = random.choice(_QUERIES).format, random.randrange(10, 80)
        queries = [query(alias=f"t{group}_{at}", n=n + at % 2 * 9) for at in range(_SAMPLES)]
        check = Sql(gold=query(alias=f"t{group}", n=n), database=f"shop{random.randrange(_DATABASES)}")
        work.append((check, [f"<think>Hm.</think><solution>{text}</solution>" for text in queries]))
    return work


def _compare(name: str, folder: str, work: _Work, options: Options) -> Comparison:
    def ours() -> Run:
        with cluster(REWARDQ_SQL_DATABASES=folder) as fresh:
            warm_up = work[0][0].with_fields(gold="SELECT 1")
            fresh.score([(warm_up, [f"SELECT {at}" for at in range(64 * CORES)])])
            return fresh.score(list(work))

    title = f"SQL, {sum(len(texts) for _, texts in work):,} queries of {name}, against SkyRL's rule in a pool"
    return compare(
        title, ours, lambda: _in_a_pool(folder, work), options, _TARGET, at_most=True, must_agree=_MUST_AGREE
    )


def _in_a_pool(folder: str, work: _Work) -> Run:
    paths = [databases.find(folder, check.database, check.dataset).path for check, _ in work]
    jobs = [(path, check.gold, text) for path, (check, texts) in zip(paths, work, strict=True) for text in texts]
    context = multiprocessing.get_context("spawn")
    warm = context.Barrier(CORES + 1)
    with context.Pool(CORES, _warm_up, (warm, paths[0])) as pool:
        warm.wait()
        start = time.perf_counter()
        passed = pool.starmap(_verify, jobs, chunksize=16)
        return Run(time.perf_counter() - start, passed)


def _warm_up(warm: Any, path: str) -> None:
    _verify(path, "SELECT 1", "<solution>SELECT 1</solution>")
    warm.wait()


def _verify(path: str, gold: str, completion: str) -> bool:
    found = re.search(r"<solution>(.*)</solution>", completion, re.DOTALL)
    given, expected = _rows(path, found[1]) if found else [], _rows(path, gold)
    return bool(given) and given == expected


def _rows(path: str, query: str) -> list[frozenset[Any]]:
    """The set of its rows, unless it fails. As in SkyRL, each query has a thread and a connection of its own."""
    found: list[frozenset[Any]] = []

    def run() -> None:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as database, suppress(sqlite3.Error):
            found.append(frozenset(database.execute(query)))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(30)
    return found
