"""A runner's scratch folder, as the worker sees it."""

from __future__ import annotations

import fcntl
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from workers.sandbox.errors import NoSandbox
from workers.sandbox.inside.erase import empty
from workers.sandbox.settings import settings

_PREFIX = "rewardq-scratch-"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
ENTRY_BYTES = (
    16 << 10
)  # the least that a file or folder counts for, so that empty files cannot use up the disk's inodes
_LONGEST_PATH = 512  # measuring takes time with the square of the depth


class Scratch:
    """A private folder, locked while its owner lives, so that `sweep` can tell one that a killed job left behind."""

    def __init__(self) -> None:
        try:
            while not self._make():
                pass
        except OSError as error:
            raise NoSandbox(f"no scratch folder can be made ({error}); set REWARDQ_SANDBOX_SCRATCH") from None

    def _make(self) -> bool:
        """False if another process swept the folder away before it was locked."""
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=settings().scratch))
        try:
            self.fd = os.open(self.path, _FOLDER)
        except FileNotFoundError:
            return False
        with suppress(OSError):  # some network file systems have no locks, and so are never swept
            fcntl.flock(self.fd, fcntl.LOCK_EX)
        if self.exists():
            return True
        os.close(self.fd)
        return False

    def exists(self) -> bool:
        """Cleaners of /tmp remove folders that look unused."""
        return os.access(self.path, os.F_OK)

    def used(self, limit: int) -> int:
        """The bytes in the folder. Counting stops past `limit`, and an unreadable or very deep folder is past it."""
        total, folders = 0, [self.path] if os.listdir(self.fd) else []  # noqa: PTH208
        deepest = len(str(self.path)) + _LONGEST_PATH
        try:
            while folders and total <= limit:
                with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            status = entry.stat(follow_symlinks=False)
                            total += max(status.st_size, ENTRY_BYTES)
                            if len(entry.path) > deepest:
                                return limit + 1
                            if stat.S_ISDIR(status.st_mode):
                                folders.append(Path(entry.path))
                        if total > limit:
                            break
        except OSError:
            return limit + 1
        return total

    def empty(self) -> None:
        empty(self.fd)

    def remove(self) -> None:
        try:
            _remove(self.path, self.fd)
        finally:
            os.close(self.fd)


def sweep() -> None:
    """Remove this user's scratch folders whose worker and runner were killed at once."""
    for path in settings().scratch.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            fd = os.open(path, _FOLDER)
            try:
                if os.fstat(fd).st_uid == os.geteuid():
                    fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(path, fd)
            finally:
                os.close(fd)


def _remove(path: Path, fd: int) -> None:
    with suppress(FileNotFoundError):
        empty(fd)
        path.rmdir()
