"""Runners are warm Python processes that fork confined programs. This module starts, reuses and ends them."""

from __future__ import annotations

import atexit
import importlib.util
import marshal
import os
import resource
import select
import signal
import socket
import subprocess
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from types import CodeType
from typing import Any

from workers.sandbox import bubblewrap, landlock
from workers.sandbox.commands import Profile
from workers.sandbox.errors import NoSandbox, RunnerLost
from workers.sandbox.inside import serve
from workers.sandbox.installation import python_installation
from workers.sandbox.memory_file import MemoryFile
from workers.sandbox.scratch import Scratch, sweep

_INSIDE = tuple(f"workers.sandbox.inside.{name}" for name in ("confine", "erase", "recursion", "serve"))
_BOOT = """\
def boot():
    import marshal, sys
    with open(int(sys.argv.pop()), "rb") as file:
        sys.path[:], modules, arguments = marshal.loads(file.read())
    for name, code in modules:
        sys.modules[name] = module = type(sys)(name)
        exec(code, vars(module))
    del modules, code
    sys.modules["workers.sandbox.inside.serve"].main(*arguments)
boot()  # rewardq runner
"""
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "LC_ALL": "C",  # text is UTF-8 by -X utf8; a real locale would be a dozen more mappings to fork
    # Each BLAS thread and each malloc arena would reserve tens of megabytes.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "LD_BIND_NOW": "1",  # each child would otherwise look up the same symbols again
}
_MOST_IDLE = 8
_EXIT_SECONDS = 5

_live: set[Runner] = set()
_idle: list[Runner] = []


class Runner:
    """A warm interpreter and its scratch folder. See `inside.serve` for the other end."""

    def __init__(self, mode: str, profile: Profile) -> None:
        self.profile = profile
        self._process: subprocess.Popen[bytes] | None = None
        sweep()
        self.scratch = _scratch_for(profile)
        self._child_id = MemoryFile()
        self.channel, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.channel.setblocking(True)  # whatever socket.setdefaulttimeout says
        far_end.setblocking(True)
        _live.add(self)
        try:
            with MemoryFile() as log:
                with far_end:
                    self._process = self._launch(mode, far_end.fileno(), log)
                if not (ready := self.channel.recv(serve.MESSAGE_BYTES)):
                    raise _not_started(self._process.wait(), log)
            self.reserved_bytes: int = marshal.loads(ready)[1]
        except BaseException:
            self.close()
            raise

    def _launch(self, mode: str, channel: int, log: MemoryFile) -> subprocess.Popen[bytes]:
        from workers.sandbox.syscalls import child_filter, runner_filter  # it loads only on Linux

        profile, scratch, tools = self.profile, self.scratch.path, python_installation()
        with ExitStack() as stack:
            parent = os.open(scratch.parent, os.O_PATH)
            stack.callback(os.close, parent)
            ruleset = filters = None
            if mode == "landlock":
                ruleset = landlock.ruleset(scratch, profile.readable)
                stack.callback(os.close, ruleset)
            wrapper = bubblewrap.command(scratch, profile.readable) if mode == "bubblewrap" else []
            if mode != "off":
                children = (child_filter(execute=execute, spawn=profile.spawn) for execute in (False, True))
                filters = (*children, runner_filter())
            shipped = (*_INSIDE, *profile.ship)
            modules = [(name, _code_of(name)) for name in shipped]
            child_id = self._child_id.fileno()
            arguments = (
                channel,
                child_id,
                parent,
                scratch.name,
                ruleset,
                filters,
                profile.spawn,
                profile.preload,
                shipped,
            )
            import_path = list(dict.fromkeys([*map(str, tools.import_path), *profile.import_path]))
            boot = stack.enter_context(MemoryFile(marshal.dumps((import_path, modules, arguments))))
            libraries = {"LD_LIBRARY_PATH": tools.library_path} if tools.library_path else {}
            stack.enter_context(_largest_stack())
            return subprocess.Popen(
                [*wrapper, tools.python, "-S", "-s", "-B", "-X", "utf8", "-c", _BOOT, str(boot.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log.fileno(),
                pass_fds=[fd for fd in (channel, child_id, parent, ruleset, boot.fileno()) if fd is not None],
                cwd=scratch,
                env={
                    **_ENVIRONMENT,
                    **libraries,
                    **dict(profile.environment),
                    "HOME": str(scratch),
                    "TMPDIR": str(scratch),
                },
                start_new_session=True,
            )

    @property
    def child(self) -> int:
        """The id of the running child, or 0."""
        return int.from_bytes(os.pread(self._child_id.fileno(), 4, 0), "little")

    def send(self, message: bytes, descriptors: Sequence[int] = ()) -> None:
        if len(message) > serve.MESSAGE_BYTES:
            raise ValueError(f"a command's arguments may take {serve.MESSAGE_BYTES:,} bytes, not {len(message):,}")
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", descriptors))] if descriptors else []
        try:
            self.channel.sendmsg([message], rights, socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise RunnerLost("the runner was ended from outside") from None

    def receive(self) -> tuple[Any, ...]:
        try:
            message: tuple[Any, ...] = marshal.loads(self.channel.recv(serve.MESSAGE_BYTES))
        except (ConnectionError, EOFError):
            raise RunnerLost("the runner was ended from outside") from None
        if message[0] == serve.FAILED:
            raise RunnerLost(f"the runner could not start a confined process: {message[1]}")
        return message

    def is_usable(self) -> bool:
        """Whether an idle runner and its scratch folder are both still there."""
        if self not in _live:
            return False
        events = select.poll()
        events.register(self.channel, select.POLLIN)
        return not events.poll(0) and self.scratch.exists()

    def release(self) -> None:
        """Keep the runner, which has no child, for the next box."""
        _idle.append(self)
        if len(_idle) > _MOST_IDLE:
            _idle.pop(0).close()

    def close(self) -> None:
        if self not in _live:
            return
        _live.remove(self)
        sharers = {runner for runner in _live if runner.scratch is self.scratch}
        if sharers and self._process and self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)  # if it ended by itself, it would remove the folder
        self.channel.close()
        try:
            if self._process:
                _wait_or_kill(self._process)
            if child := self.child:  # a killed runner takes its child with it, but not the child's own children
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child, signal.SIGKILL)
        finally:
            self._child_id.close()
            if not sharers:
                self.scratch.remove()
            elif sharers <= set(_idle):  # otherwise the box that still uses the folder empties it
                self.scratch.empty()


def borrow(mode: str, profile: Profile) -> Runner:
    """The idle runner of this profile that was used last, or a new one."""
    while runner := next((runner for runner in reversed(_idle) if runner.profile == profile), None):
        _idle.remove(runner)
        if runner.is_usable():
            return runner
        runner.close()
    return Runner(mode, profile)


def close_runners() -> None:
    """End this process's runners now. They also end by themselves when it does."""
    _idle.clear()
    for runner in list(_live):
        runner.close()


def _disown_runners() -> None:
    """Close a forked child's copies of the runners' sockets, which would keep them alive after their owner dies."""
    for runner in _live:
        runner.channel.close()
        runner._child_id.close()
    for scratch in {runner.scratch for runner in _live}:
        os.close(scratch.fd)
    _live.clear()
    _idle.clear()


def _scratch_for(profile: Profile) -> Scratch:
    """A new folder, or the one folder of all this process's runners whose profile has `shares_scratch`."""
    if profile.shares_scratch:
        for runner in _live:
            if runner.profile.shares_scratch and runner.scratch.exists():
                return runner.scratch
    return Scratch()


def _wait_or_kill(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _not_started(status: int, log: MemoryFile) -> Exception:
    lines = log.tail(2000).decode(errors="replace").strip().splitlines()
    if not lines:
        return RunnerLost(f"the runner was ended from outside as it started, with status {status}")
    return NoSandbox(f"the runner does not start ({lines[-1]})")


@cache
def _code_of(module: str) -> CodeType:
    loader: Any = getattr(importlib.util.find_spec(module), "loader", None)
    code: CodeType = loader.get_code(module)
    return code


@contextmanager
def _largest_stack() -> Iterator[None]:
    """Raise the stack limit while a runner starts: the kernel sizes a main thread's stack when it executes it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (hard, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))


os.register_at_fork(after_in_child=_disown_runners)
atexit.register(close_runners)
