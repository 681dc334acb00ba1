"""The values on which clients, workers and the scripts must agree. `scripts.py` passes them to Lua."""

from rewardq.checks.base import Execution
from rewardq.results import Verdict

FORMAT = 2
"""The version of tasks, messages and workers' descriptions."""
GROUP_FORMAT = 1
"""The version of groups and their results."""

QUEUE_OF = {Execution.BATCHED: "math", Execution.ALONE: "code", Execution.SANDBOXED: "code", Execution.WAITING: "math"}
QUEUES = tuple(dict.fromkeys(QUEUE_OF.values()))
"""In the order in which workers serve them: a batch takes milliseconds, where a program takes seconds."""

SOFT_MARGIN, HARD_MARGIN = 0.5, 1.5
"""A task's soft and hard limits lie this many seconds past its wall limit."""
SMALL_CHECK_BYTES = 64 * 1024
"""A check up to this size travels with every submission and claim; a larger one is sent only when it is missing."""
POINTER = b"\xff"
"""The first byte of a text that stands for one in a bundle. UTF-8 never uses it."""
UNSCORED_MARK, FAILED_MARK, ORDINARY_MARK = b"u", b"f", b"."
"""The first byte of a stored result."""
UNGRADED = (Verdict.BAD_CHECK.value, Verdict.UNSCORED.value)
"""The verdicts that have no reward."""
HISTORY_INTERVAL_SECONDS, HISTORY_INTERVALS = 10, 360
