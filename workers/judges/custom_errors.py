"""Find out whether a custom function's error is the completion's doing.

After an ordinary error the function is called again, by turns on the completion and on a control: the last thing that
it graded on this worker. On a task's last attempt, a crash becomes such an error too.
"""

from __future__ import annotations

import asyncio
import mmap
import os
import pickle
import signal
import time
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress

from rewardq import blame
from rewardq.checks import Custom
from rewardq.local.programs import die_with_parent
from rewardq.results import Result
from workers.code.shared_table import SharedTable

Case = tuple[Custom, str]
_Calls = Generator[Case, Result | BaseException, Result]
"""Yields each call to make, and is sent what came of it."""

_ERRORS = (Exception, SystemExit, KeyboardInterrupt)
# All calls for a completion share its limits, so no round starts after this share of one, and no control needs more.
_SHARE = 0.3
_RENEWAL_SECONDS = 1.0
_POLL_SECONDS = 0.05
_REPORT_BYTES = 16 << 20

_controls = SharedTable(cells=256, cell_bytes=256 << 10)
_renewed: dict[str, float] = {}


class Crash(Exception):
    """The function ended its own process."""


def graded_now(grade: Callable[[Custom, str], Result], check: Custom, completion: str) -> Result:
    cpu, wall = _cpu_seconds(), time.monotonic()

    def has_computed() -> bool:
        return _cpu_seconds() - cpu > _SHARE * check.time_limit

    calls = _calls((check, completion), has_computed, deadline=wall + _SHARE * check.wall_limit)
    case = next(calls)
    while True:
        try:
            outcome: Result | BaseException = grade(*case)
        except _ERRORS as error:
            outcome = error
        try:
            case = calls.send(outcome)
        except StopIteration as end:
            result: Result = end.value
            return result


async def graded_later(grade: Callable[[Custom, str], Awaitable[Result]], check: Custom, completion: str) -> Result:
    """For an `async def`. No other worker is tried after it, so without a control it waits for a call to give one."""
    start = time.monotonic()
    calls = _calls((check, completion), lambda: False, deadline=start + _SHARE * check.wait_limit, needs_control=True)
    case = next(calls)
    while True:
        try:
            outcome: Result | BaseException = await grade(*case)
        except _ERRORS as error:
            outcome = error
            while blame.is_ordinary(error) and not _control(check) and time.monotonic() - start < check.time_limit:
                await asyncio.sleep(_POLL_SECONDS)
        try:
            case = calls.send(outcome)
        except StopIteration as end:
            result: Result = end.value
            return result


def in_a_fork(grade: Callable[[], Result]) -> Result | None:
    """The result, or None if the call raises. Raises `Crash` if the call ends its process."""
    with mmap.mmap(-1, _REPORT_BYTES) as report:
        if not (pid := os.fork()):
            try:
                result = None
                with suppress(BaseException):
                    die_with_parent()
                    result = grade()
                report.write(pickle.dumps(result))
            finally:
                os._exit(0)
        try:
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        finally:
            os.kill(pid, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if report[0]:
            reported: Result | None = pickle.loads(report)
            return reported
    if -status in (signal.SIGKILL, signal.SIGTERM):
        raise ChildProcessError("its process was killed, as happens when the host runs out of memory")
    raise Crash(f"its process ended with {f'signal {-status}' if status < 0 else f'exit status {status}'}")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error)[:300].split())}".removesuffix(": ")


def _calls(case: Case, has_computed: Callable[[], bool], deadline: float, *, needs_control: bool = False) -> _Calls:
    check, comparison, had_control = case[0], blame.Comparison(), False
    while not isinstance(outcome := (yield case), Result):
        detail = f"{check.name} raised {describe(outcome)}"
        control = _control(check)
        if not blame.is_ordinary(outcome) or (needs_control and not control):
            return blame.for_error(outcome, detail)
        comparison.add(control_passed=not control or isinstance((yield control), Result))
        had_control |= bool(control)
        out_of_time, out_of_cpu = time.monotonic() > deadline, has_computed()
        if comparison.blames_completion(out_of_time=out_of_time, out_of_cpu=out_of_cpu):
            return blame.for_repeated_error(detail, had_control=had_control)
        if comparison.blames_grader or out_of_time or out_of_cpu:
            return blame.for_error(outcome, detail)
    if outcome.reward is not None and not has_computed():
        _keep_as_control(case)
    return outcome


def _cpu_seconds() -> float:
    """Of this thread, and of the child processes that have ended."""
    return time.thread_time() + sum(os.times()[2:4])


def _control(check: Custom) -> Case | None:
    kept = _controls.get(check.versioned_name.encode())
    return pickle.loads(kept) if kept else None


def _keep_as_control(case: Case) -> None:
    name, now = case[0].versioned_name, time.monotonic()
    if now >= _renewed.get(name, 0) + _RENEWAL_SECONDS:
        _renewed[name] = now
        _controls.put(name.encode(), pickle.dumps(case))
