"""Replace a file all at once, or not at all."""

from __future__ import annotations

import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rewardq.errors import InvalidInput
from rewardq.tables.rows import PIPE


def is_stdout(out: str) -> bool:
    return out in (PIPE, "/dev/stdout")


def beside(out: str, role: str) -> Path | None:
    """A hidden file next to `out`, or None if `out` is a stream or a device, which is written as it goes."""
    path = Path(out)
    if is_stdout(out) or (path.exists() and not path.is_file()):
        return None
    path = path.resolve()
    return path.with_name(f".{path.name}.rewardq-{role}")


@contextmanager
def replacing(out: str) -> Iterator[IO[bytes]]:
    """A stream whose content becomes `out` if the block ends without an error. A second run is refused."""
    try:
        draft = beside(out, "draft")
        if draft is None:
            with open(sys.stdout.fileno() if is_stdout(out) else out, "wb", closefd=not is_stdout(out)) as stream:
                yield stream
            return
        with _locked(draft, out) as stream:
            try:
                _copy_mode(out, draft, stat.S_IWUSR)  # if we are killed, the next run must be able to write it
                yield stream
                _copy_mode(out, draft)
                stream.flush()
                os.fsync(stream.fileno())
                draft.replace(Path(out).resolve())
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
    except OSError as error:
        if isinstance(error, ConnectionError):  # Redis is gone, or the reader of our output is
            raise
        raise InvalidInput(f"cannot write {out}: {error.strerror or error}") from None


def _copy_mode(out: str, draft: Path, extra: int = 0) -> None:
    with suppress(FileNotFoundError, PermissionError):
        draft.chmod(stat.S_IMODE(Path(out).stat().st_mode) | extra)


def _locked(draft: Path, out: str) -> IO[bytes]:
    """Open, lock and empty the draft. Its name is fixed, so the next run reuses the file that a killed one left."""
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Between our opening and our locking, another run may have renamed it to `out`.
        ours = os.path.samestat(os.fstat(descriptor), draft.stat())
    except (BlockingIOError, FileNotFoundError):
        ours = False
    except OSError:  # Lustre and NFS can be mounted without locks
        ours = True
    if not ours:
        os.close(descriptor)
        raise InvalidInput(f"another rewardq is writing {out}")
    os.ftruncate(descriptor, 0)
    return os.fdopen(descriptor, "wb")
