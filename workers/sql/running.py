"""Run a query in the sandbox, under its check's limits."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from rewardq import Sql, Verdict
from rewardq.limits import MIB
from workers.grading import BadCheck
from workers.sandbox import Limit, Limits, Profile, RunnerLost, Service
from workers.sql import confined
from workers.sql.databases import Database

Row = tuple[Any, ...]


class Table(NamedTuple):
    """What a query returned."""

    width: int
    rows: list[Row]
    tables_read: set[str]
    cpu_seconds: float = 0.0


class QueryFailed(Exception):
    def __init__(self, verdict: Verdict, what: str, cpu_seconds: float = 0.0, limit: Limit | None = None) -> None:
        self.verdict, self.cpu_seconds, self.limit = verdict, cpu_seconds, limit
        self.what = what
        """Words that can follow "the query"."""


def run(check: Sql, database: Database, query: str, *, most_rows: int, is_gold: bool) -> Table:
    """The query's first rows. Golds and answers never share a process.

    Raises `QueryFailed` for the query's fault, `BadCheck` for the database's, and `RunnerLost` for the host's.
    """
    limits = Limits(
        cpu_seconds=check.time_limit,
        wall_seconds=check.query_wall_limit,
        memory_bytes=check.memory_limit_mb * MIB,
        output_bytes=2 * confined.RESULT_BYTES,
    )
    service = _service(database.folder, is_gold)
    arguments = database.path, database.version, database.has_log, query, most_rows, check.as_set
    reply = service.call(arguments, limits)
    if reply.value and reply.value[0] == confined.UNREADABLE:
        service.close()  # if the folder has been replaced, only a new sandbox can read it
        reply = service.call(arguments, limits)
    if failure := reply.failure:
        raise QueryFailed(failure.verdict or Verdict.RUNTIME_ERROR, failure.detail, reply.cpu_seconds, failure.exceeded)
    status, value = reply.value
    if status == confined.ROWS:
        width, rows, tables_read = value
        return Table(width, rows, tables_read, reply.cpu_seconds)
    if status == confined.NOT_A_DATABASE:
        raise BadCheck(f"The database {check.database!r:.100} cannot be opened: {value}.")
    if status == confined.UNREADABLE:
        raise RunnerLost(f"it cannot read {database.path!r} ({value})")
    verdict, what = {
        confined.FAILED: (Verdict.RUNTIME_ERROR, f"failed: {value.encode(errors='replace').decode()}"),
        confined.NO_MEMORY: (Verdict.MEMORY_LIMIT, Limit.MEMORY.describe(limits)),
        confined.TOO_LARGE: (Verdict.OUTPUT_LIMIT, f"returned more than {confined.RESULT_BYTES // MIB} MiB"),
    }[status]
    raise QueryFailed(verdict, what, reply.cpu_seconds)


@cache
def _service(folder: str, is_gold: bool) -> Service:
    return Service(Profile(ship=(confined.__name__,), readable=(folder,)), confined.__name__, "run")
