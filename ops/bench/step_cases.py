"""What keeps a step of programs waiting: many short programs, one slow one, late failures and endless loops."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from msgspec.structs import replace

from ops import workloads
from ops.bench import prime_code
from ops.bench.code_cases import humaneval_rows, read_rows
from ops.bench.harness import CORES, Comparison, Options, Run, cluster, compare, through_rewardq
from rewardq import Stdio, Verdict, check_from
from rewardq.trainers import trl

_IDLE_SLOTS = 16
_NEVER_ENDS = (Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT)


def livecodebench(options: Options) -> Iterator[Comparison | str]:
    if not prime_code.installed():
        # verl ships a top-level `tests` package, which in this environment would hide ours.
        yield "prime_code is skipped: `pip install --no-deps --target DIR verl==0.9.1`, and run with PYTHONPATH=DIR."
        return
    groups = _stdio_that_ends(options.livecodebench) if options.livecodebench else _short_programs()
    programs = [text for _, texts in groups for text in texts]
    tests = [{"inputs": check.inputs, "outputs": check.outputs} for check, texts in groups for _ in texts]

    def theirs() -> Run:
        command, jobs = [sys.executable, "-m", prime_code.__name__], json.dumps([CORES, programs, tests])
        printed = subprocess.check_output(command, input=jobs, text=True, stderr=subprocess.DEVNULL)
        return Run(*json.loads(printed.splitlines()[-1]))

    title = f"{len(programs)} stdio programs that end, against the first pass of verl's prime_code"
    # It changes a program's indentation and standard streams, and accepts outputs in another order.
    yield compare(title, lambda: through_rewardq(list(groups)), theirs, options, 5, must_agree=0.9)


def _stdio_that_ends(file: Path) -> list[tuple[Stdio, list[str]]]:
    rows = [(check, row["completions"]) for row in read_rows(file) if isinstance(check := check_from(row), Stdio)]
    with cluster() as fresh:
        groups = fresh.client.gather(fresh.client.submit_many(rows))
    ending = [
        (check, [text for text, result in zip(texts, group.results, strict=True) if result.verdict not in _NEVER_ENDS])
        for (check, texts), group in zip(rows, groups, strict=True)
    ]
    return [(check, texts) for check, texts in ending if texts]


def _short_programs() -> list[tuple[Stdio, list[str]]]:
    random = Random(5)
    return [workloads.stdio(random, 2, faults=("print(0)",)) for _ in range(200)]


def last_program(options: Options) -> Iterator[Comparison]:
    """The tests sleep, so that the slots need no cores of their own."""
    numbers = [f"{n}\n" for n in range(32)]
    work: workloads.Work = [(Stdio(inputs=numbers, outputs=numbers), ["import time\ntime.sleep(0.5)\nprint(input())"])]

    def on(slots: int) -> Run:
        with cluster(slots=slots) as fresh:
            return fresh.score(work)

    title = f"One program, 32 tests of 0.5 s, with {_IDLE_SLOTS} idle slots, against none"
    yield compare(title, lambda: on(1 + _IDLE_SLOTS), lambda: on(1), options, 4)


def late_failure(options: Options) -> Iterator[Comparison]:
    numbers = [f"{n}\n" for n in range(60)]
    check = {"kind": "stdio", "inputs": numbers, "outputs": numbers}

    def step(fails_on: int, reward: float) -> Run:
        programs = [f"x{n} = int(input())\nprint(x{n} + (x{n} == {fails_on}))" for n in range(32)]
        with cluster() as fresh:
            adapter = trl.reward(url=fresh.server.url)
            start = time.perf_counter()
            rewards = adapter(prompts=["Echo it."] * len(programs), completions=programs, check=[check] * len(programs))
            seconds = time.perf_counter() - start
        if set(rewards) != {reward}:
            raise AssertionError(f"the rewards should all be {reward}, and are {rewards}")
        return Run(seconds)

    title = "32 programs that fail test 58 of 60, through TRL's adapter, against 32 that pass"
    yield compare(title, lambda: step(57, 0), lambda: step(-1, 1), options, 3)


def calibrated(options: Options) -> Iterator[Comparison]:
    rows = humaneval_rows(options)
    if not options.humaneval:  # in the real file, about one program in 160 never ends
        for row in rows[::32]:
            row["completions"][1] = "    while True: pass\n"
    default: workloads.Work = [(check_from(row), row["completions"]) for row in rows]
    limits = {row["task_id"]: check_from(row).time_limit for row in _calibrate(rows)}
    tight: workloads.Work = [
        (replace(check, time_limit=limits.get(row["task_id"], check.time_limit)), texts)
        for row, (check, texts) in zip(rows, default, strict=True)
    ]
    title = f"HumanEval, {len(limits)} of {len(rows)} rows calibrated, against its default limits"
    yield compare(title, lambda: through_rewardq(tight), lambda: through_rewardq(default), options, 1.5)


def _calibrate(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows that `rewardq audit --calibrate` writes, given each row's right programs."""
    with tempfile.TemporaryDirectory() as folder, cluster() as fresh:
        given, written = Path(folder, "given.jsonl"), Path(folder, "written.jsonl")
        with given.open("w") as file:
            for row in rows:
                right = [text for text, label in zip(row["completions"], row["labels"], strict=True) if label]
                print(json.dumps(row | {"right": right}), file=file)
        command = [sys.executable, "-c", "import rewardq.cli; rewardq.cli.main()", "audit", str(given), "--calibrate"]
        command += ["--solutions", "right", "-o", str(written), "--url", fresh.server.url]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)  # its status is 1 if a row is not clean
        return read_rows(written)
