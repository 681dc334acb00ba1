"""Find and import the judge of each kind. One that cannot be imported costs the worker only that kind."""

from __future__ import annotations

import importlib
import logging
from functools import cache
from importlib.util import find_spec
from types import ModuleType

from rewardq.checks import KINDS
from rewardq.checks.base import Execution
from rewardq.checks.kinds import BUILT_IN
from rewardq.errors import InvalidInput
from rewardq.settings import Settings

log = logging.getLogger("rewardq")

_loaded: dict[str, ModuleType] = {}
_failures: dict[str, str] = {}
_unmet: dict[str, str] = {}
_settings: Settings | None = None


def set_up(settings: Settings, *kinds: str) -> None:
    """Set up the judges of these kinds. Raises `InvalidInput` for a setting that one of them cannot use.

    By default these are the judges that a worker needs before it forks: rewardq's own, which the children then share,
    and those that wait, which need waiters. Any other is set up when a process first needs it.
    """
    global _settings
    _settings = settings
    _unmet.clear()
    for kind in kinds or [tag for tag, its in KINDS.items() if tag in BUILT_IN or its.execution is Execution.WAITING]:
        if module := _import(kind):
            _set_up(kind, module)


def load(kind: str) -> ModuleType | None:
    """The kind's judge, or None if `lacking` has a reason. Call it before a CPU budget starts."""
    if kind not in _loaded and (module := _import(kind)):
        try:
            _set_up(kind, module)
        except Exception as error:
            _failures[kind] = f"The worker cannot set up its judge of {kind} checks: {error!r:.200}"
    return _loaded.get(kind)


def loaded(kind: str) -> ModuleType | None:
    return _loaded.get(kind)


def available() -> list[str]:
    """The kinds that this worker can judge, as far as it knows without importing any more judges."""
    return [kind for kind in KINDS if not lacking(kind)]


def lacking(kind: str) -> str | None:
    """Why this worker cannot judge the kind, in a sentence, or None if it can."""
    try:
        needs = KINDS.named(kind).worker_needs
    except InvalidInput as error:
        return f"The worker cannot judge {kind!r:.60} checks: {error}."
    if absent := [package for module, package in needs.items() if not _is_installed(module)]:
        return f"The worker cannot judge {kind} checks until it has {' and '.join(absent)} installed."
    return _failures.get(kind) or _unmet.get(kind)


@cache
def _is_installed(module: str) -> bool:
    return find_spec(module.partition(".")[0]) is not None


def _import(kind: str) -> ModuleType | None:
    if lacking(kind):
        return None
    record = KINDS[kind]
    name = f"{__package__}.{kind}" if kind in BUILT_IN else record.judge_module or record.__module__
    try:
        module = importlib.import_module(name)
        if not callable(getattr(module, "judge", None)):
            raise TypeError("it has no function `judge`")
    except Exception as error:
        _failures[kind] = f"The worker cannot load its judge of {kind} checks from {name}: {error!r:.200}"
        log.warning("%s", _failures[kind])
        return None
    return module


def _set_up(kind: str, module: ModuleType) -> None:
    if _settings and hasattr(module, "set_up"):
        module.set_up(_settings)
    if need := hasattr(module, "needs") and module.needs():
        _unmet[kind] = f"The worker cannot judge {kind} checks until it has {need}."
        _loaded.pop(kind, None)
    else:
        _loaded[kind] = module
