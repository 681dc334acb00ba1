r"""Run untrusted programs, confined and under limits.

    with Box(profile) as box:                  # a warm runner and an empty scratch folder
        box.put("input.txt", data)
        run = box.run(command, Limits(cpu_seconds=2), stdin="1 2\n")
        run.outcome.verdict, run.stdout, box.get("output.txt", limit=1 << 20)

A box runs one process at a time. Processes that talk to each other each get a box: join them with pipes or
`Box.share_fifo`, `start` each, and `wait` for all of them together.

A trusted library that reads a completion runs in a `Service`, which keeps one confined process for many calls.

Score each completion inside `rule_out_host`, so that a full disk or a low `ulimit` never becomes its verdict.
"""

from workers.sandbox.box import Box, Run
from workers.sandbox.commands import Binary, Command, Function, Profile, Tool
from workers.sandbox.errors import HostLimitTooLow, NoSandbox, RunnerLost
from workers.sandbox.host import rule_out_host
from workers.sandbox.inside.recursion import LARGE_STACK_BYTES, stack_limit_is_low
from workers.sandbox.memory_file import MemoryFile
from workers.sandbox.outcome import Limit, Limits, Outcome
from workers.sandbox.process import Process, on_each_reading, wait
from workers.sandbox.runner import close_runners
from workers.sandbox.selection import SelfTest, self_test
from workers.sandbox.service import Reply, Service

__all__ = [
    "LARGE_STACK_BYTES",
    "Binary",
    "Box",
    "Command",
    "Function",
    "HostLimitTooLow",
    "Limit",
    "Limits",
    "MemoryFile",
    "NoSandbox",
    "Outcome",
    "Process",
    "Profile",
    "Reply",
    "Run",
    "RunnerLost",
    "SelfTest",
    "Service",
    "Tool",
    "close_runners",
    "on_each_reading",
    "rule_out_host",
    "self_test",
    "stack_limit_is_low",
    "wait",
]
