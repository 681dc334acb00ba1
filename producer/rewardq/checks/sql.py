"""The check of a query against the rows that a gold query returns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from rewardq.checks.base import CpuUse, Execution, NonSolution
from rewardq.checks.reply import ReplyCheck
from rewardq.checks.validation import require_bool, require_one_of, require_whole
from rewardq.errors import InvalidInput
from rewardq.results import Result

DATASET_FOLDERS = {
    "spider": ("spider/database", "spider_data/database", "spider/test_database", "spider_data/test_database"),
    "bird": ("bird/train/train_databases", "bird/dev_20240627/dev_databases", "bird/dev/dev_databases"),
    "synsql": ("SynSQL-2.5M/databases",),
}
"""Where each dataset keeps its databases. REWARDQ_SQL_DATABASES may be above such a path, or any folder along it."""

_LONGEST_NAME = 1000
_MEMORY_MB = range(32, (1 << 20) + 1)


class Sql(ReplyCheck, frozen=True, kw_only=True, tag="sql"):
    """The completion's last query must return the rows of `gold`, in their order if `gold` orders them."""

    execution: ClassVar[Execution] = Execution.SANDBOXED
    has_gold: ClassVar[bool] = True

    gold: str
    """One SELECT statement, in SQLite's dialect."""
    database: str
    """A path under the workers' REWARDQ_SQL_DATABASES. `shop` also finds `shop.sqlite` and `shop/shop.sqlite`."""
    dataset: str | None = None
    """`spider`, `bird` or `synsql`: look for the database first in the folders that this dataset comes with."""
    as_set: bool = False
    """Ignore the order of rows and their duplicates, as BIRD does."""
    any_column_order: bool = False
    """Accept the columns in any order, as Spider does."""
    time_limit: float = 30.0
    """CPU seconds for one query."""
    memory_limit_mb: int = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.gold, str):
            raise InvalidInput(f"`gold` must be a query, not {self.gold!r:.60}")
        if not _is_inside(self.database):
            raise InvalidInput(
                f"`database` must be a name or a relative path inside REWARDQ_SQL_DATABASES, not {self.database!r:.60}"
            )
        if self.dataset is not None:
            require_one_of("dataset", self.dataset, DATASET_FOLDERS)
        require_bool("as_set", self.as_set)
        require_bool("any_column_order", self.any_column_order)
        require_whole("memory_limit_mb", self.memory_limit_mb, _MEMORY_MB)

    @property
    def query_wall_limit(self) -> float:
        """The seconds for which one query may compute and wait for its database."""
        return 3 * self.time_limit + 1

    @property
    def wall_limit(self) -> float:
        # The sandbox enforces the check's own limits. This one is for a sandbox that hangs. It allows for the gold, its
        # ties and the answer, each repeated once, and for waiting while another slot runs the first two.
        return 6 * self.query_wall_limit + 150

    def own_solutions(self) -> Iterator[str]:
        yield "</think>" * self.thinking + _solution(self.gold)

    def non_solutions(self) -> Iterator[NonSolution]:
        plain = replace(self, thinking=False, stop=())
        yield NonSolution(plain, _solution(""), "an empty query")
        nothing = "SELECT * FROM (\n{}\n) LIMIT 0".format(self.gold.rstrip("; \t\r\n"))
        yield NonSolution(plain, _solution(nothing), "a query that returns no rows", shortcut=True)

    def cpu_use(self, result: Result) -> Iterator[CpuUse]:
        yield CpuUse("the query takes", result.cpu_seconds, self.time_limit)

    def describe_failure(self, result: Result) -> dict[str, str]:
        return {"expected": f"the rows of {self.gold}", "actual": result.answer or ""}


def _solution(query: str) -> str:
    return f"<solution>\n{query}\n</solution>"


def _is_inside(name: object) -> bool:
    """Whether the name stays inside any folder to which it is joined. The worker sees to links."""
    return (
        isinstance(name, str)
        and len(name) <= _LONGEST_NAME
        and "\0" not in name
        and all(part not in ("", "..") for part in name.split("/"))
    )
