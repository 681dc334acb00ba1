"""Stand-ins for srun and scancel, run as `slurm_commands.py NAME ARGUMENT...`. A job's id is its batch script's pid."""

import argparse
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil


def srun(parser, arguments):
    parser.add_argument("--cpus-per-task", type=int)
    parser.add_argument("--export", choices=["ALL"])
    parser.add_argument("--no-kill", action="store_true")
    parser.add_argument("--kill-on-bad-exit", choices=["0"])
    parser.add_argument("--wait", choices=["0"])
    parser.add_argument("command", nargs=argparse.REMAINDER)
    command = parser.parse_args(arguments).command
    signal.signal(signal.SIGTERM, lambda *_: None)
    tasks = [
        subprocess.Popen(command, env=os.environ | {"SLURM_NODEID": str(node), "SLURMD_NODENAME": f"node{node}"})
        for node in range(int(os.environ["SLURM_JOB_NUM_NODES"]))
    ]
    return max([task.wait() for task in tasks])


def scancel(parser, arguments):
    """With --signal it reaches the steps, and not the batch script."""
    parser.add_argument("--signal", required=True)
    parser.add_argument("job", type=int)
    options = parser.parse_args(arguments)
    for step in psutil.Process(options.job).children():
        for process in step.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.Signals[f"SIG{options.signal}"])
    return 0


if __name__ == "__main__":
    name = sys.argv[1]
    sys.exit({"srun": srun, "scancel": scancel}[name](argparse.ArgumentParser(name), sys.argv[2:]))
