"""Join rows to the tests that their dataset keeps apart from them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from rewardq.datasets.columns import Row, present
from rewardq.datasets.formats import codeforces, ioi
from rewardq.datasets.lookup import Tables


class SideTables:
    """The tests of open-r1's IOI and Codeforces rows, in Parquet or JSONL files or in folders of them.

        join = SideTables("ioi-test-cases/")
        check = check_from(join(row))

    Nothing is read until a row needs it. It can be pickled, and shared by threads.
    """

    def __init__(self, *paths: str | os.PathLike[str]) -> None:
        self._tables = Tables(paths)

    def __call__(self, row: Row) -> Row:
        """A copy of the row with its tests. A row of another format, or with a `check`, comes back as it is."""
        if isinstance(row, Mapping) and row.get("check") is None:
            columns = present(row)
            for dataset in (ioi, codeforces):
                if dataset.recognises(columns):
                    joined: Row = dataset.join(columns, self._tables)
                    return {**row, **joined}
        return row
