"""Look up a problem's tests in files that are too large to load: by row group in Parquet, by offset in JSON."""

from __future__ import annotations

import os
import re
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rewardq import wire
from rewardq.errors import InvalidInput
from rewardq.tables.reading import Inputs

_KEY = "problem_id"
_OUTPUTS = ("output", "test_output")
_TABLE = re.compile(r"[^.].*\.(?:parquet|(?:jsonl|ndjson)(?:\.(?:gz|bz2|xz))?)", re.IGNORECASE)
_OF_CONTEST = re.compile(r"test_cases_(\d+)\.")
_YEAR = re.compile(r"(?<![^\W_])(?:19|20)\d\d(?![^\W_])")
_BATCH_ROWS = 8  # one test can be tens of megabytes

_Found = Iterator[tuple[str, dict[str, Any]]]
"""(location, row) pairs."""


class Tables:
    """Files of tests, one to a row, with a `problem_id` column. Each is indexed when it is first needed."""

    def __init__(self, paths: Sequence[str | os.PathLike[str]], *, may_be_empty: bool = False) -> None:
        self._files = {file: _contest_of(file) for path in paths for file in _files(Path(path), may_be_empty)}
        self._indexes: dict[Path, _ParquetIndex | _JsonIndex] = {}
        self._last: tuple[object, list[tuple[str, ...]]] = (None, [])
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[Tables], tuple[list[Path]]]:
        return Tables, (list(self._files),)

    def rows(self, problem: str, columns: tuple[str, ...], year: int | None = None) -> list[tuple[str, ...]]:
        """These columns of the problem's tests. The last result is cached, since a problem's rows come together."""
        with self._lock:
            if self._last[0] != (problem, columns, year):
                found = [
                    _texts(where, row, columns)
                    for file in self._files_of(problem, year)
                    for where, row in self._index(file).find(problem)
                    if year is None or str(row.get("year") or year) == str(year)
                ]
                self._last = (problem, columns, year), found
            return self._last[1]

    def _files_of(self, problem: str, year: int | None) -> list[Path]:
        """The files to search: the contest's for Codeforces, and the year's for the IOI, where names repeat."""
        contest = problem.partition("/")[0].lstrip("0")
        files = [file for file, its in self._files.items() if its in (None, contest)]
        of_year = [file for file in files if _YEAR.findall(str(file))[-1:] == [str(year)]]
        return [file for file in of_year if problem in self._index(file).places] or files

    def _index(self, file: Path) -> _ParquetIndex | _JsonIndex:
        if file not in self._indexes:
            try:
                with file.open("rb") as stream:
                    kind = _ParquetIndex if stream.read(4) == b"PAR1" else _JsonIndex
                self._indexes[file] = kind(file)
            except OSError as error:
                raise InvalidInput(f"cannot read {file}: {error.strerror or error}") from None
        return self._indexes[file]


class _ParquetIndex:
    """The row groups of a Parquet file that hold each problem."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.places: dict[str, set[int]] = defaultdict(set)
        for group, _, batch in self._batches(None, [_KEY], 1 << 16):
            for problem in batch.column(_KEY).unique().to_pylist():
                self.places[problem].add(group)

    def find(self, problem: str) -> _Found:
        if problem not in self.places:
            return
        for _, before, batch in self._batches(sorted(self.places[problem]), None, _BATCH_ROWS):
            for index, its in enumerate(batch.column(_KEY).to_pylist()):
                if its == problem:
                    where = f"{self._file}, row {before + index + 1}"
                    try:
                        yield where, batch.slice(index, 1).to_pylist()[0]
                    except (ValueError, OverflowError) as error:
                        raise InvalidInput(f"{where}: a value cannot be read: {error}") from None

    def _batches(
        self, groups: list[int] | None, columns: list[str] | None, size: int
    ) -> Iterator[tuple[int, int, Any]]:
        """(row group, number of rows before the batch, batch) for each batch of these row groups."""
        from rewardq.tables.arrow import pa, pq

        try:
            with self._file.open("rb") as stream:
                table = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
                if _KEY not in table.schema_arrow.names:
                    raise _not_tests(str(self._file))
                counts = [table.metadata.row_group(group).num_rows for group in range(table.num_row_groups)]
                for group in range(len(counts)) if groups is None else groups:
                    before = sum(counts[:group])
                    for batch in table.iter_batches(size, [group], columns, use_threads=False):
                        yield group, before, batch
                        before += batch.num_rows
        except (pa.ArrowException, OSError) as error:
            raise InvalidInput(f"{self._file} is damaged or cut short: {error}") from None


class _JsonIndex:
    """A copy of the rows in a temporary file, since JSON may be compressed or in an encoding that allows no seeking."""

    def __init__(self, file: Path) -> None:
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        self.places: dict[str, list[tuple[str, int, int]]] = defaultdict(list)
        for row in Inputs([str(file)]):
            if row.error:
                raise InvalidInput(f"{row.where}: {row.error}")
            if not isinstance(row.value.get(_KEY), str):
                raise _not_tests(row.where)
            start = self._copy.tell()
            self.places[row.value[_KEY]].append((row.where, start, self._copy.write(wire.encode(row.value))))
        self._copy.flush()

    def find(self, problem: str) -> _Found:
        for where, start, size in self.places.get(problem, ()):
            yield where, wire.decode(os.pread(self._copy.fileno(), size, start))


def _files(path: Path, may_be_empty: bool) -> list[Path]:
    if path.is_file():
        return [path.absolute()]
    if not path.is_dir():
        raise InvalidInput(f"cannot read tests from {path}: it is neither a file nor a folder")
    files = sorted(file.absolute() for file in path.rglob("*") if _TABLE.fullmatch(file.name) and not file.is_dir())
    if not (files or may_be_empty):
        raise InvalidInput(f"there is no .parquet or .jsonl file of tests in {path}")
    return files


def _contest_of(file: Path) -> str | None:
    match = _OF_CONTEST.match(file.name)
    return match[1].lstrip("0") if match else None


def _texts(where: str, row: dict[str, Any], columns: tuple[str, ...]) -> tuple[str, ...]:
    # A test that a manager grades may have a null for its output.
    values = tuple("" if name in _OUTPUTS and row.get(name, ...) is None else row.get(name) for name in columns)
    for name, value in zip(columns, values, strict=True):
        if not isinstance(value, str):
            raise InvalidInput(f"{where}: `{name}` must be text, not {value!r:.60}")
    return tuple(map(str, values))


def _not_tests(where: str) -> InvalidInput:
    return InvalidInput(f"{where}: a table of tests needs a `{_KEY}` of text in each row")
