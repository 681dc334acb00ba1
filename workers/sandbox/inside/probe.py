"""The trial program of the sandbox's self-test."""

from __future__ import annotations

import os
from collections.abc import Callable


def main(project_file: str, confined: bool) -> int:
    os.close(os.open("probe", os.O_CREAT | os.O_WRONLY))
    attempts: dict[str, Callable[[], object]] = {
        "could read the project": lambda: os.open(project_file, os.O_RDONLY),
        "could signal its runner": lambda: os.kill(os.getppid(), 0),
    }
    for fault, attempt in attempts.items() if confined else ():
        try:
            attempt()
        except OSError:
            continue
        os.write(1, fault.encode())
        return 1
    return 0
