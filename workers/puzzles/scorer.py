"""The confined process that scores answers, with Reasoning Gym loaded."""

from __future__ import annotations

from functools import cache
from importlib.metadata import PackageNotFoundError

from rewardq.checks.puzzle import Puzzle
from workers.grading import BadCheck
from workers.sandbox import Limits, NoSandbox, Profile, Reply, Service, packages

_PACKAGE = "workers.puzzles.confined"
_MODULES = ("entries", "values", "formulas", "logic", "boards", "tasks", "scoring")


def score(check: Puzzle, answer: str | None) -> Reply:
    """The reply's value is the reward. Without an answer, it only raises `BadCheck` if the entry is broken."""
    entry = check.task, check.gold, check.metadata
    reply = _service().call((*entry, answer), Limits(cpu_seconds=check.cpu_limit))
    if isinstance(reply.value, str):
        raise BadCheck(reply.value)
    if reply.failure:
        if answer is None:
            raise BadCheck(f"the scorer of {check.task} {reply.failure.detail} on the entry itself")
        score(check, None)  # the answer is to blame only if the entry alone does no harm
    return reply


@cache
def _service() -> Service:
    try:
        paths = packages.paths_needed_by("reasoning-gym")
    except PackageNotFoundError as error:
        raise NoSandbox(f"The worker lacks {error.name}, which puzzles need. Install rewardq[puzzles].") from None
    modules = _PACKAGE, *(f"{_PACKAGE}.{name}" for name in _MODULES)
    folders = tuple(dict.fromkeys(str(path.parent) for path in paths))
    return Service(Profile(ship=modules, readable=tuple(map(str, paths)), import_path=folders), modules[-1], "score")
