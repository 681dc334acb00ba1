"""A JSONL file of scored groups."""

from __future__ import annotations

import fcntl
import json
import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from rewardq.errors import InvalidInput
from rewardq.results import Group
from rewardq.tables.groups import group_json

_FORMAT = 1
_LINE_START = b'{"experience_format": '


class ExperienceLog:
    """Appends a line for each group, so that the file never holds part of one.

    Threads and processes may share a file. If a writer is killed in mid-line, the next writer removes that part.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._at_end():
            pass

    def write(self, group: Group, completions: Sequence[Any], **fields: Any) -> bool:
        """Log `group` with its completions and any other `fields`, such as `step`, `prompt` or your own `advantages`.

        An incomplete group is not logged, and gives False.
        """
        if len(completions) != len(group.results):
            raise InvalidInput(f"group {group.id!r} has {len(group.results)} results, not {len(completions)}")
        if not group.complete:
            return False
        scored = group_json(group)
        record = {
            "experience_format": _FORMAT,
            "id": scored["id"],
            "completions": list(completions),
            "rewards": scored["rewards"],
            "advantages": scored["advantages"],
            "verdicts": [result["verdict"] for result in scored["results"]],
        }
        if taken := fields.keys() & (record.keys() - {"advantages"}):
            raise InvalidInput(f"the log writes `{min(taken)}` itself: give that field another name")
        try:
            line = memoryview(json.dumps(record | fields, allow_nan=False, default=_plain).encode() + b"\n")
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInput(f"group {group.id!r} cannot be written as JSON: {error}") from None
        with self._at_end() as file:
            start = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
            except BaseException:
                file.truncate(start)
                raise
        return True

    @contextmanager
    def _at_end(self) -> Iterator[FileIO]:
        """Open and lock the file, and go to the end of its last whole line."""
        with FileIO(self.path, "a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                _repair_last_line(file)
                file.seek(0, os.SEEK_END)
                yield file
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough if another thread has forked meanwhile


def _repair_last_line(file: FileIO) -> None:
    """Remove a line that a killed writer left unfinished. Any other last line without a newline gets one."""
    size = file.seek(0, os.SEEK_END)
    if not size or os.pread(file.fileno(), 1, size - 1) == b"\n":
        return
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as content:
        last = content[content.rfind(b"\n") + 1 :]
    if _LINE_START.startswith(last[: len(_LINE_START)]):
        try:
            json.loads(last)
        except ValueError:
            file.truncate(size - len(last))
            return
    file.write(b"\n")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # an array or a tensor
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")
