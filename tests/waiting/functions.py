"""The custom checks of the workers in these tests."""

import asyncio
import os
import time
from pathlib import Path


async def run(completion):
    """The completion is the body of an `async def`, so a test can make a check do anything."""
    names = {"asyncio": asyncio, "os": os, "time": time}
    exec("async def body():\n " + completion.replace("\n", "\n "), names)
    return await names["body"]()


async def held(completion, gate):
    """Note the run in the folder `gate`, then wait until it has a file called `open`. The reward is the completion."""
    with Path(gate, "runs").open("a") as runs:
        runs.write(f"{completion} {os.getpid()}\n")
    while not Path(gate, "open").exists():
        await asyncio.sleep(0.1)
    return float(completion)


async def as_verl(data_source, solution_str, ground_truth, extra_info):
    await asyncio.sleep(0)
    return {"score": solution_str == ground_truth, "length": len(solution_str), "pred": solution_str}


def plain(completion):
    return eval(completion, {"time": time})
