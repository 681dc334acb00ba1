"""A readable result for each task on Flower's own pages."""

from __future__ import annotations

import ast
import copy
from typing import Any

from flower.views.tasks import TasksDataTable

from rewardq.display.escaping import plain
from rewardq.shortening import clipped
from workers.runtime.rescuer import TERMINATED

_ROW_CHARACTERS = 160


class TasksTable(TasksDataTable):  # type: ignore[misc]
    def format_task(self, task: tuple[str, Any]) -> tuple[str, Any]:
        """Shorten the task's arguments, as a batch may name hundreds of groups. Its own page shows them all."""
        uuid, formatted = super().format_task(task)
        row = copy.copy(formatted)
        row.args = clipped(row.args or "", _ROW_CHARACTERS)
        return uuid, row


def with_outcome(task: Any) -> Any:
    """Give a task a readable result. This is Flower's `format_task` hook, which gets a copy of the task."""
    if task.state == "REVOKED":
        task.result = f"unscored: {TERMINATED.detail}"
    elif task.state == "FAILURE":
        task.result = task.exception
    elif task.result:
        task.result = _unquoted(task.result)
    return task


def _unquoted(result: str) -> str:
    try:
        return plain(str(ast.literal_eval(result)), keep="")
    except (ValueError, SyntaxError):  # Celery has cut it short
        return plain(result, keep="")
