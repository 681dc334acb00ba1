"""Read and write Parquet, a batch of rows at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from msgspec import inspect

from rewardq import limits
from rewardq.errors import InvalidInput
from rewardq.results import Result
from rewardq.tables.arrow import batch_size, pa, pq
from rewardq.tables.groups import PRIVATE_FIELDS
from rewardq.tables.rows import ARROW_FILE, ARROW_STREAM, Format

_ROW_GROUP_BYTES = 2 * limits.MIB
_WRITERS = {"parquet": pq.ParquetWriter, "arrow": pa.ipc.new_file, "arrow_stream": pa.ipc.new_stream}


def _arrow_type(field: inspect.Type) -> Any:
    """The column type for a field of a result, as `groups.result_json` writes it."""
    match field:
        case inspect.StructType():
            public = [inner for inner in field.fields if inner.name not in PRIVATE_FIELDS]
            return pa.struct({inner.name: _arrow_type(inner.type) for inner in public})
        case inspect.VarTupleType():
            return pa.list_(_arrow_type(field.item_type))
        case inspect.DictType():
            return pa.map_(_arrow_type(field.key_type), _arrow_type(field.value_type))
        case inspect.UnionType():  # a type or None, and every Arrow column may hold nulls
            return _arrow_type(field.types[0])
    return _SCALARS[type(field)]


_SCALARS = {
    inspect.StrType: pa.string(),
    inspect.EnumType: pa.string(),
    inspect.FloatType: pa.float64(),
    inspect.IntType: pa.int64(),
    inspect.BoolType: pa.bool_(),
}
SCORES = pa.schema(
    {
        "id": pa.string(),
        "rewards": pa.list_(pa.float64()),
        "advantages": pa.list_(pa.float64()),
        "results": pa.list_(_arrow_type(inspect.type_info(Result))),
        "data_source": pa.string(),
        "error": pa.string(),
        "skipped": pa.string(),
    }
)


def batches(stream: IO[bytes]) -> Iterator[tuple[Any, float]]:
    """Each batch of rows, with the share of the file's rows that have been read by its end."""
    # Without a buffer size, pyarrow loads a row group whole, and pandas writes a million rows to one.
    file = pq.ParquetFile(stream, buffer_size=limits.MIB // 4, pre_buffer=False)
    done = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        for batch in file.iter_batches(batch_size(group.num_rows, group.total_byte_size), [index], use_threads=False):
            done += batch.num_rows
            yield batch, done / max(file.metadata.num_rows, 1)


def common_schema(paths: Sequence[str]) -> Any:
    """The schema that holds the rows of all these files."""
    schemas = []
    try:
        for path in paths:
            if not Path(path).is_file():  # opening a pipe would use it up
                raise OSError(f"{path} is not a file")
            with Path(path).open("rb") as stream:
                schemas.append(_schema_of(stream))
        return pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput(
            f"only Parquet files with like columns are copied to Parquet; write .jsonl ({error})"
        ) from None


def _schema_of(stream: IO[bytes]) -> Any:
    head = stream.read(len(ARROW_FILE))
    stream.seek(0)
    if head.startswith((ARROW_FILE, ARROW_STREAM)):
        return (pa.ipc.open_file if head == ARROW_FILE else pa.ipc.open_stream)(stream).schema
    return pq.read_schema(stream)


class Writer:
    """Writes rows of one schema, as Parquet or Arrow: by default, that of `rewardq score`'s records."""

    def __init__(self, stream: IO[bytes], schema: Any = None, kind: Format = "parquet") -> None:
        self._schema = SCORES if schema is None else schema
        if kind == "arrow":  # such a file takes one dictionary for a column, and each batch would bring its own
            for place, field in enumerate(self._schema):
                if pa.types.is_dictionary(field.type):
                    self._schema = self._schema.set(place, field.with_type(field.type.value_type))
        self._file = _WRITERS[kind](stream, self._schema)
        self._rows: list[Any] = []
        self._batches: list[Any] = []
        self._batch_rows = 1  # then as many as suit the size of the rows

    def write(self, row: Any) -> None:
        if self._schema is SCORES and not isinstance(row["id"], str):
            row = {**row, "id": json.dumps(row["id"], default=str)}
        self._rows.append(row)
        if len(self._rows) == self._batch_rows:
            self._pack()
            if sum(batch.nbytes for batch in self._batches) > _ROW_GROUP_BYTES:
                self._flush()

    def close(self) -> None:
        with self._file:
            self._pack()
            self._flush()

    def _pack(self) -> None:
        try:
            batch = pa.RecordBatch.from_pylist(self._rows, self._schema)
        except UnicodeError:
            batch = pa.RecordBatch.from_pylist(without_surrogates(self._rows), self._schema)
        self._batches.append(batch)
        self._rows, self._batch_rows = [], batch_size(batch.num_rows, batch.nbytes)

    def _flush(self) -> None:
        table, self._batches = pa.Table.from_batches(self._batches, self._schema), []
        try:
            self._file.write_table(table)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InvalidInput(f"the rows do not fit the output's format; write .jsonl ({error})") from None


def without_surrogates(value: Any) -> Any:
    """Parquet's text is strict UTF-8, so a lone surrogate is spelled out."""
    if isinstance(value, dict):
        return {key: without_surrogates(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_surrogates, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
