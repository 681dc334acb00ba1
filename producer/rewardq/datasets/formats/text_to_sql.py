"""The text-to-SQL sets, whose `db_id` names a database: SkyRL's, NeMo Gym's `bird_sql`, BIRD, Spider and SynSQL."""

from __future__ import annotations

from typing import Any

from rewardq.checks import Sql
from rewardq.checks.sql import DATASET_FOLDERS
from rewardq.datasets import columns
from rewardq.datasets.columns import Row
from rewardq.datasets.errors import NoCheck
from rewardq.datasets.sources import source_of

_SKYRL = "reward_spec.ground_truth"
_DATASET_OF = {_SKYRL: None, "gt_sql": "bird", "SQL": "bird", "sql": "synsql", "query": "spider"}
"""The columns that may hold the gold, in order, each with the dataset that has it. Spider's `sql` is a parse tree."""


def check(gold: Any, row: Row) -> Sql:
    """The route `sql`. A verl row keeps its `db_id` in `extra_info`."""
    if (database := columns.look_up(row, "db_id") or columns.look_up(row, "extra_info.db_id")) is None:
        raise NoCheck("the gold is a query, and neither `db_id` nor `extra_info.db_id` names its database")
    column = _gold_column(row)
    names = (columns.look_up(row, "data"), columns.look_up(row, "extra_info.data"), source_of(row))
    named = next((name for name in (str(name).lower() for name in names) if name in DATASET_FOLDERS), None)
    dataset = named or _DATASET_OF.get(column or "")
    is_spiders_own = (column, dataset) == ("query", "spider")
    return Sql(gold=gold, database=database, dataset=dataset, any_column_order=is_spiders_own)


ROUTES = {"*": check}  # the columns leave no doubt, whatever a mix calls the source


def recognises(row: Row) -> bool:
    column = "db_id" in row and _gold_column(row)
    if column in ("sql", "query"):  # other rows have these too, for other things
        return not {"reward_model", "ground_truth", "agent_ref"}.intersection(row)
    return bool(column)


def source(row: Row) -> str:
    return source_of(row) or "text2sql"


def ground_truth(row: Row) -> Any:
    return columns.look_up(row, str(_gold_column(row)))


def _gold_column(row: Row) -> str | None:
    values = ((column, columns.look_up(row, column)) for column in _DATASET_OF)
    return next((column for column, value in values if isinstance(value, str) and not value.startswith("{")), None)
