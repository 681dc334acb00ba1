"""verl's `data_source` names, each with the way from a row's `ground_truth` to a check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from rewardq.checks import Check, Choice, Math
from rewardq.datasets import check_from
from rewardq.datasets.formats import livecodebench
from rewardq.errors import InvalidInput

Route = Callable[[Any], Check]


def _math(ground_truth: Any) -> Check:
    return Math(gold=ground_truth)


def _choice(ground_truth: Any) -> Check:
    return Choice(gold=ground_truth)


def _code(ground_truth: Any) -> Check:
    return check_from({"input_output": ground_truth})


def _code_fraction(ground_truth: Any) -> Check:
    return replace(_code(ground_truth), scoring="fraction")


def _check(ground_truth: Any) -> Check:
    return check_from({"check": ground_truth})


_NUMINA = ("aops_forum", "synthetic_math", "amc_aime", "synthetic_amc", "cn_k12", "olympiads")

# A name that ends in * stands for every name that starts so.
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
        _math,
    ),
    **dict.fromkeys(["choice", "Idavidrein/gpqa"], _choice),
    "livecodebench/code_generation": livecodebench.from_ground_truth,
    "livecodebench/code_generation_lite": livecodebench.from_ground_truth,
    **dict.fromkeys(["apps", "taco", "codecontests", "codeforces"], _code_fraction),
    "code": _code,
    "check": _check,
}


def add_route(data_source: str, route: Route | str) -> None:
    """Grade rows of `data_source` with `route(ground_truth)`, or, given a known name, as that name's rows are graded.

    A `data_source` that ends in `*` stands for every name that starts so. A route holds in this process only.
    """
    if not isinstance(data_source, str) or not data_source:
        raise InvalidInput(f"`data_source` must be a name, not {data_source!r:.60}")
    _ROUTES[data_source] = route_for(route)


def route_for(data_source: Route | str) -> Route:
    """The route with this exact name, or else with its longest prefix. A function is its own route."""
    if callable(data_source):
        return data_source
    if not isinstance(data_source, str):
        raise InvalidInput(f"`data_source` must be text, not {data_source!r:.60}")
    if data_source in _ROUTES:
        return _ROUTES[data_source]
    patterns = [name for name in list(_ROUTES) if name.endswith("*") and data_source.startswith(name[:-1])]
    if not patterns:
        shown = f"{str(data_source)!r:.100}"
        raise InvalidInput(
            f"no route for data_source {shown}: add one with rewardq.trainers.verl.add_route({shown}, route), where"
            ' route is "math", "choice", "code", "check" or a function from a ground truth to a check'
        )
    return _ROUTES[max(patterns, key=len)]


def check_for(data_source: Route | str, ground_truth: Any) -> Check:
    """The check for one verl row."""
    route = route_for(data_source)
    if ground_truth is None:
        raise InvalidInput("the ground truth is null")
    # pandas gives numpy arrays and scalars.
    check = route(ground_truth.tolist() if hasattr(ground_truth, "tolist") else ground_truth)
    if not isinstance(check, Check):
        raise InvalidInput(f"the route {data_source!r} must return a check, not {type(check).__name__}")
    return check
