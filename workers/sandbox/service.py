"""Call a trusted function, which reads untrusted text, in a confined process that stays warm between calls."""

from __future__ import annotations

import marshal
import os
import socket
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from workers.sandbox.commands import Function, Profile
from workers.sandbox.inside import calls
from workers.sandbox.memory_file import MemoryFile
from workers.sandbox.outcome import Limit, Limits, Outcome
from workers.sandbox.process import Process, wait
from workers.sandbox.runner import Runner, borrow
from workers.sandbox.selection import working_mode
from workers.sandbox.usage import Usage

# The kernel's limit on CPU time is for a process's whole life, so a process is replaced once it has used this much.
_LIFETIME_SECONDS = 30.0
_STDERR_BYTES = 2000


class Reply(NamedTuple):
    value: Any
    cpu_seconds: float
    failure: Outcome | None = None
    """How the process ended, if the call passed a limit, raised or crashed. There is then no value."""
    stderr: str = ""
    """The end of a failed call's traceback."""


class Service:
    """Calls the function `name` of a module that `profile` ships. Arguments and values are what `marshal` can hold.

    Each call has its own limits. What the function keeps is there for later calls, until the process is replaced,
    which may happen before any call. So it must never run a completion as Python: that needs a `Box`.
    """

    def __init__(self, profile: Profile, module: str, name: str) -> None:
        self._profile = replace(profile, ship=(calls.__name__, *profile.ship))
        self._command = Function(calls.__name__, "main", (module, name))
        self._runner: Runner | None = None
        self._server: _Server | None = None

    def call(self, arguments: tuple[Any, ...], limits: Limits) -> Reply:
        """Raises `NoSandbox` on a host that cannot confine, or `RunnerLost`."""
        request = marshal.dumps(arguments)
        try:
            server = self._server_for(limits)
            is_fresh = not server.cpu_seconds
            reply = server.ask(request, limits)
            if reply.failure and reply.failure.exceeded not in (Limit.CPU, Limit.WALL) and not is_fresh:
                # Earlier calls may have left it short of memory, so a fresh process decides.
                reply = self._server_for(limits).ask(request, limits)
        except BaseException:
            self.close()  # a message may have been half sent or half read
            raise
        return reply

    def close(self) -> None:
        """End the process and its runner. The next call starts others."""
        runner, server = self._runner, self._server
        self._runner = self._server = None
        if server:
            server.close()
        if runner:
            runner.close()

    def _server_for(self, limits: Limits) -> _Server:
        if self._runner and not self._runner.is_usable():
            self.close()
        self._runner = self._runner or borrow(working_mode(), self._profile)
        if self._server and not self._server.can_take(limits):
            self._server.finish()
            self._server = None
            self._runner.scratch.empty()
        self._server = self._server or _Server(self._runner, self._command, limits)
        return self._server


class _Server:
    """One confined process. See `inside.calls` for the other end."""

    def __init__(self, runner: Runner, command: Function, limits: Limits) -> None:
        self.cpu_seconds = 0.0
        self._most = replace(limits, cpu_seconds=limits.cpu_seconds + _LIFETIME_SECONDS)
        with ExitStack() as files:
            self._request, self._reply, self._stderr = (files.enter_context(MemoryFile()) for _ in range(3))
            self._turn, far_end = socket.socketpair()
            files.enter_context(self._turn)
            with far_end, open(os.devnull, "r+b") as null:  # noqa: PTH123
                far_end.setblocking(True)  # whatever socket.setdefaulttimeout says
                self._turn.setblocking(False)
                given = null, null, self._stderr, self._request, self._reply, far_end
                self._process = Process(runner, command, self._most, [each.fileno() for each in given])
            self._files = files.pop_all()

    def can_take(self, limits: Limits) -> bool:
        """Whether it still runs, and the kernel's limits, which were set at its start, leave room for this call."""
        return (
            self._process.outcome is None
            and self.cpu_seconds + limits.cpu_seconds <= self._most.cpu_seconds
            and limits.memory_bytes <= self._most.memory_bytes
            and limits.output_bytes == self._most.output_bytes
        )

    def ask(self, request: bytes, limits: Limits) -> Reply:
        process, before = self._process, self.cpu_seconds
        process.renew(limits, before)
        self._request.replace(request)
        with suppress(OSError):  # `wait` finds out how it ended
            self._turn.send(b".", socket.MSG_NOSIGNAL)
        wait(process, until_readable=self._turn.fileno())
        if process.outcome is None and self._has_replied():
            value, self.cpu_seconds, peak_kib = marshal.loads(self._reply.read())
            # Also for a call that ended between two readings, so that the verdict does not depend on their timing.
            if process.is_within_limits(Usage(cpu_seconds=self.cpu_seconds, memory_bytes=peak_kib << 10)):
                return Reply(value, self.cpu_seconds - before)
        wait(process)
        assert process.outcome is not None
        stderr = self._stderr.tail(_STDERR_BYTES).decode(errors="replace")
        return Reply(None, process.outcome.cpu_seconds, process.outcome, stderr)

    def finish(self) -> None:
        self._process.stop()
        wait(self._process)
        self.close()

    def close(self) -> None:
        self._files.close()

    def _has_replied(self) -> bool:
        with suppress(OSError):
            return bool(self._turn.recv(1))
        return False
