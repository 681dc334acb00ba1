"""Judge a query by the rows that it returns."""

from __future__ import annotations

from msgspec.structs import replace

from rewardq import Flag, Result, Sql
from rewardq.settings import Settings
from rewardq.shortening import brief
from rewardq.turns import last_turn
from workers.grading import BadCheck
from workers.sql import databases, golds, running
from workers.sql.comparing import Expected, matches
from workers.sql.databases import Absent, Database
from workers.sql.finding import answered, find_query
from workers.sql.running import QueryFailed, Table
from workers.sql.syntax import ordering_of, starts_as_query
from workers.sql.ties import with_ties
from workers.structured.results import graded, missing

_folder = ""


def set_up(settings: Settings) -> None:
    global _folder
    _folder = settings.sql_folder


def needs() -> str | None:
    return None if _folder else "REWARDQ_SQL_DATABASES set to the folder of the databases"


def lacks(check: Sql) -> str | None:
    try:
        databases.find(_folder, check.database, check.dataset)
    except Absent:
        return f"the database {check.database!r:.100}"
    return None


def judge(check: Sql, completion: str) -> Result:
    try:
        database = databases.find(_folder, check.database, check.dataset)
    except Absent as error:
        return Result.unscored(str(error))
    if not starts_as_query(check.gold):
        raise BadCheck(f"The gold is not a SELECT statement: {check.gold!r:.100}")
    if isinstance(gold := golds.result_of(check, database, check.gold.rstrip("; \t\r\n")), str):
        raise BadCheck(f"The gold query {gold}.")
    turn = last_turn(completion, answered, thinking=check.thinking, stop=check.stop, prompt=check.question)
    found = find_query(turn.text, is_cut_off=turn.is_cut_off)
    if not (found and found.query):
        return missing(turn, "no <solution> tags or code block hold a whole query")
    if found.is_hedged:
        hedged = graded(turn, found.query, 0, "several queries are offered as the answer")
        return replace(hedged, flags=(Flag.HEDGED.value, *hedged.flags))
    if not starts_as_query(found.query):
        return graded(turn, found.query, 0, "the answer is not a SELECT statement")
    try:
        answer = running.run(check, database, found.query, most_rows=len(gold.rows) + 1, is_gold=False)
    except QueryFailed as failure:
        failed = graded(turn, found.query, 0, f"the query {failure.what}")
        return replace(failed, verdict=failure.verdict, cpu_seconds=failure.cpu_seconds)
    fault = _fault_in_size(answer, gold) or _fault_in_rows(check, database, answer, gold)
    result = graded(turn, found.query, fault is None, fault or "the query returns the gold's rows")
    return replace(result, cpu_seconds=answer.cpu_seconds)


def _fault_in_size(answer: Table, gold: Table) -> str | None:
    if answer.width != gold.width:
        return f"the number of columns is {answer.width}, not {gold.width}"
    if len(answer.rows) > len(gold.rows):
        return f"the number of rows is more than {len(gold.rows):,}"
    if len(answer.rows) < len(gold.rows):
        return f"the number of rows is {len(answer.rows):,}, not {len(gold.rows):,}"
    # Otherwise `SELECT 1 WHERE 0` would answer every question whose gold returns nothing.
    if not gold.rows and gold.tables_read and gold.tables_read.isdisjoint(answer.tables_read):
        return "the query returns no rows, as the gold does, but reads none of the gold's tables"
    return None


def _fault_in_rows(check: Sql, database: Database, answer: Table, gold: Table) -> str | None:
    def fits(expected: Expected | None) -> bool:
        return expected is not None and matches(answer.rows, expected, any_column_order=check.any_column_order)

    if answer.rows == gold.rows:
        return None
    has_the_rows = fits(Expected.in_any_order(gold.rows))
    if check.as_set or not (ordering := ordering_of(check.gold)):
        is_right = has_the_rows
    elif has_the_rows or ordering.has_limit:
        is_right = fits(Expected.in_order(gold.rows)) or fits(with_ties(check, database, gold, ordering))
    else:
        is_right = False
    if is_right:
        return None
    if has_the_rows:
        return "the rows are the gold's, in another order"
    return f"the query returns {brief(answer.rows):.200}, and the gold {brief(gold.rows):.200}"
