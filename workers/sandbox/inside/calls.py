"""The confined end of a `Service`: call one function for each request, until the worker closes the socket."""

from __future__ import annotations

import marshal
import os
import resource
import sys
import time

REQUEST, REPLY, TURN = 3, 4, 5
"""Two files, and a socket on which each side sends a byte once it has written its file."""


def main(module: str, name: str) -> int:
    function = getattr(sys.modules[module], name)
    try:
        while os.read(TURN, 1):
            value = function(*marshal.loads(os.pread(REQUEST, os.fstat(REQUEST).st_size, 0)))
            peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            _write(marshal.dumps((value, time.process_time(), peak_kib)))
            del value
            os.write(TURN, b".")
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        sys.stderr.flush()
        return 1
    return 0


def _write(reply: bytes) -> None:
    os.ftruncate(REPLY, 0)
    written = 0
    while written < len(reply):
        written += os.pwrite(REPLY, reply[written:], written)
