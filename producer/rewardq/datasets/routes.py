"""Routes: for each source's name, the way from a row's ground truth to a check."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec.structs import replace

from rewardq.checks import REWARD_KINDS, Check, from_fields
from rewardq.datasets import calls, columns, instructions, program_tests, short_answers
from rewardq.datasets.columns import Row
from rewardq.datasets.formats import apps, deepcoder, dolci, livecodebench, nemotron, own, reasoning_gym, text_to_sql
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


def _each(route: Route, *names: str) -> dict[str, Route]:
    return dict.fromkeys(names, route)


_NUMINA = ("aops_forum", "synthetic_math", "amc_aime", "synthetic_amc", "cn_k12", "olympiads")
_TOOL_AGENTS = ("", "search_pivot_", "swe_pivot_", "droid_pivot_", "toolcall_schema_", "parallel_tool_calls_")
_SEARCH_R1 = ("nq", "triviaqa", "popqa", "hotpotqa", "2wikimultihopqa", "musique", "bamboogle")

KNOWN: dict[str, Route] = {
    **_each(math_check, "math", "math500", "math-500", "math_500", "hendrycks_math", "competition_math", "gsm8k"),
    **_each(math_check, "aime*", "amc", "amc23", "minerva", "minerva_math", "olympiadbench", "olympiad_bench"),
    **_each(math_check, "", "deepscaler", "math_dapo", "math_dapo_reasoning", "math__*", "math_with_judge*"),
    **_each(math_check, *_NUMINA, *(f"numina_{name}" for name in _NUMINA), "orca_math", "cn_contest"),
    **_each(math_check, "openai/gsm8k", "lighteval/math", "digitallearninggmbh/math-lighteval"),
    **_each(math_check, "huggingfaceh4/math-500", "eleutherai/hendrycks_math", "hiyouga/geometry3k"),
    **_each(math_check, "maxwell-jia/aime_2024", "opencompass/cnmo2024_en", "opencompass/cnmo2024_zh"),
    **_each(_skywork_math, "train-math*", "test-math*"),
    **_each(choice_check, "choice", "gpqa", "gpqa_diamond", "idavidrein/gpqa", "stem__gpqa*", "stem__supergpqa*"),
    **_each(choice_check, "mmlu_pro", "mmlu-pro", "tiger-lab/mmlu-pro"),
    "mcqa*": nemotron.choice,
    **_each(_code, "code", "mbpp", "mbppplus", "google-research-datasets/mbpp", "acecode"),
    **_each(_code, "humaneval", "openai_humaneval", "openai/openai_humaneval"),
    **_each(_code_fraction, "apps", "taco", "codecontests", "codeforces"),
    **_each(deepcoder.from_tests, "code_contests", "livecodebench", "primeintellect", "leetcode", "kodcode"),
    "humanevalplus": deepcoder.from_tests,
    **_each(livecodebench.from_ground_truth, "livecodebench/code_generation", "livecodebench/code_generation_lite"),
    "train-code*": _skywork_code,
    "codegen*": _guru_code,
    "code_gen*": nemotron.code,
    "code_stdio": dolci.code,
    "structured_outputs*": calls.nemotron_schema,
    **_each(
        calls.nemotron_action, *(f"{agent}single_step_tool_use_with_argument_comparison*" for agent in _TOOL_AGENTS)
    ),
    "xlam_fc*": calls.xlam,
    "rlla": calls.toolrl,
    **_each(instructions.from_label, "constraints", "ifeval", "ifeval_old"),
    "instruction_following*": instructions.from_columns,
    "ood__ifeval": instructions.guru,
    **_each(instructions.ifbench, "ifbench*", "ood__ifbench"),
    **_each(short_answers.words(), *_SEARCH_R1, "searchr1_*"),
    "string_matcher": short_answers.words(answer="tags"),
    "string_f1": short_answers.words(match="f1"),
    "table__*": short_answers.words(match="parts"),
    "logic__graph*": short_answers.words(),
    "logic__ordering_puzzle*": short_answers.data(match="list"),
    "logic__zebra_puzzle*": short_answers.data(match="cells"),
    **_each(short_answers.data(match="json"), "simulation__arcagi*", "simulation__barc*"),
    "simulation__codeio*": short_answers.code_io,
    **_each(reasoning_gym.puzzle, "reasoning_gym*", "reasoning-gym*", "puzzle"),
    **_each(text_to_sql.check, "sql", "text2sql", "bird_sql*"),
    "llm_judge": llm_judge_check,
    "check": own.from_value,
}
"""The route of each known source, in lower case. A name that ends in * stands for every name that starts so."""

WITHOUT_A_CHECK = (
    *("intellect_logic", "logic__*", "simulation__*"),
    *("ifeval*", "stem_web*", "stem__web*", "general-quality*"),
)
"""The known sources whose own verifiers rewardq lacks. Their golds are not math, whatever they look like."""

_ROUTES: dict[str, Route] = {}
"""Those of `add_route`."""


def add_route(data_source: str, route: Route | str) -> None:
    """Grade rows of `data_source` with `route(ground_truth)`, or, given a known name, as that name's rows are graded.

    A `data_source` that ends in `*` stands for every name that starts so. A function with a parameter called `row`
    gets the whole row too. A route holds in this process only.
    """
    if not isinstance(data_source, str):
        raise InvalidInput(f"`data_source` must be a name, not {data_source!r:.60}")
    _ROUTES[data_source] = route_for(route)


def route_names() -> str:
    """The routes that are not a dataset's, for messages."""
    return ", ".join([*(tag for tag, kind in REWARD_KINDS.items() if kind.has_gold), "code", "check"])


def route_for(route: Route | str) -> Route:
    """The function that a route's name stands for. A function is a route, and so is a kind that has a gold."""
    if callable(route):
        return route
    if found := isinstance(route, str) and route and find_route(route):
        return found
    if isinstance(route, str) and route in REWARD_KINDS and REWARD_KINDS[route].has_gold:
        return _as_gold_of(route)
    near = get_close_matches(str(route), [*route_names().split(", "), *KNOWN, *_ROUTES], 1)
    guess = "".join(f" (did you mean {name!r}?)" for name in near)
    raise InvalidInput(
        f"there is no route called {route!r:.60}{guess}: name {route_names()} or a known source."
        " In Python, a route may also be a function, or a name given to rewardq.trainers.verl.add_route"
    )


@cache
def _as_gold_of(kind: str) -> Route:
    return lambda ground_truth: from_fields({"kind": kind, "gold": ground_truth})


def find_route(
    source: str, given: Mapping[str, Route | str] | None = None, of_format: Mapping[str, Route] | None = None
) -> Route | None:
    """The route with the source's name in any case, or else with its longest prefix.

    Of two with one name, the `given` one comes first, then that of `add_route`, the format's, and the known one.
    """
    users = {**_ROUTES, **(given or {})}
    if source in users:
        return route_for(users[source])
    table = {
        **KNOWN,
        **(of_format or {}),
        **{str(name).lower(): route for name, route in users.items()},
    }
    return _look_up(source.lower(), table)


def is_known_math(source: str | None, route: Route) -> bool:
    """Whether the route is that of a known math source, and not the user's word that a gold is math."""
    return route in (math_check, _skywork_math) and source is not None and _look_up(source.lower(), KNOWN) is route


def _look_up(source: str, table: Mapping[str, Route | str]) -> Route | None:
    if source in table:
        return route_for(table[source])
    patterns = [name for name in table if name.endswith("*") and source.startswith(name[:-1])]
    return route_for(table[max(patterns, key=len)]) if patterns else None


def lacks_check(source: str, of_format: Iterable[str] = ()) -> bool:
    """Whether the source is known to need a verifier that rewardq does not have."""
    return any(fnmatchcase(source.lower(), pattern) for pattern in (*WITHOUT_A_CHECK, *of_format))


def takes_row(route: Route) -> bool:
    """Whether the route has a parameter called `row`, other than the first, which is the ground truth."""
    try:
        return "row" in list(inspect.signature(route).parameters)[1:]
    except (TypeError, ValueError):  # a callable written in C may have no signature
        return False


def follow(route: Route, ground_truth: Any, row: Row) -> Check:
    """The check that `route` makes of a ground truth."""
    if ground_truth is None and route is not reasoning_gym.puzzle:  # some of its tasks have no gold
        raise InvalidInput("the ground truth is null")
    check = route(columns.plain(ground_truth), **({"row": row} if takes_row(route) else {}))
    if not isinstance(check, Check):
        raise InvalidInput(f"a route must return a check, not {type(check).__name__}")
    return check
