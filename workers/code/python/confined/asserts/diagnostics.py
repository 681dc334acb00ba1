"""Forward a solution's warnings and log records to a test that looks for them."""

from __future__ import annotations

import warnings
from typing import Any

from workers.code.python.confined.bridge.guard import Guard
from workers.code.python.confined.bridge.peer import Peer

_OF_WARNINGS = ("warns", "recwarn", "deprecated_call", "assertWarns", "assertWarnsRegex", "catch_warnings")
_OF_LOGS = ("caplog", "assertLogs", "assertNoLogs")


def request_diagnostics(words: frozenset[str], guard: Guard) -> None:
    """The tests' side."""
    if not words.isdisjoint(_OF_WARNINGS):
        guard.offer("warn", lambda warning: warnings.warn(warning, stacklevel=1))
        guard.request("forward_warnings")
    if not words.isdisjoint(_OF_LOGS):
        import logging

        guard.offer("log", lambda name, level, text: logging.getLogger(name).log(level, "%s", text))
        guard.request("forward_logs")


def forward_warnings(peer: Peer) -> None:
    warnings.simplefilter("always")
    warnings.showwarning = lambda warning, *_, **__: peer.request("warn", warning)


def forward_logs(peer: Peer) -> None:
    """Every record is sent. The test's own loggers then decide which levels count."""
    import logging

    logger: Any = logging.Logger
    logger.isEnabledFor = lambda *_: True
    logger.handle = lambda _, record: peer.request("log", record.name, record.levelno, record.getMessage())
