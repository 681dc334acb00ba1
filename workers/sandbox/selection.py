"""Find the way of confining programs that works on this host."""

from __future__ import annotations

import sys
from functools import cache
from typing import Literal

from msgspec import Struct

from workers.sandbox.commands import Function, Profile
from workers.sandbox.errors import NoSandbox, RunnerLost
from workers.sandbox.memory_file import MemoryFile
from workers.sandbox.outcome import Limits
from workers.sandbox.process import Process, wait
from workers.sandbox.runner import Runner
from workers.sandbox.settings import settings

Mode = Literal["landlock", "bubblewrap", "off", "none"]

_CANDIDATES: dict[str, tuple[Mode, ...]] = {
    "auto": ("landlock", "bubblewrap"),
    "landlock": ("landlock",),
    "bubblewrap": ("bubblewrap",),
    "off": ("off",),
}
_PROBE = "workers.sandbox.inside.probe"
_REMEDY = (
    "Use Linux 5.13 or later with Landlock enabled, or install bubblewrap and allow user namespaces."
    " REWARDQ_SANDBOX=off runs programs unconfined."
)


class SelfTest(Struct, frozen=True, kw_only=True):
    mode: Mode
    reason: str = ""
    """Why there is no sandbox, when the mode is `none`."""
    remedy: str = ""


def self_test() -> SelfTest:
    """Run a trial program under each allowed mode until one confines it. Leaves no process or descriptor behind.

    The answer is kept, and so is what it took to build a runner, which forked children then need not redo.
    """
    try:
        return _select()
    except RunnerLost as error:
        return SelfTest(mode="none", reason=f"The sandbox's trial was cut short: {error}.", remedy="Try again.")


def working_mode() -> Mode:
    result = _select()
    if result.mode == "none":
        raise NoSandbox(f"{result.reason} {result.remedy}")
    return result.mode


@cache
def _select() -> SelfTest:
    wanted = settings().mode
    if wanted not in _CANDIDATES:
        return SelfTest(
            mode="none", reason=f"REWARDQ_SANDBOX is {wanted!r}.", remedy=f"Set it to one of {', '.join(_CANDIDATES)}."
        )
    if sys.platform != "linux":
        return SelfTest(mode="none", reason="Programs are judged only on Linux.", remedy="Run code workers there.")
    faults = []
    for mode in _CANDIDATES[wanted]:
        try:
            _try(mode)
        except (NoSandbox, OSError) as error:
            faults.append(f"{mode}: {error}")
        else:
            return SelfTest(mode=mode)
    return SelfTest(mode="none", reason=f"This host has no sandbox ({'; '.join(faults)}).", remedy=_REMEDY)


def _try(mode: Mode) -> None:
    runner = Runner(mode, Profile(ship=(_PROBE,)))
    try:
        with MemoryFile() as report:
            probe = Function(_PROBE, "main", (__file__, mode != "off"))
            process = Process(runner, probe, Limits(cpu_seconds=10), [report.fileno()] * 3)
            wait(process)
            if process.outcome and process.outcome.verdict:
                raise NoSandbox(f"a trial program {report.read().decode() or process.outcome.detail}")
    finally:
        runner.close()
