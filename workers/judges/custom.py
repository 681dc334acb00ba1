"""Checks that call a function of the user's own."""

from __future__ import annotations

import copy
import importlib
import importlib.metadata
import importlib.util
import inspect
import math
import os
import reprlib
import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

from rewardq.checks import Custom
from rewardq.errors import InvalidInput
from rewardq.results import Result, Verdict
from rewardq.reward_function import (
    ARGUMENTS,
    bind_arguments,
    call_scorer,
    start_scorer,
    version_of,
    version_of_module,
)
from rewardq.settings import Settings
from workers.code.slot import NO_SLOT, Slot
from workers.grading import BadCheck, Waiting
from workers.judges import judge_now
from workers.judges.custom_errors import describe, graded_later, graded_now, in_a_fork

ENTRY_POINTS = "rewardq.custom"
_MOST_EXTRAS = 64

functions: dict[str, Callable[..., Any]] = {}
_versions: dict[str, str | None] = {}


def set_up(settings: Settings) -> None:
    """Import every custom function, before the pool forks. A name in REWARDQ_CUSTOM wins over an entry point's."""
    sys.path.extend(filter(None, [*settings.custom_path.split(os.pathsep), str(Path.cwd())]))
    targets = {each.name: (each.module, each.attr) for each in importlib.metadata.entry_points(group=ENTRY_POINTS)}
    modules: dict[str, tuple[ModuleType, str | None]] = {}
    for name, (source, attribute) in (targets | settings.custom_functions).items():
        try:
            modules[source] = modules.get(source) or _import(source)
            function = getattr(modules[source][0], attribute)
            if not callable(function):
                raise TypeError("it is not a function")
        except Exception as error:
            raise InvalidInput(
                f"cannot load custom check {name!r} from {source}:{attribute}: {describe(error)}"
            ) from None
        functions[name], _versions[name] = function, modules[source][1]


def waits_for() -> list[str]:
    return [Custom(name=name).workload for name, function in functions.items() if _is_async(function)]


def judge(check: Custom, completion: str, slot: Slot = NO_SLOT) -> Result | Waiting:
    name = _name_here(check)
    function = functions.get(name)
    if function is None:
        known = ", ".join(sorted(functions)) or "none"
        return Result.unscored(
            f"The worker has no custom check {check.name!r:.80} (it has {known});"
            f" start it with REWARDQ_CUSTOM={check.name:.80}=path/to/file.py:function."
        )
    if check.version and check.version != _versions.get(name):
        return Result.unscored(
            f"The worker loaded another version of the file of {check.name!r:.80} ({_versions.get(name)}, not"
            f" {check.version:.80}); give it the same file as the client, and restart it."
        )
    if check.signature == "verl" and not check.params:
        try:
            bind_arguments(inspect.signature(function), *ARGUMENTS)
        except (TypeError, ValueError) as error:
            raise BadCheck(f"{check.name} raised {describe(error)}") from None
        return Result(verdict=Verdict.CORRECT, reward=1.0, detail=f"{check.name} is loaded.")
    if slot.is_last_attempt:
        return graded_now(_grade_in_a_fork, check, completion)
    return Waiting(Custom(name=name).workload) if _is_async(function) else graded_now(_grade, check, completion)


async def wait(check: Custom, completion: str, so_far: None) -> Result:
    return await graded_later(_grade_async, check, completion)


def _grade(check: Custom, completion: str) -> Result:
    return _result(check, _call(check, completion, call_scorer))


async def _grade_async(check: Custom, completion: str) -> Result:
    return _result(check, await _call(check, completion, start_scorer))


def _grade_in_a_fork(check: Custom, completion: str) -> Result:
    """A crash becomes an error. A plain function that survives runs again, as a fork lacks its threads and devices."""
    if _is_async(functions[_name_here(check)]):
        return in_a_fork(partial(judge_now, check, completion)) or Result.unscored(f"{check.name} was interrupted.")
    in_a_fork(partial(_grade, check, completion))
    return _grade(check, completion)


def _name_here(check: Custom) -> str:
    return check.versioned_name if check.versioned_name in functions else check.name


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _call(check: Custom, completion: str, as_verl: Callable[..., Any]) -> Any:
    function = functions[_name_here(check)]
    params = copy.deepcopy(check.params)  # the check is cached for the next completion
    if check.signature == "verl":
        return as_verl(function, completion, **params)
    # A table pads `params` with the parameters of other rows' functions, as nulls.
    given = {name: value for name, value in params.items() if value is not None or _takes(function, name)}
    return function(completion, **given)


def _takes(function: Callable[..., Any], name: str) -> bool:
    try:
        inspect.signature(function).bind_partial(**{name: None})
    except (TypeError, ValueError):
        return False
    return True


def _result(check: Custom, value: Any) -> Result:
    fields = value if isinstance(value, Mapping) else {"score": value}
    reward = _finite(fields.get("score"))
    if reward is None:
        wanted = 'a dict with a finite number as its "score"' if fields is value else "a finite number"
        return Result.bad_check(f"{check.name} returned {reprlib.repr(value)}, not {wanted}.")
    numbers = ((str(name), _finite(field)) for name, field in fields.items() if name != "score")
    extras = dict(islice(((name, number) for name, number in numbers if number is not None), _MOST_EXTRAS))
    verdict = Verdict.CORRECT if reward >= 1 else Verdict.WRONG if reward <= 0 else Verdict.PARTIAL
    return Result(verdict=verdict, reward=reward, detail=f"{check.name} returned {reward:g}.", extras=extras)


def _finite(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(value) else None
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None


def _import(source: str) -> tuple[ModuleType, str | None]:
    """The module, and the version of its file."""
    if not source.endswith(".py"):
        version = version_of_module(source)
        return importlib.import_module(source), version
    path = Path(source)
    spec = importlib.util.spec_from_file_location(f"rewardq_custom_{len(sys.modules)}", path)
    assert spec  # a .py file always has one
    sys.path.append(str(path.parent))  # for the modules beside it; last, so that none of them shadows ours
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    text = path.read_bytes()  # a cached .pyc could be that of an edit made in the same second
    exec(compile(text, source, "exec", dont_inherit=True), vars(module))
    return module, version_of(text)
