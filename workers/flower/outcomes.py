"""A readable result for each task on Flower's own pages."""

from __future__ import annotations

import ast
import copy
from typing import Any

from flower.utils.tasks import search_tasks
from flower.views.tasks import TasksDataTable

from rewardq.display.escaping import one_line
from rewardq.shortening import clipped
from rewardq.store.search import Search
from workers.runtime.rescuer import TERMINATED

_ROW_CHARACTERS = 160


class TasksTable(TasksDataTable):  # type: ignore[misc]
    def get_argument(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        """Search for a label's group if no task has the label, as a task names a group alone where it has several."""
        value = super().get_argument(name, *arguments, **keywords)
        if name != "search[value]" or (search := Search.of(value)).index is None:
            return value
        is_named = search_tasks(self.application.events, search=_phrase(search.text), limit=1).filtered_count
        return _phrase(search.text if is_named else search.name)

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


def _phrase(text: str) -> str:
    """`text` as one term of Flower's query language."""
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


def _unquoted(result: str) -> str:
    try:
        return one_line(str(ast.literal_eval(result)))
    except (ValueError, SyntaxError):  # Celery has cut it short
        return one_line(result)
