"""Take pandas objects apart into tuples of plain values, and build them again. pandas is imported by then."""

from __future__ import annotations

import sys
from typing import Any


def pack_array(values: Any) -> tuple[Any, ...]:
    """Takes a series, an index or an extension array."""
    pandas, numpy, dtype = sys.modules["pandas"], sys.modules["numpy"], values.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        categorical = pandas.Categorical(values)
        return "category", pack_array(categorical.codes), pack_index(categorical.categories), dtype.ordered
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return "zoned", pack_array(pandas.DatetimeIndex(values).tz_convert(None)), _pack_zone(dtype.tz)
    if isinstance(dtype, numpy.dtype) and not dtype.hasobject:
        return "bytes", dtype.str, numpy.asarray(values).tobytes()
    return "items", str(dtype), tuple(values.tolist())


def unpack_array(form: str, *parts: Any) -> Any:
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    if form == "category":
        return pandas.Categorical.from_codes(unpack_array(*parts[0]), unpack_index(*parts[1]), parts[2])
    if form == "zoned":
        return pandas.DatetimeIndex(unpack_array(*parts[0])).tz_localize("UTC").tz_convert(parts[1]).array
    if form == "bytes":
        return numpy.frombuffer(parts[1], parts[0]).copy()
    items = numpy.fromiter(parts[1], object, len(parts[1]))
    return items if parts[0] == "object" else pandas.array(items, dtype=parts[0])


def pack_dtype(dtype: Any) -> list[Any]:
    """An extension type crosses as an empty array of that type."""
    return [*pack_array(sys.modules["pandas"].array([], dtype=dtype))]


def pack_index(index: Any) -> tuple[Any, ...]:
    pandas = sys.modules["pandas"]
    if isinstance(index, pandas.RangeIndex):
        return "range", index.name, index.start, index.stop, index.step
    if isinstance(index, pandas.MultiIndex):
        return "multi", tuple(index.names), tuple(map(pack_index, index.levels)), tuple(map(pack_array, index.codes))
    frequency = None if isinstance(index, pandas.PeriodIndex) else getattr(index, "freqstr", None)
    return "flat", index.name, pack_array(index), frequency


def unpack_index(form: str, name: Any, *parts: Any) -> Any:
    pandas = sys.modules["pandas"]
    if form == "range":
        return pandas.RangeIndex(*parts, name=name)
    if form == "multi":
        levels, codes = [unpack_index(*level) for level in parts[0]], [unpack_array(*each) for each in parts[1]]
        return pandas.MultiIndex(levels, codes, names=name)
    values = unpack_array(*parts[0])
    index = pandas.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    return type(index)(index, freq=parts[1]) if parts[1] else index


def pack_series(series: Any) -> list[Any]:
    return [series.name, pack_index(series.index), pack_array(series)]


def refill_series(series: Any, parts: list[Any]) -> None:
    name, index, array = parts
    values = unpack_array(*array)
    series.__init__(values, unpack_index(*index), values.dtype, name)


def pack_frame(frame: Any) -> list[Any]:
    return [pack_index(frame.index), pack_index(frame.columns), *(pack_array(column) for _, column in frame.items())]


def refill_frame(frame: Any, parts: list[Any]) -> None:
    pandas, (index, labels, *packed) = sys.modules["pandas"], parts
    columns = [pandas.Series(values, dtype=values.dtype) for values in (unpack_array(*each) for each in packed)]
    rows = unpack_index(*index)
    built = pandas.DataFrame(dict(enumerate(columns)), pandas.RangeIndex(len(rows)))
    built.index, built.columns = rows, unpack_index(*labels)
    frame._update_inplace(built)


def pack_timestamp(timestamp: Any) -> list[Any]:
    return [timestamp.to_datetime64(), timestamp.tz and _pack_zone(timestamp.tz)]


def build_timestamp(cls: Any, instant: Any, zone: Any) -> Any:
    return cls(instant).tz_localize("UTC").tz_convert(zone) if zone else cls(instant)


def _pack_zone(zone: Any) -> Any:
    """A zone's name, or else its fixed offset."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or sys.modules["datetime"].timezone(zone.utcoffset(None))
