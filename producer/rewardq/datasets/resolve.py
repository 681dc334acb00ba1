"""The one way from a row or a label to a check, for `check_from`, the commands, the gateway and the adapters."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from types import ModuleType
from typing import Any

from msgspec import structs

from rewardq.checks import Check, from_fields
from rewardq.datasets import calibrated, columns, labels, program_tests, prompts, row_language
from rewardq.datasets.columns import Row
from rewardq.datasets.compressed_tests import is_wrapped
from rewardq.datasets.errors import NoCheck, UnknownFormat
from rewardq.datasets.formats import (
    apps,
    codeforces,
    deepcoder,
    deepscaler,
    dolci,
    flat,
    humaneval,
    intellect,
    ioi,
    leetcode,
    livecodebench,
    mbpp,
    nemotron,
    open_r1_python,
    own,
    pytest_style,
    revid,
    verl,
)
from rewardq.datasets.routes import Route, find_route, follow, route_for, takes_row, unknown_source
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput

FORMATS: tuple[ModuleType, ...] = (
    own,
    # These wrap another dataset's row, and often keep its columns.
    *(revid, verl),
    *(ioi, codeforces, livecodebench, leetcode, apps, mbpp, humaneval, open_r1_python),
    flat,
    # These go by columns with common names.
    *(pytest_style, nemotron, dolci, deepcoder, intellect, deepscaler),
)
"""A row is read by the first format that recognises it."""


def resolve(
    row: Row,
    *,
    label: Any = None,
    prompt: Any = None,
    route: Route | str | None = None,
    routes: Mapping[str, Route | str] | None = None,
    tests: SideTables | None = None,
    padded: bool = False,
    remember: bool = False,
) -> Check:
    """The check for `label` if there is one, and otherwise for the row's own columns.

    prompt    text or chat messages; like the row's own prompt, it sets the check's `question` and `thinking`
    route     reads the label, or the ground truth of a row that names its source; by default a label's shape decides
    routes    routes by source, as `add_route` takes them, for this call only
    tests     the side tables of IOI and Codeforces rows
    padded    the row comes from an Arrow table, which pads its objects with other rows' keys
    remember  keep the checks of the latest text labels, since each sample of a group brings the same one

    Raises `NoCheck` if rewardq cannot grade the row, and another `InvalidInput` if it is malformed.
    """
    if not isinstance(row, Mapping):
        raise InvalidInput(f"a row must be an object, not {type(row).__name__}")
    row = columns.present(row)
    if label is not None:
        check = _follow(route_for(route) if route else _by_shape, label, row, remember)
    elif (dataset := _require_format(row)) in (own, flat):
        check = calibrated.apply(dataset.read(row), row)
        return prompts.fill(_without_padding(check) if padded else check, row, prompt)
    elif hasattr(dataset, "source"):
        check = _follow(_route_of(dataset, row, route, routes), dataset.ground_truth(row), row, remember)
    else:
        check = dataset.read(columns.present(tests(row)) if tests else row)
    return prompts.fill(calibrated.apply(row_language.apply(check, row), row), row, prompt)


def check_from(row: Row | Check) -> Check:
    """The check for `{"kind": ...}`, for a row with a `check`, or for a row of a dataset format that we know."""
    if isinstance(row, Check):
        return row
    if isinstance(row, Mapping) and format_of(row) is flat:  # a check alone, in which an unknown field is a mistake
        return from_fields(columns.present(row))
    return resolve(row)


def format_of(row: Row) -> ModuleType | None:
    row = columns.present(row)
    return next((dataset for dataset in FORMATS if dataset.recognises(row)), None)


def solutions_from(row: Row) -> list[str]:
    """The reference solutions that a row carries, if its format has any."""
    solutions = getattr(format_of(row), "solutions", None)
    return solutions(columns.present(row)) if solutions else []


def verl_arguments(row: Row, label: Any = None) -> dict[str, Any]:
    """`data_source`, `ground_truth` and `extra_info`, for a scorer with verl's signature.

    A row that is not verl's and has no `extra_info` is its own `extra_info`.
    """
    row, dataset = columns.present(row), format_of(row)
    if dataset and hasattr(dataset, "source"):
        source, ground_truth = dataset.source(row), dataset.ground_truth(row)
    else:
        source, ground_truth = row.get("data_source"), row.get("ground_truth", row.get("answer"))
    return {
        "data_source": source,
        "ground_truth": ground_truth if label is None else label,
        "extra_info": row.get("extra_info", None if dataset is verl else row),
    }


def _require_format(row: Row) -> ModuleType:
    if dataset := format_of(row):
        return dataset
    raise UnknownFormat(
        f"the row has no `check`, and its columns ({columns.listed(row)}) are not those of a known dataset"
    )


def _route_of(
    dataset: ModuleType, row: Row, route: Route | str | None, routes: Mapping[str, Route | str] | None
) -> Route:
    if route:
        return route_for(route)
    source = dataset.source(row)
    if found := find_route(source, routes, getattr(dataset, "ROUTES", None)):
        return found
    raise unknown_source(source, row)


def _follow(route: Route, label: Any, row: Row, remember: bool) -> Check:
    if remember and isinstance(label, str) and not takes_row(route):
        return _remembered(route, label)
    return follow(route, label, row)


@lru_cache(maxsize=32)
def _remembered(route: Route, label: str) -> Check:
    return follow(route, label, {})


def _by_shape(label: Any) -> Check:
    """The check for a label that has no route: a check, a dataset's row, tests, or else a math gold."""
    value = labels.decoded(label)
    if isinstance(value, Check):
        return value
    if program_tests.recognises(value):
        return program_tests.read(value, "label", as_livecodebench=is_wrapped(label))
    if isinstance(value, Mapping):
        try:
            return check_from(value)
        except UnknownFormat:
            raise NoCheck(
                f"the label's keys ({columns.listed(value)}) are not those of a check, of tests or of a known dataset"
            ) from None
    return labels.math_check(value)


def _without_padding(check: Check) -> Check:
    objects = {name: value for name, value in structs.asdict(check).items() if isinstance(value, dict) and value}
    return structs.replace(check, **{name: columns.present(value) for name, value in objects.items()})
