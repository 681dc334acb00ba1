"""The real processes that tests start. Their workers log in full, and have the checks of `custom_checks.py`."""

from pathlib import Path

from ops import processes
from ops.processes import Program, RedisServer, Sentinel, clean_environment, free_port, is_running, wait_for

__all__ = ["Program", "RedisServer", "Sentinel", "Worker", "clean_environment", "free_port", "is_running", "wait_for"]

CUSTOM_CHECKS = Path(__file__).with_name("custom_checks.py")
CUSTOM = ",".join(f"{name}={CUSTOM_CHECKS}:{name}" for name in ("evaluate", "gated"))


class Worker(processes.Worker):
    def __init__(self, folder, url, *arguments, **variables):
        super().__init__(folder, url, "-l", "INFO", *arguments, **{"REWARDQ_CUSTOM": CUSTOM, **variables})
