"""Run the workers' code in a subprocess, for `replay` and `doctor`, since the producer may not import it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import TypeVar

from rewardq import wire
from rewardq.cli.inspecting import sigterm_as_ctrl_c
from rewardq.errors import Unavailable
from rewardq.local import programs
from rewardq.settings import Settings

T = TypeVar("T")


def run_standalone(name: str, settings: Settings, question: object, answer_type: type[T], *, seconds: float) -> T:
    """Run `python -m workers.standalone NAME` from an empty folder, and leave none of its processes behind."""
    with (
        sigterm_as_ctrl_c(),
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as asked,
        tempfile.TemporaryFile() as answered,
    ):
        asked.write(wire.encode(question))
        asked.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-m", "workers.standalone", name],
            stdin=asked,
            stdout=answered,
            cwd=folder,
            env=programs.environment(settings),
            start_new_session=True,
            preexec_fn=programs.die_with_parent if sys.platform == "linux" else None,
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"the {name} did not end within {seconds:g} s") from None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        answered.seek(0)
        answer = answered.read()
    if process.returncode:
        raise Unavailable(answer.decode(errors="replace") or f"the {name} ended with status {process.returncode}")
    return wire.decode_record(answer, answer_type)
