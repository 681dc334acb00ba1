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
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

from rewardq.checks import Custom
from rewardq.checks.verl_scorer import call_scorer, start_scorer
from rewardq.errors import InvalidInput
from rewardq.results import Result, Verdict
from rewardq.settings import Settings
from workers.grading import BadCheck, Waiting

ENTRY_POINTS = "rewardq.custom"
_MOST_EXTRAS = 64

functions: dict[str, Callable[..., Any]] = {}


def set_up(settings: Settings) -> None:
    """Import every custom function, before the pool forks. A name in REWARDQ_CUSTOM wins over an entry point's."""
    sys.path.extend(filter(None, [*settings.custom_path.split(os.pathsep), str(Path.cwd())]))
    targets = {each.name: (each.module, each.attr) for each in importlib.metadata.entry_points(group=ENTRY_POINTS)}
    modules: dict[str, ModuleType] = {}
    for name, (source, attribute) in (targets | settings.custom_functions).items():
        try:
            modules[source] = modules.get(source) or _import(source)
            function = getattr(modules[source], attribute)
            if not callable(function):
                raise TypeError("it is not a function")
        except Exception as error:
            raise InvalidInput(
                f"cannot load custom check {name!r} from {source}:{attribute}: {_describe(error)}"
            ) from None
        functions[name] = function


def waits_for() -> list[str]:
    return [Custom(name=name).workload for name, function in functions.items() if _is_async(function)]


def judge(check: Custom, completion: str) -> Result | Waiting:
    function = functions.get(check.name)
    if function is None:
        known = ", ".join(sorted(functions)) or "none"
        return Result.unscored(
            f"The worker has no custom check {check.name!r:.80} (it has {known});"
            f" start it with REWARDQ_CUSTOM={check.name:.80}=path/to/file.py:function."
        )
    if _is_async(function):
        return Waiting(check.workload)
    with _raising_bad_check(check):
        return _result(check, _call(check, completion, call_scorer))


async def wait(check: Custom, completion: str, so_far: None) -> Result:
    with _raising_bad_check(check):
        return _result(check, await _call(check, completion, start_scorer))


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _call(check: Custom, completion: str, as_verl: Callable[..., Any]) -> Any:
    function = functions[check.name]
    if check.signature == "verl":
        function = partial(as_verl, function)
    return function(completion, **copy.deepcopy(check.params))  # the check is cached for the next completion


@contextmanager
def _raising_bad_check(check: Custom) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        raise BadCheck(f"{check.name} raised {_describe(error)}") from None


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


def _import(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = Path(source)
    spec = importlib.util.spec_from_file_location(f"rewardq_custom_{len(sys.modules)}", path)
    assert spec and spec.loader  # noqa: PT018 (a .py file always has both)
    sys.path.append(str(path.parent))  # for the modules beside it; last, so that none of them shadows ours
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error)[:300].split())}".removesuffix(": ")
