"""Find a check's database in the workers' folder of databases, and nowhere else."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import NamedTuple

from rewardq.checks.sql import DATASET_FOLDERS

_SUFFIXES = (".sqlite", ".db", ".sqlite3")
_LOG_HEADER_BYTES = 32


class Absent(Exception):
    """This worker has no such database. The message says why, in a sentence."""


class Database(NamedTuple):
    folder: str
    """The folder of all databases."""
    path: str
    """Neither path has links in it."""
    version: tuple[int, ...]
    """The file's inode, and then numbers that change when the file or its log does."""
    has_log: bool
    """It is in WAL mode, and some of its content may be only in the `-wal` file beside it."""


def find(setting: str, name: str, dataset: str | None) -> Database:
    with suppress(OSError):
        return _as_it_is(*_locate(setting, name, dataset))
    _locate.cache_clear()  # the file has been moved since it was found
    try:
        return _as_it_is(*_locate(setting, name, dataset))
    except OSError as error:
        raise Absent(f"The worker cannot read the database {name!r:.100}: {error}.") from None


def _as_it_is(folder: str, path: str) -> Database:
    file = os.lstat(path)
    if not (S_ISREG(file.st_mode) and os.access(path, os.R_OK)):
        raise OSError(f"{path!r} is not a file that its user may read")
    version = [file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns]
    with suppress(FileNotFoundError):
        if S_ISREG((log := os.lstat(f"{path}-wal")).st_mode) and log.st_size > _LOG_HEADER_BYTES:
            return Database(folder, path, (*version, log.st_size, log.st_mtime_ns), has_log=True)
    return Database(folder, path, tuple(version), has_log=False)


@lru_cache(maxsize=4096)
def _locate(setting: str, name: str, dataset: str | None) -> tuple[str, str]:
    folder = Path(os.path.realpath(setting))
    if not os.path.isdir(folder):  # noqa: PTH112 - unlike Path's, these two raise nothing
        raise Absent(f"The worker's REWARDQ_SQL_DATABASES, {setting!r}, is not a folder.")
    for place in _places(name, dataset):
        if os.path.isfile(folder / place):  # noqa: PTH113
            if not (path := (folder / place).resolve()).is_relative_to(folder):
                raise Absent(f"The database {place!r:.200} is behind a link that leaves REWARDQ_SQL_DATABASES.")
            return str(folder), str(path)
    example = f"{name}/{PurePosixPath(name).name}.sqlite" if not name.endswith(_SUFFIXES) else name
    raise Absent(
        f"The worker has no database {name!r:.100}: its REWARDQ_SQL_DATABASES, {setting!r},"
        f" should hold {str(_folders(dataset)[0] / example)!r:.300}."
    )


def _places(name: str, dataset: str | None) -> Iterator[str]:
    stems = f"{name}/{PurePosixPath(name).name}", name
    for folder in _folders(dataset):
        yield str(folder / name)
        yield from (str(folder / f"{stem}{suffix}") for stem in stems for suffix in _SUFFIXES)


def _folders(dataset: str | None) -> list[PurePosixPath]:
    """The longest come first, since two datasets may each have a database of one name."""
    paths = [path.split("/") for path in DATASET_FOLDERS.get(dataset or "", ())]
    tails = {tuple(parts[start:]): None for parts in paths for start in range(len(parts))}
    return [PurePosixPath(*parts) for parts in (*sorted(tails, key=len, reverse=True), ())]
