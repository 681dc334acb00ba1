"""Find the way of confining programs that works on this host."""

from __future__ import annotations

import os
import sys
from functools import cache
from typing import Literal

from msgspec import Struct

from rewardq.errors import InvalidInput
from workers.sandbox import host, landlock
from workers.sandbox.commands import Function, Profile
from workers.sandbox.errors import NoSandbox, RunnerLost
from workers.sandbox.memory_file import MemoryFile
from workers.sandbox.outcome import Limits
from workers.sandbox.packages import allowed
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
_REMEDY = "Use Linux 5.13 or later with Landlock enabled, or install bubblewrap and allow user namespaces."
_GVISOR_REMEDY = (
    "This is gVisor, where the sandbox is not supported. Run code workers under runc or in a virtual machine."
)
_LAST_RESORT = "REWARDQ_SANDBOX=off runs programs unconfined."
_GVISOR_WARNING = (
    "This is gVisor, which counts a program's wait for a core as CPU time, so load on the host can cause time_limit"
    " verdicts. Run code workers under runc or in a virtual machine."
)


class SelfTest(Struct, frozen=True, kw_only=True):
    mode: Mode
    reason: str = ""
    """Why programs cannot be judged here, when the mode is `none`."""
    remedy: str = ""
    """What to do about it, where the reason does not say."""
    warnings: tuple[str, ...] = ()
    """The host's limits that are too low, each with what follows from it or what to do."""


class _Refused(NoSandbox):
    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(f"{reason} {remedy}".strip())
        self.reason, self.remedy = reason, remedy


def self_test() -> SelfTest:
    """Whether programs can be judged here right now. Call it again to learn whether a fault has passed.

    It runs a trial program under each allowed mode until one confines it, and leaves no process or descriptor behind.
    A mode that works is remembered, and so is what it took to build a runner, which forked children need not redo.
    """
    try:
        mode = working_mode()
    except _Refused as error:
        return SelfTest(mode="none", reason=error.reason, remedy=error.remedy)
    except RunnerLost as error:
        return SelfTest(mode="none", reason=f"The sandbox's trial was cut short: {error}.", remedy="Try again.")
    if fault := host.current_fault():
        return SelfTest(mode="none", reason=fault)
    return SelfTest(mode=mode, warnings=(*host.warnings(), *([_GVISOR_WARNING] if _is_gvisor() else [])))


@cache
def working_mode() -> Mode:
    """The first allowed mode that confines a trial program. Raises `NoSandbox` if none does."""
    wanted = settings().mode
    if sys.platform != "linux":
        raise _Refused(host.ONLY_ON_LINUX)
    if wanted not in _CANDIDATES:
        raise _Refused(f"REWARDQ_SANDBOX is {wanted!r}.", f"Set it to one of {', '.join(_CANDIDATES)}.")
    try:
        allowed()
    except InvalidInput as error:
        raise _Refused(f"{error}.") from None
    faults = []
    for mode in _CANDIDATES[wanted][:: -1 if _has_first_landlock() else 1]:
        try:
            _try(mode)
        except (NoSandbox, OSError) as error:
            faults.append(f"{mode}: {error}")
        else:
            return mode
    if fault := host.current_fault():
        raise _Refused(fault)
    remedy = _GVISOR_REMEDY if _is_gvisor() else _REMEDY
    raise _Refused(f"This host has no sandbox ({'; '.join(faults)}).", f"{remedy} {_LAST_RESORT}")


def can_move_files() -> bool:
    """Whether the kernel lets a confined program move a file to another of its folders."""
    return working_mode() != "landlock" or not _has_first_landlock()


def _has_first_landlock() -> bool:
    """ABI 1 cannot let a program move a file to another folder, so bubblewrap is better there."""
    try:
        return landlock.abi() == 1
    except NoSandbox:
        return False


def _is_gvisor() -> bool:
    """gVisor's kernel gives its name in the release, or else one fixed build date."""
    kernel = os.uname()
    return "gvisor" in kernel.release or kernel.version == "#1 SMP Sun Jan 10 15:06:54 PST 2016"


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
