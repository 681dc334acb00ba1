"""A FIFO between two confined processes, which works the same whichever of them opens or closes it first."""

from __future__ import annotations

import ctypes
import os
import select
from pathlib import Path

_SPLICE_F_NONBLOCK = 2
_DRAIN_READS = 256

_tee = ctypes.CDLL(None).tee
_tee.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_size_t, ctypes.c_uint)
_tee.restype = ctypes.c_ssize_t


class Fifo:
    """Held open for reading by the judge, which reads nothing while the real reader lives.

    A writer then never waits to open it, never gets SIGPIPE, and may end before the reader has come. The reader still
    sees the end of the file as soon as the writer closes it.
    """

    def __init__(self, path: Path) -> None:
        self._held = os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    def __enter__(self) -> Fifo:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._held)

    def open(self, mode: int) -> int:
        """A blocking descriptor for one end, without waiting for the other. The name may be gone by now."""
        fd = os.open(f"/proc/self/fd/{self._held}", mode | os.O_NONBLOCK)
        os.set_blocking(fd, True)
        return fd

    def has_had_writer(self, timeout: float) -> bool:
        """Until it has, a reader that did not wait in `open` would take it for an empty file."""
        if self._events(timeout):
            return True
        # Of an empty FIFO, tee(2) copies 0 bytes if it has no writer, and fails if it has. It consumes nothing.
        ends = os.pipe()
        try:
            return bool(_tee(self._held, ends[1], 1, _SPLICE_F_NONBLOCK))
        finally:
            os.close(ends[0])
            os.close(ends[1])

    def tend(self, *, writer_ended: bool, reader_ended: bool) -> None:
        """Keep the process that remains from waiting for one that has gone. Call it again and again."""
        if writer_ended or self._events(0) & select.POLLHUP:
            os.close(self.open(os.O_WRONLY))  # lets a reader out of `open`, to find what is left and then the end
        for _ in range(_DRAIN_READS if reader_ended else 0):
            if not self._events(0.001) & select.POLLIN:
                break
            try:
                os.read(self._held, 1 << 16)
            except BlockingIOError:  # the writer has opened it for reading too
                break

    def _events(self, timeout: float) -> int:
        events = select.poll()
        events.register(self._held, select.POLLIN)
        return sum(mask for _, mask in events.poll(timeout * 1000))
