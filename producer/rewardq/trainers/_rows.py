"""From the dataset's columns, as a trainer passes them, to problems."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from rewardq.datasets.resolve import format_of
from rewardq.datasets.row_ids import ids_in
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput
from rewardq.scoring import Problem, Scorer
from rewardq.scoring.problems import DOES_NOT_APPLY
from rewardq.scoring.sharing import same

_Path = str | os.PathLike[str]
Tests = _Path | Sequence[_Path]
Row = dict[str, Any]


class RowReader:
    """Grades against the column `gold`, or without one by the row's own columns."""

    def __init__(self, gold: str | None, name: str | None, tests: Tests, options: Mapping[str, Any]) -> None:
        paths = [tests] if isinstance(tests, str | os.PathLike) else tests
        self._tests = SideTables(*paths) if paths else None
        self.gold = gold
        self.name = name or "_".join(map(str, filter(None, ("rewardq", gold, options.get("part")))))
        self.scorer = Scorer(**options)

    def rows(self, values: Mapping[str, Any], count: int) -> list[Row]:
        """The rows of a batch. Its columns are the values that have an item for each completion."""
        columns = {name: its for name, its in values.items() if isinstance(its, list | tuple) and len(its) == count}
        if self.gold and self.gold not in columns:
            raise InvalidInput(
                f"no column {self.gold!r} has a value for each completion; those that do: {', '.join(columns):.200}"
            )
        return [{name: its[at] for name, its in columns.items()} for at in range(count)]

    def problem(self, row: Row, prompt: Any, templated: str | None, where: str) -> Problem:
        """`where` names the row in an error. The reward does not apply to a row that has no gold and no format."""
        label = row[self.gold] if self.gold else None
        try:
            if self.gold and label is None and not format_of(row):
                return self.scorer.problem(row, check=DOES_NOT_APPLY, prompt=prompt, templated="")
            return self.scorer.problem(row, label=label, prompt=prompt, templated=templated, tests=self._tests)
        except InvalidInput as error:
            name = next((f" ({column} {value!r:.60})" for column, value in ids_in(row)), "")
            raise InvalidInput(f"{where}{name}: {error}") from None


def first_of_each_run(rows: Sequence[Any]) -> list[int]:
    """For each row, where its run of equal rows starts, so that a check is built once for a group."""
    firsts: list[int] = []
    for at, row in enumerate(rows):
        firsts.append(firsts[-1] if at and same(row, rows[at - 1]) else at)
    return firsts
