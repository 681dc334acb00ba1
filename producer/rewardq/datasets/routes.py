"""Routes: for each of verl's `data_source` names, the way from a row's ground truth to a check."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.datasets import columns, program_tests
from rewardq.datasets.columns import Row
from rewardq.datasets.errors import UnknownSource
from rewardq.datasets.formats import apps, deepcoder, livecodebench, own
from rewardq.datasets.labels import choice_check, llm_judge_check, math_check
from rewardq.errors import InvalidInput

Route = Callable[..., Check]
"""A function from a ground truth to a check. If it has a parameter called `row`, it gets the whole row too."""


def _code(ground_truth: Any) -> Check:
    if isinstance(ground_truth, str) and not ground_truth.strip():
        return apps.read({"input_output": ground_truth})
    return program_tests.read(ground_truth, "ground_truth")


def _code_fraction(ground_truth: Any) -> Check:
    return replace(_code(ground_truth), scoring="fraction")


def _skywork_math(ground_truth: Any) -> Check:
    """Skywork's golds are JSON lists, so here `[1, 2]` is two accepted answers and not an interval."""
    with suppress(InvalidInput):
        if isinstance(golds := columns.structured(ground_truth, "ground_truth"), list):
            ground_truth = golds
    return math_check(ground_truth)


def _skywork_code(ground_truth: Any) -> Check:
    return program_tests.read(ground_truth, "ground_truth", as_livecodebench=True)


def _guru_code(ground_truth: Any, row: Row) -> Check:
    check = _code(ground_truth)
    if "compare" in check.__struct_fields__:
        return replace(check, compare="tokens_yes_no", float_tolerance=1e-6)
    prefix = columns.look_up(row, "extra_info.prefix")
    return replace(check, prelude=prefix) if prefix and isinstance(prefix, str) else check


_NUMINA = ("aops_forum", "synthetic_math", "amc_aime", "synthetic_amc", "cn_k12", "olympiads")

# verl's own sources, and those of `add_route`. A name that ends in * stands for every name that starts so.
_ROUTES: dict[str, Route] = {
    **dict.fromkeys(
        [
            "math",
            "math_dapo",
            "math_dapo_reasoning",
            "aime*",
            "openai/gsm8k",
            "lighteval/MATH",
            "DigitalLearningGmbH/MATH-lighteval",
            "HuggingFaceH4/MATH-500",
            "hiyouga/geometry3k",
            "Maxwell-Jia/AIME_2024",
            "opencompass/cnmo2024_en",
            "opencompass/cnmo2024_zh",
            *(f"numina_{name}" for name in _NUMINA),
        ],
        math_check,
    ),
    **dict.fromkeys(["choice", "Idavidrein/gpqa"], choice_check),
    "livecodebench/code_generation": livecodebench.from_ground_truth,
    "livecodebench/code_generation_lite": livecodebench.from_ground_truth,
    **dict.fromkeys(["apps", "taco", "codecontests", "codeforces"], _code_fraction),
    "code": _code,
    "llm_judge": llm_judge_check,
    "check": own.from_value,
}

# The sources of the open mixes. They are tried last, so that any route of the user's comes first.
_MIX_ROUTES: dict[str, Route] = {
    "": math_check,  # DeepScaleR
    **dict.fromkeys(
        ["code_contests", "livecodebench", "primeintellect", "leetcode", "kodcode", "humanevalplus"],
        deepcoder.from_tests,
    ),
    **dict.fromkeys(["train-math*", "test-math*"], _skywork_math),
    "train-code*": _skywork_code,
    "math__*": math_check,  # Guru
    "codegen*": _guru_code,
    **dict.fromkeys(["stem__gpqa*", "stem__supergpqa*"], choice_check),
}


def add_route(data_source: str, route: Route | str) -> None:
    """Grade rows of `data_source` with `route(ground_truth)`, or, given a known name, as that name's rows are graded.

    A `data_source` that ends in `*` stands for every name that starts so. A function with a parameter called `row`
    gets the whole row too. A route holds in this process only.
    """
    if not isinstance(data_source, str):
        raise InvalidInput(f"`data_source` must be a name, not {data_source!r:.60}")
    _ROUTES[data_source] = route_for(route)


def route_for(route: Route | str) -> Route:
    """The function that a route's name stands for. A function is its own route."""
    if callable(route):
        return route
    if found := isinstance(route, str) and route and find_route(route):
        return found
    raise InvalidInput(
        f"there is no route called {route!r:.60}: name math, choice, code, check or a known data_source, or add it"
        f" first with rewardq.trainers.verl.add_route({route!r:.60}, ...)"
    )


def find_route(
    source: str, given: Mapping[str, Route | str] | None = None, known: Mapping[str, Route] | None = None
) -> Route | None:
    """The route for `source` among those `given` and those `known`, which by default are verl's and the mixes'."""
    tables = (_ROUTES, _MIX_ROUTES) if known is None else (known,)
    for table in tables:
        if route := _most_specific(source, {**table, **(given or {})}):
            return route_for(route)
    return None


def unknown_source(source: str, row: Row) -> UnknownSource:
    shown = f"{str(source)!r:.100}"
    return UnknownSource(
        f"no route for the source {shown} (the row's columns are {columns.listed(row)}): give one with the option"
        f" routes={{{shown}: route}} or with rewardq.trainers.verl.add_route({shown}, route), where route is"
        ' "math", "choice", "code", "check" or a function from a ground truth to a check'
    )


def takes_row(route: Route) -> bool:
    """Whether the route has a parameter called `row`, other than the first, which is the ground truth."""
    try:
        return "row" in list(inspect.signature(route).parameters)[1:]
    except (TypeError, ValueError):  # a callable written in C may have no signature
        return False


def follow(route: Route, ground_truth: Any, row: Row) -> Check:
    """The check that `route` makes of a ground truth."""
    if ground_truth is None:
        raise InvalidInput("the ground truth is null")
    check = route(columns.plain(ground_truth), **({"row": row} if takes_row(route) else {}))
    if not isinstance(check, Check):
        raise InvalidInput(f"a route must return a check, not {type(check).__name__}")
    return check


def _most_specific(source: str, table: Mapping[str, Route | str]) -> Route | str | None:
    """The route with this exact name, or else the one with its longest prefix."""
    if source in table:
        return table[source]
    patterns = [name for name in table if str(name).endswith("*") and source.startswith(name[:-1])]
    return table[max(patterns, key=len)] if patterns else None
