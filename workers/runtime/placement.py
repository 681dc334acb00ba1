"""What a completion needs of the worker that scores it."""

from __future__ import annotations

from typing import cast

from rewardq.checks import Check, CodeCheck
from rewardq.checks.base import Execution
from workers.code.python import preload
from workers.code.python.imports import packages_in

_latest: tuple[Check, frozenset[str]] | None = None
"""A group's programs share one check, whose own code is searched once."""


def imports(check: Check, completion: str) -> frozenset[str]:
    """The packages that the program, or the check's own code, may import."""
    global _latest
    if not check.runs_program:
        is_snippet = check.execution is Execution.SANDBOXED and not check.reads_reasoning  # and not a model's reply
        return packages_in(completion) if is_snippet else frozenset()
    code = cast(CodeCheck, check)
    if not _latest or _latest[0] is not check:
        _latest = check, _with_preloaded(code, *code.python_sources())
    return _latest[1] | _with_preloaded(code, completion)


def _with_preloaded(check: CodeCheck, *sources: str) -> frozenset[str]:
    return packages_in(*sources, preload.imports_of_packages(check.preload, *sources))
