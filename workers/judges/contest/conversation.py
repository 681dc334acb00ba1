"""A manager and the solution's processes, each in a box of its own, joined by FIFOs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack

from rewardq.checks.problem_programs import Manager
from workers.code.program import Program
from workers.judges.contest.fifo import Fifo
from workers.sandbox import Box, Limits, MemoryFile, Process, Run, wait

_STDERR_BYTES = 8 << 10
_GREETING_SECONDS = 0.01  # most managers speak at once, sooner than `wait` would return


class Conversation(ExitStack):
    """Runs one test. Leaving the `with` block ends whatever still runs."""

    def __init__(self, manager: Manager, program: Program) -> None:
        super().__init__()
        self._manager = manager
        self._program = program

    def run(self, given: str, own_limits: Limits, solution: Program, limits: Limits) -> tuple[Run, list[Run]]:
        """Returns the manager's run, and the runs of the solution's processes that were started."""
        manager = _Participant(self, self._program)
        peers = [
            _SolutionProcess(self, solution, manager, index, self._manager) for index in range(self._manager.processes)
        ]
        manager.start(self._arguments(), own_limits, given)
        while True:
            for peer in peers:
                peer.tend(limits)
            running = [each.process for each in (manager, *peers) if each.process and not each.ended]
            if not running:
                return manager.run(), [peer.run() for peer in peers if peer.process]
            wait(*running, once=True)

    def run_with_silent_peers(self, given: str, own_limits: Limits) -> Run:
        """Run the manager with FIFOs that stay open and carry nothing."""
        manager = _Participant(self, self._program)
        for index in range(self._manager.processes):
            to_manager, _ = (manager.fifo(name) for name in _names(index))
            self.callback(os.close, to_manager.open(os.O_WRONLY))
        wait(manager.start(self._arguments(), own_limits, given))
        return manager.run()

    def _arguments(self) -> list[str]:
        return [*(name for index in range(self._manager.processes) for name in _names(index)), *self._manager.arguments]


class _Participant:
    def __init__(self, stack: ExitStack, program: Program) -> None:
        self.process: Process | None = None
        self._stack = stack
        self._program = program
        self._box = stack.enter_context(Box(program.profile()))
        self._stdout, self._stderr = stack.enter_context(MemoryFile()), stack.enter_context(MemoryFile())

    @property
    def ended(self) -> bool:
        return bool(self.process and self.process.outcome)

    def fifo(self, name: str, shared_with: _Participant | None = None) -> Fifo:
        if shared_with:
            self._box.share_fifo(name, shared_with._box)
        else:
            os.mkfifo(self._box.path / name, 0o600)
        return self._stack.enter_context(Fifo(self._box.path / name))

    def start(self, arguments: Sequence[str], limits: Limits, given: str = "", streams: Sequence[int] = ()) -> Process:
        """Its standard input and output are `streams`, or else files."""
        with MemoryFile(given) as stdin:
            descriptors = [*(streams or (stdin.fileno(), self._stdout.fileno())), self._stderr.fileno()]
            self.process = self._box.start(self._program.command(*arguments), limits, descriptors)
        return self.process

    def run(self) -> Run:
        assert self.process
        assert self.process.outcome
        stderr = os.pread(self._stderr.fileno(), _STDERR_BYTES, 0)
        if self._stderr.size > _STDERR_BYTES:
            stderr += b"\n" + self._stderr.tail(_STDERR_BYTES)
        return Run(outcome=self.process.outcome, stdout=self._stdout.read(), stderr=stderr)


class _SolutionProcess(_Participant):
    """One of the solution's processes, with its two FIFOs."""

    def __init__(self, stack: ExitStack, program: Program, manager: _Participant, index: int, task: Manager) -> None:
        super().__init__(stack, program)
        self._manager = manager
        self._by_path = task.solution_io == "fifo"
        self._arguments = [*reversed(_names(index))] if self._by_path else []
        self._arguments += [str(index)] if task.processes > 1 else []
        self._to_manager, self._from_manager = (
            manager.fifo(name, self if self._by_path else None) for name in _names(index)
        )
        if not self._by_path:  # open from the start, so that the manager may open its ends in either order
            self._output = stack.enter_context(os.fdopen(self._to_manager.open(os.O_WRONLY), "wb", buffering=0))

    def tend(self, limits: Limits) -> None:
        if self.process:
            self._to_manager.tend(writer_ended=self.ended, reader_ended=self._manager.ended)
            self._from_manager.tend(writer_ended=self._manager.ended, reader_ended=self.ended)
        elif self._by_path:
            self.start(self._arguments, limits)
        elif self._from_manager.has_had_writer(_GREETING_SECONDS):
            with self._output, os.fdopen(self._from_manager.open(os.O_RDONLY), "rb", buffering=0) as stdin:
                self.start(self._arguments, limits, streams=(stdin.fileno(), self._output.fileno()))


def _names(index: int) -> tuple[str, str]:
    """In the order in which the manager gets them."""
    return f"u{index}_to_m", f"m_to_u{index}"
