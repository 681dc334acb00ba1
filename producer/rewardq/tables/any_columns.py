"""Write rows with any columns as Parquet or Arrow. A column's type depends on every row, so they wait on disk."""

from __future__ import annotations

import json
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import IO, Any

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.tables import parquet
from rewardq.tables.arrow import BATCH_ROWS, pa
from rewardq.tables.rows import Format

_BATCH_BYTES = 4 * limits.MIB
_REFUSALS = (pa.ArrowException, OverflowError, TypeError, ValueError)

_Rows = list[dict[str, Any]]


@contextmanager
def any_columns(stream: IO[bytes], kind: Format, like: Sequence[str]) -> Iterator[Callable[[Any], object]]:
    """A function that writes one row. A column whose values fit no one type is written as JSON text."""
    known = {field.name: field.type for field in parquet.SCORES if field.name in ("rewards", "advantages", "results")}
    with suppress(InvalidInput):
        known = {field.name: field.type for field in parquet.common_schema(like)} | known
    with tempfile.TemporaryFile() as held:
        yield lambda row: pickle.dump(row, held)
        types = _types(held, known)
        as_text = [name for name, its in types.items() if its is None]
        schema = pa.schema({name: its or pa.string() for name, its in types.items()})
        with closing(parquet.Writer(stream, schema, kind)) as writer:
            for rows in _batches(held):
                for row in rows:
                    writer.write(row | {name: _text(row.get(name)) for name in as_text})


def _types(held: IO[bytes], known: dict[str, Any]) -> dict[str, Any]:
    """Each column's type, or None if it has none that leaves its values as they are."""
    types: dict[str, Any] = {}
    for rows in _batches(held):
        for name in dict.fromkeys(name for row in rows for name in row):
            types[name] = known.get(name) or _widened(types.get(name, pa.null()), [row.get(name) for row in rows])
    for rows in _batches(held):
        for name, its in types.items():
            if its is not None and not _holds(its, [row.get(name) for row in rows], is_known=name in known):
                types[name] = None
    return types


def _widened(so_far: Any, values: list[Any]) -> Any:
    with suppress(*_REFUSALS):
        if so_far is not None:
            schemas = [pa.schema({"column": its}) for its in (so_far, pa.array(values).type)]
            return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    return None


def _holds(column_type: Any, values: list[Any], *, is_known: bool) -> bool:
    """Arrow pads an object with the keys of the others, and Parquet cannot hold one with no keys."""
    if "struct<>" in str(column_type):
        return False
    try:
        array = pa.array(values, column_type)
    except _REFUSALS:
        return False
    return is_known or not column_type.num_fields or array.to_pylist() == values


def _batches(held: IO[bytes]) -> Iterator[_Rows]:
    end = held.seek(0, 2)
    held.seek(0)
    while (start := held.tell()) < end:
        rows: _Rows = []
        while len(rows) < BATCH_ROWS and held.tell() < min(end, start + _BATCH_BYTES):
            rows.append(parquet.without_surrogates(pickle.load(held)))
        yield rows


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
