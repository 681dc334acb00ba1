"""A confined process, and `wait`, which enforces its limits."""

from __future__ import annotations

import marshal
import select
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rewardq.limits import MIB
from workers.sandbox import host
from workers.sandbox.commands import Binary, Command, Function
from workers.sandbox.errors import RunnerLost
from workers.sandbox.inside import serve
from workers.sandbox.outcome import Limit, Limits, Outcome
from workers.sandbox.resources import memory_shortage
from workers.sandbox.rlimits import rlimits_for
from workers.sandbox.runner import Runner
from workers.sandbox.usage import Meter, Usage, is_ending

_TICK_SECONDS = 0.02
# A longer gap between readings means that the worker was suspended or got no CPU time, and perhaps the program too.
_LONGEST_GAP_SECONDS = 0.25
_LONGEST_SUSPENSION_SECONDS = 5
_SMALL_PROCESS_BYTES = 64 * MIB
_BY_SIGNAL = {int(signal.SIGXFSZ): Limit.OUTPUT, int(signal.SIGXCPU): Limit.CPU}
_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM)

_watchers: list[Callable[[float], None]] = []


class Process:
    """Made by `Box.start`. Its limits are enforced during `wait`."""

    def __init__(self, runner: Runner, command: Command, limits: Limits, descriptors: Sequence[int]) -> None:
        self.outcome: Outcome | None = None
        self._runner = runner
        self._limits = limits
        self._meter: Meter | None = None
        self._exceeded: Limit | None = None
        self._stopped = False
        self._cpu_before = 0.0
        self._slept = 0.0
        self._suspended = 0.0
        self._most_memory = _SMALL_PROCESS_BYTES
        self._scratch_limit = runner.scratch.used(1 << 62) + limits.scratch_bytes
        rlimits, too_low = rlimits_for(limits, runner.reserved_bytes if isinstance(command, Function) else 0)
        host.note_process(too_low)
        job: tuple[object, ...]
        if isinstance(command, Function):
            job = serve.FUNCTION, (command.module, command.name, command.args)
            descriptors = [*descriptors[:3], *(file.fileno() for file in command.files), *descriptors[3:]]
        elif isinstance(command, Binary):
            job = serve.BINARY, (command.argv, ())
            descriptors = [*descriptors, command.image.fileno()]
        else:
            job = serve.TOOL, (command.argv, command.environment)
        runner.send(marshal.dumps((*job, rlimits)), descriptors)

    def stop(self) -> None:
        """Kill the process, if it still runs. It must be waited for all the same."""
        if self.outcome is None and not self._stopped:
            # It may already be dying of a kill from outside, which must not be mistaken for this one.
            child = self._runner.child
            self._stopped = not (child and is_ending(child))
            self._runner.send(serve.STOP)

    def renew(self, limits: Limits, cpu_seconds: float) -> None:
        """Hold a process that has used `cpu_seconds` to `limits`, counted from now."""
        self._limits, self._cpu_before, self._slept, self._suspended = limits, cpu_seconds, 0.0, 0.0

    def is_within_limits(self, usage: Usage) -> bool:
        """Stop the process if this reading is past one of its limits."""
        if not self._stopped and (exceeded := self._first_exceeded(usage)):
            self._exceeded = exceeded
            self.stop()
        return not self._exceeded

    def _finish(self) -> None:
        _, status, cpu_seconds, peak_kib = self._runner.receive()
        if not self._runner.scratch.exists():
            raise RunnerLost("the scratch folder was removed from outside")
        exceeded = self._exceeded or self._first_exceeded(Usage(cpu_seconds=cpu_seconds, memory_bytes=peak_kib << 10))
        exceeded = exceeded or _BY_SIGNAL.get(-status)
        if status in _FROM_OUTSIDE and not exceeded and not self._stopped:
            raise RunnerLost(f"a confined process was ended from outside, by {signal.Signals(-status).name}")
        self.outcome = Outcome(
            status=status,
            exceeded=exceeded,
            limits=self._limits,
            cpu_seconds=cpu_seconds - self._cpu_before,
            wall_seconds=cpu_seconds - self._cpu_before + self._slept,
            memory_bytes=peak_kib << 10,
            stopped=self._stopped and not exceeded and status == -signal.SIGKILL,
        )

    def _measure(self) -> Usage:
        runner, limits = self._runner, self._limits
        child = runner.child
        if not child or self._stopped:
            return Usage(runnable=True)
        self._meter = self._meter or Meter(
            child,
            runner.scratch.path,
            tree=runner.profile.spawn,
            most_threads=limits.threads,
            largest_file=limits.output_bytes,
        )
        return self._meter.read()

    def _enforce(self, usage: Usage, slept: float) -> None:
        self._slept += slept
        if self.is_within_limits(usage) and usage.memory_bytes > self._most_memory:
            self._most_memory = usage.memory_bytes
            if shortage := memory_shortage():  # give up the one that grows, before the kernel ends the whole worker
                raise RunnerLost(f"{shortage}; raise that, or run fewer slots")

    def _count_suspension(self, seconds: float) -> None:
        self._suspended += seconds
        if self._suspended > _LONGEST_SUSPENSION_SECONDS:
            raise RunnerLost(f"a confined process was suspended from outside for {_LONGEST_SUSPENSION_SECONDS} s")

    def _first_exceeded(self, usage: Usage) -> Limit | None:
        limits, cpu_seconds = self._limits, usage.cpu_seconds - self._cpu_before
        if usage.memory_bytes > limits.memory_bytes:
            return Limit.MEMORY
        if usage.threads > limits.threads:
            return Limit.THREADS
        if usage.unlinked_bytes + self._runner.scratch.used(self._scratch_limit) > self._scratch_limit:
            return Limit.SCRATCH
        if cpu_seconds > limits.cpu_seconds:
            return Limit.CPU
        if cpu_seconds + self._slept > limits.wall:
            return Limit.WALL
        return None


def wait(*processes: Process, first: bool = False, once: bool = False, until_readable: int | None = None) -> None:
    """Wait until all of `processes` have an `outcome` or, with `first`, until one more has.

    With `once`, return also after the next reading, some 20 ms on, for a caller that has work to do meanwhile.
    With `until_readable`, return also when that descriptor is.
    Name all the processes that talk to each other: time counts as sleep only while none of them is running, waiting
    for a core or suspended, so that one is not blamed for another's delay.
    """
    running = {process._runner.channel.fileno(): process for process in processes if process.outcome is None}
    events = select.poll()
    for fd in running:
        events.register(fd, select.POLLIN)
    if until_readable is not None:
        events.register(until_readable, select.POLLIN)
    goal = max(len(running) - 1, 0) if first or once else 0
    measured = time.monotonic()
    while len(running) > goal:
        ready = events.poll(max(0.0, measured + _TICK_SECONDS - time.monotonic()) * 1000)
        for fd, _ in ready:
            if fd == until_readable:
                return
            events.unregister(fd)
            running.pop(fd)._finish()
        if not ready:
            before, measured = measured, time.monotonic()
            _tick(list(running.values()), min(measured - before, _LONGEST_GAP_SECONDS))
            if once:
                return
    host.read_disk(() if running else [(each._runner.scratch, each._scratch_limit) for each in processes])


@contextmanager
def on_each_reading(watch: Callable[[float], None]) -> Iterator[None]:
    """Have `wait` call `watch`, in place of any earlier one, with the CPU time plus sleep that a process has used."""
    _watchers.append(watch)
    try:
        yield
    finally:
        _watchers.pop()


def _tick(processes: list[Process], seconds: float) -> None:
    usages = [process._measure() for process in processes]
    host.read_disk()
    # schedstat adds a wait for a core only when the wait ends, so a tick that ends during one is not counted.
    awake = any(usage.runnable or usage.suspended for usage in usages)
    slept = 0.0 if awake else max(0.0, seconds - sum(usage.busy_seconds for usage in usages))
    for process, usage in zip(processes, usages, strict=True):
        process._enforce(usage, slept)
        if usage.suspended:
            process._count_suspension(seconds)
    if _watchers:
        _watchers[-1](max(usage.cpu_seconds + each._slept for each, usage in zip(processes, usages, strict=True)))
