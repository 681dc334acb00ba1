"""The files of a log of scored groups: JSONL that only grows, and beside it each large check, stored once.

docs/reference/reports.md lists the keys of a line.
"""

from __future__ import annotations

import fcntl
import json
import mmap
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec

from rewardq import wire
from rewardq.checks import Check
from rewardq.errors import InvalidInput
from rewardq.graded_text import graded_text
from rewardq.results import Result
from rewardq.shortening import clipped
from rewardq.store.batching import StoredCheck
from rewardq.tables.replacing import beside
from rewardq.tables.rows import InputRow

FORMAT_KEY = "experience_format"
FORMAT = 1
LINE_START = f'{{"{FORMAT_KEY}":'.encode()
STORED_IN = "stored_in"
STORED_FIELDS = ("check", "reward_model", "extra_info")
INLINE_BYTES = 4096

_FOLDER = "_checks"  # a reader of shards passes over a name that starts with an underscore
_GOLD_LENGTH = 200
_FILE_NAME = re.compile(r"[0-9a-f]+\.[a-z]+")


def append(path: Path, lines: bytes) -> None:
    """Add whole lines or nothing. If a writer was killed in mid-line, that part is removed first."""
    with _at_end(path) as file:
        start, rest = file.tell(), memoryview(lines)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except BaseException:
            file.truncate(start)
            raise


def is_torn(line: bytes) -> bool:
    """Whether a file's last line, which has no newline, is the start of a line of a log."""
    if LINE_START.startswith(line[: len(LINE_START)]):
        try:
            json.loads(line)
        except (ValueError, RecursionError):
            return True
    return False


def line_of(
    log: Path,
    group_id: str,
    completions: Sequence[Any],
    rewards: Sequence[float | None],
    results: Sequence[Result],
    check: Check | None,
    stored: StoredCheck | None = None,
) -> dict[str, Any]:
    """What every line has. With its check, a line also has whole results, and can be scored again."""
    line = {FORMAT_KEY: FORMAT, "id": group_id, "completions": list(completions), "rewards": list(rewards)}
    if check is None:
        return line
    return line | {"check": _check_field(log, check, stored or StoredCheck.of(check)), "results": results}


def _check_field(log: Path, check: Check, stored: StoredCheck) -> dict[str, Any]:
    """A line's `check`: its fields, or the name of a file if they are large or JSON would change them."""
    if len(stored.body) <= INLINE_BYTES:
        fields: dict[str, Any] = wire.decode(stored.body)
        with suppress(TypeError, ValueError):
            if msgspec.json.decode(msgspec.json.encode(fields)) == fields:
                return fields
    gold = check.known_gold  # for the report, which does not open the file
    shown = {} if gold is None else {"gold": clipped(str(gold), _GOLD_LENGTH)}
    return {"kind": check.kind, **shown, **store_once(log, f"{stored.digest}.check", lambda: stored.body)}


def store_once(log: Path, name: str, content: Callable[[], bytes]) -> dict[str, str]:
    """Write a file beside the log unless it is there, and return the field that refers to it."""
    path = log.parent / _FOLDER / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}")
        try:
            draft.write_bytes(content())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return {STORED_IN: name}


def stored_path(log: str, field: Any) -> Path | None:
    """The file that a field of a line of `log` refers to, if it is such a field."""
    name = field.get(STORED_IN) if isinstance(field, Mapping) else None
    if name is None:
        return None
    if not (isinstance(name, str) and _FILE_NAME.fullmatch(name)):
        raise InvalidInput(f"{name!r:.60} is not the name of a file of the log")
    return Path(log).parent / _FOLDER / name


def copy_stored(line: InputRow, out: str) -> None:
    """Put the files that a line refers to beside `out`, so that the line's copy there opens whole."""
    for field in STORED_FIELDS:
        if (path := stored_path(line.file, line.value.get(field))) and path.exists() and beside(out, "draft"):
            store_once(Path(out), path.name, path.read_bytes)


def read_stored(path: Path) -> Any:
    try:
        return wire.decode(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}; keep {_FOLDER} beside the log's files") from None
    except (msgspec.DecodeError, KeyError, ValueError, RecursionError):
        raise InvalidInput(f"{path} is damaged") from None


def is_logged(row: Mapping[str, Any]) -> bool:
    """Whether the row is a line of a log. One in a format that we do not know is refused."""
    version = row.get(FORMAT_KEY)
    if version not in (None, FORMAT, str(FORMAT)):
        raise InvalidInput(f"the log has format {version!r:.20}, and this rewardq reads format {FORMAT}; upgrade it")
    return version is not None


def graded_texts(row: Mapping[str, Any], check: Check, completions: Sequence[Any]) -> list[str]:
    """What the workers got for each completion of a line."""
    turns, cut_off = (row.get(key) or [None] * len(completions) for key in ("turns", "cut_off"))
    if not all(isinstance(values, list) and len(values) == len(completions) for values in (turns, cut_off)):
        raise InvalidInput("`turns` and `cut_off` must each be a list with an item for each completion")
    samples = zip(completions, turns, cut_off, strict=True)
    return [graded_text(check, completion, its_turns, bool(cut)) for completion, its_turns, cut in samples]


@contextmanager
def _at_end(path: Path) -> Iterator[FileIO]:
    """Open and lock the file, and go to the end of its last whole line."""
    with FileIO(path, "a+") as file:
        _lock(file, fcntl.LOCK_EX)
        try:
            _repair_last_line(file)
            file.seek(0, os.SEEK_END)
            yield file
        finally:
            _lock(file, fcntl.LOCK_UN)  # closing is not enough if another thread has forked meanwhile


def _lock(file: FileIO, operation: int) -> None:
    with suppress(OSError):  # Lustre and NFS can be mounted without locks, which is why a rank has a file of its own
        fcntl.flock(file, operation)


def _repair_last_line(file: FileIO) -> None:
    """Remove a line that a killed writer left unfinished. Any other last line without a newline gets one."""
    size = file.seek(0, os.SEEK_END)
    if not size or os.pread(file.fileno(), 1, size - 1) == b"\n":
        return
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as content:
        last = content[content.rfind(b"\n") + 1 :]
    if is_torn(last):
        file.truncate(size - len(last))
    else:
        file.write(b"\n")
