"""Score without Celery or Redis, for `rewardq replay` and `rewardq doctor`: `python -m workers.standalone NAME`.

The question comes on standard input and the answer goes to standard output, both in the wire format. With exit status 2
the answer is a sentence that says what went wrong.
"""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from typing import IO, NoReturn

import msgspec

from rewardq import wire
from rewardq.checks import KINDS, Check, Math
from rewardq.errors import RewardqError
from rewardq.local.programs import die_with_parent
from rewardq.results import Result, Verdict
from rewardq.settings import Settings
from workers import judges, sandbox
from workers.code import languages
from workers.runtime import jobs
from workers.runtime.slot_board import board

_WATCH_SECONDS = 0.05


def replay(encoded_check: bytes, completion: str) -> Result:
    check = wire.decode_check(encoded_check)
    judges.set_up(Settings.from_environment(), check.kind)
    return _score(check, completion)


def self_test() -> Iterator[dict[str, str]]:
    """Try this machine's sandbox, languages and judges, and yield findings for `rewardq doctor`."""
    for kind in KINDS:
        try:
            judges.set_up(Settings.from_environment(), kind)
        except RewardqError as error:
            detail = f"A worker would refuse to start: {error}"
            yield _finding("problem", f"{kind} checks", detail, "Fix that, wherever workers are started with it.")
    yield _trial("math", Math(gold="1/2"), r"\boxed{0.5}")
    confinement = sandbox.self_test()
    for warning in confinement.warnings:
        yield _finding("warning", "host", warning)
    if confinement.mode == "none":
        yield _finding("problem", "sandbox", confinement.reason, confinement.remedy)
        return
    if confinement.mode == "off":
        yield _finding("warning", "sandbox", "Programs run unconfined.", "Unset REWARDQ_SANDBOX unless you trust them.")
    else:
        yield _finding("ok", "sandbox", f"A trial program was confined by {confinement.mode}.")
    toolchains, _ = languages.survey()
    for language, fault in languages.self_test().items():
        if fault:
            yield _finding("warning", language, "Its programs would be unscored.", fault)
        else:
            yield _finding("ok", language, f"A trial program ran, with {toolchains[language]}.")
    sandbox.close_runners()


def _trial(subject: str, check: Check, completion: str) -> dict[str, str]:
    result = _score(check, completion)
    if result.verdict is Verdict.CORRECT:
        return _finding("ok", subject, "A right completion was scored correct.")
    detail = f"A right completion got {result.verdict}: {result.detail}"
    return _finding("problem", subject, detail, "Reinstall rewardq in a clean environment.")


def _finding(level: str, subject: str, detail: str, remedy: str = "") -> dict[str, str]:
    return {"level": level, "subject": f"local {subject}", "detail": detail, "remedy": remedy}


def _score(check: Check, completion: str) -> Result:
    """Score in a child process, and kill it as a worker's parent would if it is stuck in C code."""
    with tempfile.TemporaryFile() as report:
        board.use_slot(0)
        if not (child := os.fork()):
            _be_the_child(jobs.ScoringJob(check, completion), report)
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            for running in board.running():
                if running.budget and (overspent := running.budget.overspent(child)):
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)
                    return overspent
            time.sleep(_WATCH_SECONDS)
        report.seek(0)
        if written := report.read():
            return wire.decode_record(written, Result)
    status = os.waitstatus_to_exitcode(ended[1])
    how = f"exit status {status}" if status >= 0 else f"signal {-status}"
    return Result.unscored(f"The process that ran it ended with {how}.")


def _be_the_child(job: jobs.ScoringJob, report: IO[bytes]) -> NoReturn:
    try:
        die_with_parent()
        board.take_slot(0)
        with board.holding("foreground", "foreground"):
            for waiting in jobs.score_jobs([job], has_died=False):  # a job that is alone is deferred only to wait
                job.result = asyncio.run(judges.wait(waiting.check, job.text, waiting.so_far))
        assert job.result
        report.write(wire.encode_record(job.result))
        report.flush()
        sandbox.close_runners()
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(1)


def main() -> None:
    question = wire.decode(sys.stdin.buffer.read())
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # what a custom function prints
        try:
            found = replay(*question) if sys.argv[1] == "replay" else list(self_test())
        except RewardqError as error:
            answer.write(str(error).encode(errors="backslashreplace"))
            sys.exit(2)
        answer.write(wire.encode(msgspec.to_builtins(found)))


if __name__ == "__main__":
    main()
