"""The one way from a row or a label to a check, for `check_from`, the commands, the gateway and the adapters."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, cast

from rewardq.checks import Check, Combined, Math, from_fields
from rewardq.datasets import (
    calibrated,
    columns,
    labels,
    not_math,
    plain_math,
    program_tests,
    prompts,
    row_language,
    statements,
)
from rewardq.datasets.columns import Row
from rewardq.datasets.compressed_tests import is_wrapped
from rewardq.datasets.errors import NoCheck, UnclearLabel, UnknownFormat, UnknownSource
from rewardq.datasets.formats import flat, leetcode, own, pytest_style, sourced, verl
from rewardq.datasets.recognition import format_of, row_in
from rewardq.datasets.routes import (
    KNOWN,
    Route,
    find_route,
    follow,
    is_known_math,
    lacks_check,
    route_for,
    route_names,
    takes_row,
)
from rewardq.datasets.side_tables import SideTables
from rewardq.datasets.sources import source_of
from rewardq.errors import InvalidInput
from rewardq.reward_function import RewardFunction

__all__ = ["check_from", "format_of", "resolve", "solutions_from", "verl_arguments"]


def resolve(
    row: Row,
    *,
    label: Any = None,
    prompt: Any = None,
    route: Route | str | None = None,
    routes: Mapping[str, Route | str] | None = None,
    fallback: RewardFunction | None = None,
    tests: SideTables | None = None,
    remember: bool = False,
) -> Check:
    """The check for `label` if there is one, and otherwise for the row's own columns.

    A row that holds a whole check is read by its format. A label, or a row's ground truth, is read by the first of:
    `route`; the route of the row's source; `fallback`, if the source is unknown; its shape, if that leaves no doubt.

    prompt    text or chat messages; like the row's own prompt, it sets the check's `question` and `thinking`
    routes    routes by source, as `add_route` takes them, for this call only
    fallback  the user's scorer, which also gets whatever rewardq has no check for
    tests     the side tables of IOI and Codeforces rows
    remember  keep the checks of the latest text labels, since each sample of a group brings the same one

    Raises `NoCheck` if rewardq cannot grade the row, and another `InvalidInput` if it is malformed.
    """
    if not isinstance(row, Mapping):
        raise InvalidInput(f"a row must be an object, not {type(row).__name__}")
    row = columns.present(row)
    if label is not None and not route and (inner := _row_to_route(row, label)):
        row, label, prompt = inner, None, row.get("prompt") if prompt is None else prompt
    dataset, label = _format_and_label(row, label)
    try:
        if dataset and dataset in (own, flat):
            return prompts.fill(calibrated.apply(dataset.read(row), row), row, prompt)
        if not route and (parts := _parts(dataset, row, routes)):
            read = partial(resolve, prompt=prompt, routes=routes, fallback=fallback, remember=remember)
            checks = {name: read(part) for name, part in parts.items()}
            if fallback and any(map(fallback.is_called_by, checks.values())):  # its rewards have a scale of their own
                return fallback.check(verl_arguments(row, label))
            return prompts.fill(Combined(parts=checks), row, prompt)
        if label is not None or hasattr(dataset, "ground_truth"):
            truth = _ground_truth(dataset, row, label)
            chosen = route_for(route) if route else _route_of(dataset, row, routes, bool(fallback))
            with_prompt = row if prompt is None else {"prompt": prompt, **row}
            check = (_follow if route else _read)(chosen, truth, with_prompt, remember)
            if not route and is_known_math(_source(dataset, row), chosen) and not row_in(truth):
                check = not_math.as_what_it_is(cast(Math, check))
            if statements.compares_outputs(check) and not _is_spelled_out(chosen, truth):
                check = statements.apply(check, row, prompt)
        elif dataset:
            check = statements.apply(dataset.read(columns.present(tests(row)) if tests else row), row, prompt)
        else:
            raise UnknownFormat(
                f"the row has no `check`, and its columns ({columns.listed(row)}) are not those of a known dataset"
            )
        return prompts.fill(calibrated.apply(row_language.apply(check, row), row), row, prompt)
    except NoCheck:
        if fallback is None:
            raise
        return fallback.check(verl_arguments(row, label))


def check_from(row: Row | Check) -> Check:
    """The check for `{"kind": ...}`, for a row with a `check`, or for a row of a dataset format that we know."""
    if isinstance(row, Check):
        return row
    if isinstance(row, Mapping) and format_of(row) is flat:  # a check alone, in which an unknown field is a mistake
        return from_fields(columns.present(row))
    return resolve(row)


def solutions_from(row: Row) -> list[str]:
    """The reference solutions that a row carries, if its format has any."""
    solutions = getattr(format_of(row), "solutions", None)
    return solutions(columns.present(row)) if solutions else []


def verl_arguments(row: Row, label: Any = None) -> dict[str, Any]:
    """`data_source`, `ground_truth` and `extra_info`, for a scorer with verl's signature.

    A row that is not verl's and has no `extra_info` is its own `extra_info`.
    """
    row = columns.present(row)
    dataset, label = _format_and_label(row, label)
    return {
        "data_source": _source(dataset, row),
        "ground_truth": _ground_truth(dataset, row, label),
        "extra_info": row.get("extra_info", None if verl.recognises(row) else row),
    }


def _format_and_label(row: Row, label: Any) -> tuple[ModuleType | None, Any]:
    """The row's format and no label, unless the label is something other than that format's own ground truth."""
    dataset = format_of(row)
    if label is None:
        return dataset, None
    with suppress(InvalidInput, ValueError):  # a malformed column that the label replaces, or arrays inside it
        if dataset and hasattr(dataset, "ground_truth"):
            truth = columns.plain(dataset.ground_truth(row))
            if columns.plain(label) in (truth, [truth]):
                return dataset, None
    return None, label


def _source(dataset: ModuleType | None, row: Row) -> str | None:
    source: str | None = getattr(dataset, "source", source_of)(row)
    return source


def _parts(dataset: ModuleType | None, row: Row, routes: Mapping[str, Route | str] | None) -> Mapping[str, Row]:
    """The row of each verifier, if it names several and the user has no route for them together."""
    parts = dataset.parts(row) if dataset and hasattr(dataset, "parts") else {}
    return parts if parts and find_route(str(_source(dataset, row)), routes) in (None, *KNOWN.values()) else {}


def _ground_truth(dataset: ModuleType | None, row: Row, label: Any) -> Any:
    return getattr(dataset, "ground_truth", sourced.ground_truth)(row) if label is None else label


def _route_of(
    dataset: ModuleType | None, row: Row, routes: Mapping[str, Route | str] | None, has_fallback: bool
) -> Route:
    if (source := _source(dataset, row)) is None:
        return _by_shape
    if found := find_route(source, routes, getattr(dataset, "ROUTES", None)):
        return found
    if has_fallback or lacks_check(source, getattr(dataset, "WITHOUT_A_CHECK", ())):
        raise UnknownSource(f"rewardq has no check for the source {source!r:.100}: {_remedy(source)}")
    return _by_shape


def _read(route: Route, label: Any, row: Row, remember: bool) -> Check:
    """The check that the route makes of the label. A label that holds a whole check is that check under any source."""
    try:
        check = _follow(route, label, row, remember)
    except InvalidInput:
        if route is not _by_shape and (inner := row_in(label)) and format_of(inner) not in (pytest_style, leetcode):
            return check_from(inner)
        raise
    is_bare_gold = route is _by_shape and check.has_gold and row_in(label) is None
    return _as_plain_math(check, row) if is_bare_gold else check


def _is_spelled_out(route: Route, label: Any) -> bool:
    """Whether the user chose the check's fields, in a route of their own or in the label."""
    is_ours = route is _by_shape or route in KNOWN.values()
    return not is_ours or format_of(row_in(label) or {}) in (own, flat)


def _as_plain_math(check: Any, row: Row) -> Check:
    """The `Math` check that a gold's shape gave, in order if the question asks for that. Any doubt refuses it."""
    gold, question, source = check.gold, prompts.question_of(row), source_of(row)
    if plain_math.is_sequence(gold) and plain_math.asks_for_order(question):
        check = Math(gold=gold, ordered=True)
    if doubt := plain_math.doubt_about(check.gold, question):
        whose = "the row names no source" if source is None else f"the source {source!r:.100} is unknown"
        raise UnclearLabel(f"{whose}, and the gold {gold!r:.60} may be {doubt}: {_remedy(source)}")
    return not_math.as_what_it_is(check)


def _remedy(source: str | None) -> str:
    if source is None:
        how = "route=ROUTE (in a command, --gold with --set kind=ROUTE)"
    else:
        how = f"routes={{{source!r:.100}: ROUTE}} (in a command, --route SOURCE=ROUTE)"
    return f"give your own scorer with fallback= (--fallback), or name one of {route_names()} with {how}"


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
        if not format_of(value):
            raise NoCheck(
                f"the label's keys ({columns.listed(value)}) are not those of a check, of tests or of a known dataset"
            )
        return check_from(value)
    return labels.math_check(value)


def _row_to_route(row: Row, label: Any) -> Row | None:
    """The row that the label holds, if that has a ground truth and the outer row's source is not the only one named."""
    inner = row_in(label)
    if not inner or not hasattr(dataset := format_of(inner), "ground_truth"):
        return None
    return inner if source_of(row) is None or _source(dataset, inner) else None
