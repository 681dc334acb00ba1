"""A readable result for each task on Flower's own pages."""

from __future__ import annotations

import ast
from typing import Any

from rewardq.cli.terminal import plain

_KILLED = "Its process was killed or crashed: the group was cancelled, or the Scoring page has the cause."


def with_outcome(task: Any) -> Any:
    """Flower's `format_task`, which is given a copy."""
    if task.state == "REVOKED":
        task.result = "unscored: Terminated by an operator."
    elif task.state == "FAILURE":
        task.result = _KILLED if "WorkerLostError" in (task.exception or "") else task.exception
    elif task.result:
        task.result = _unquoted(task.result)
    return task


def _unquoted(result: str) -> str:
    try:
        return plain(str(ast.literal_eval(result)), keep="")
    except (ValueError, SyntaxError):  # Celery has cut it short
        return plain(result, keep="")
