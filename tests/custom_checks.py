"""The custom checks that every test worker has."""

import os
import time
from pathlib import Path


def evaluate(completion, **params):
    """The completion is a Python expression for its own reward, so a test can make a check do anything."""
    return eval(completion, {"os": os, "time": time, "completion": completion, **params})


def gated(completion, gate):
    """Note the run in the folder `gate`, then wait until it has a file called `open`. The reward is the completion."""
    with Path(gate, "runs").open("a") as runs:
        runs.write(f"{completion} {os.getpid()}\n")
    while not Path(gate, "open").exists():
        time.sleep(0.01)
    return float(completion)
