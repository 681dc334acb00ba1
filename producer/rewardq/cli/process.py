"""Process-wide settings and signal handlers for the commands that read files."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from rewardq.client import Client
from rewardq.errors import InvalidInput

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_DIGITS = 100_000


@contextmanager
def command_client(url: str | None) -> Iterator[Client]:
    """A client that connects on first use, and is closed however the command ends."""
    if hasattr(sys, "set_int_max_str_digits"):  # a test's expected value may well pass Python's 4,300
        sys.set_int_max_str_digits(_DIGITS)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # pyarrow's own allocator holds on to what is freed
    try:
        with _unwinding_on_signals(), closing(Client(url)) as client:
            yield client
    except MemoryError:
        raise InvalidInput("the input needs more memory than this process may use") from None


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Ctrl-C, a scheduler's SIGTERM and a closed terminal all run the `finally` blocks. A second signal does not."""
    # An ignored signal stays ignored, so that `nohup` works.
    before = {number: handler for number in _SIGNALS if (handler := signal.getsignal(number)) is not signal.SIG_IGN}

    def stop(number: int, _: object) -> None:
        for caught in before:
            signal.signal(caught, signal.SIG_DFL)
        raise SystemExit(128 + number)

    for number in before:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
