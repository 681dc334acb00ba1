"""Run a Python program in the sandbox, and see what is left afterwards."""

import textwrap
import threading
import time
from contextlib import contextmanager

import psutil

from rewardq import Stdio
from workers.judges import judge


def run(source, expected="", **fields):
    return judge(Stdio(inputs=[""], outputs=[expected], keep_output=True, **fields), textwrap.dedent(source))


def attempts(*statements, setup=""):
    """The statements that a confined program could carry out without an OSError."""
    result = run(f"""
        import ctypes, fcntl, mmap, os, resource, signal, socket, sys
        libc = ctypes.CDLL(None, use_errno=True)
        def c(result):
            if result == -1:
                raise OSError(ctypes.get_errno(), "refused")
        exec({setup!r})
        for statement in {statements!r}:
            try:
                exec(statement)
            except OSError:
                continue
            print(statement)
        print("end")
    """)
    *done, end = result.tests[0].output.splitlines() or [result.detail]
    assert end == "end", result.detail
    return done


def wait_for(condition, what):
    """These tests also run under another user's Python, which may not be able to import the cluster's fixtures."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def working_in(folder):
    """The live processes whose working folder is under `folder`: runners and what they run."""
    return [
        process
        for process in psutil.process_iter(["cwd", "status"])
        if (process.info["cwd"] or "").startswith(str(folder)) and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def waiting_program(scratch_root):
    """The confined process that has made a file named `pid-` and its id."""
    wait_for(lambda: list(scratch_root.glob("*/pid-*")), "the program to start")
    return psutil.Process(int(next(scratch_root.glob("*/pid-*")).name.removeprefix("pid-")))


@contextmanager
def once_it_runs(scratch_root, act):
    thread = threading.Thread(target=lambda: act(waiting_program(scratch_root)))
    thread.start()
    try:
        yield
    finally:
        thread.join()
