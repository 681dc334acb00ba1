"""A small database, and ways to ask about it."""

import sqlite3
from contextlib import closing, contextmanager

from tests.processes import RedisServer, Worker

SCRIPT = """
CREATE TABLE items (name TEXT, kind TEXT, price REAL, stock INTEGER);
INSERT INTO items VALUES ('fig', 'fruit', 0.1, 5), ('kale', 'leaf', 0.2, 5), ('pear', 'fruit', 0.3, 9),
    ('yam', 'root', 0.7, 1), ('date', 'fruit', 2.0, 9), ('leek', NULL, 1.5, 5);
CREATE TABLE orders (item TEXT);
"""
NAMES = "SELECT name FROM items"
FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def make(path, script=SCRIPT):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@contextmanager
def cluster(folder, place):
    """The URL of a cluster whose worker has the database at this place."""
    make(folder / "databases" / place)
    with (
        RedisServer(folder / "redis") as server,
        Worker(folder / "worker", server.url, "-c", "2", REWARDQ_SQL_DATABASES=folder / "databases") as worker,
    ):
        worker.wait_until_ready()
        yield server.url


def opening(path, has_log=False):
    """The arguments with which the confined module opens a database."""
    return str(path), (path.stat().st_ino,), has_log


def solution(query):
    return f"<think>Hm.</think>\n<solution>{query}</solution>"


def listing(*names):
    """A query that returns these names, in this order."""
    return "VALUES " + ", ".join(f"('{name}')" for name in names)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
