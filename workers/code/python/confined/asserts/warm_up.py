"""Make a few calls across the bridge in the runner before it forks, so that its children start with warm caches."""

from __future__ import annotations

import os
import sys

from workers.code.python.confined.asserts.solution import SolutionServer
from workers.code.python.confined.bridge.guard import Guard
from workers.code.python.confined.warm_up import WARM_UP_RUNS


def prepare_runner() -> None:
    requests, answers = os.pipe(), os.pipe()
    for _ in range(WARM_UP_RUNS):
        server = SolutionServer(requests[0], answers[1], {"function": lambda items, *rest: [items, rest]})
        _InProcessGuard(answers[0], requests[1], server).fetch("function", function=True)([1], "a", {1: 0.5})
    for fd in (*requests, *answers):
        os.close(fd)


class _InProcessGuard(Guard):
    """Lets a server in the same process answer each request."""

    def __init__(self, reader: int, writer: int, server: SolutionServer) -> None:
        super().__init__(
            reader,
            writer,
            test_modules=(),
            expects_stop=False,
            has_tolerance=False,
            hang_up=lambda error: sys.exit(repr(error)),
        )
        self._server = server

    def _receive(self) -> tuple[str, list[object]]:
        self._server.serve_one()
        return super()._receive()
