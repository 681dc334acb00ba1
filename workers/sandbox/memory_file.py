"""Files that exist only as descriptors: how bytes get in and out of a confined process."""

from __future__ import annotations

import fcntl
import os

_CHUNK = 1 << 20


class MemoryFile:
    """An anonymous regular file, positioned at its start. It has no path, and goes with its last descriptor."""

    def __init__(self, content: str | bytes = b"") -> None:
        self._fd = os.memfd_create("rewardq", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        try:
            write_content(self._fd, content)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> MemoryFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fileno(self) -> int:
        return self._fd

    @property
    def size(self) -> int:
        return os.fstat(self._fd).st_size

    def read(self) -> bytes:
        return os.pread(self._fd, self.size, 0)

    def head(self, count: int) -> bytes:
        return os.pread(self._fd, min(count, self.size), 0)

    def tail(self, count: int) -> bytes:
        return os.pread(self._fd, count, max(0, self.size - count))

    def seal(self) -> MemoryFile:
        """Make the content unchangeable, through any descriptor."""
        fcntl.fcntl(self._fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK)
        return self

    def close(self) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            os.close(fd)


def write_content(fd: int, content: str | bytes) -> None:
    """Fill a file without moving its position. Text is encoded piece by piece, as a test can be very large."""
    offset = 0
    for start in range(0, len(content), _CHUNK):
        piece = content[start : start + _CHUNK]
        data = piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else piece
        while data:
            written = os.pwrite(fd, data, offset)
            offset += written
            data = data[written:]
