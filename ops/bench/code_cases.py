"""Python programs against the unsandboxed runners in common use."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from ops import workloads
from ops.bench.harness import CORES, Comparison, Options, Run, compare, through_rewardq
from rewardq import check_from

_TESTS = 20
_HUMANEVAL_SECONDS = 3.0

# A script of its own, so that each spawned process imports no more than a plain grader's would.
_SPAWN_PER_TEST = """\
import contextlib, io, json, multiprocessing, sys, time
from concurrent.futures import ThreadPoolExecutor

def run(program, given, results):
    sys.stdin = io.StringIO(given)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(program, {"__name__": "__main__"})
    results.put(printed.getvalue())

def passes(program, given, wanted):
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    process = context.Process(target=run, args=(program, given, results))
    process.start()
    printed = results.get(timeout=60)
    process.join()
    return printed.split() == wanted.split()

if __name__ == "__main__":
    cores, jobs = json.load(sys.stdin)
    start = time.perf_counter()
    with ThreadPoolExecutor(cores) as threads:
        passed = list(threads.map(lambda job: all(passes(job[0], *test) for test in job[1]), jobs))
    json.dump([time.perf_counter() - start, passed], sys.stdout)
"""


def stdio(options: Options) -> Iterator[Comparison]:
    random = Random(4)
    groups = [workloads.stdio(random, tests=_TESTS, faults=("print(0)",)) for _ in range(6)]
    work: workloads.Work = list(groups)
    jobs = [(text, list(zip(check.inputs, check.outputs, strict=True))) for check, texts in groups for text in texts]

    def new_interpreters() -> Run:
        return _in_threads(lambda job: all(_prints(job[0], *test) for test in job[1]), jobs)

    def spawn() -> Run:
        with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
            script.write(_SPAWN_PER_TEST)
            script.flush()
            return Run(
                *json.loads(
                    subprocess.check_output([sys.executable, script.name], input=json.dumps([CORES, jobs]), text=True)
                )
            )

    for baseline, name, target in ((new_interpreters, "a new interpreter", 4), (spawn, "multiprocessing spawn", 20)):
        title = f"Python stdio, {_TESTS} tests each, against {name} per test"
        yield compare(title, lambda: through_rewardq(work), baseline, options, target)


def humaneval(options: Options) -> Iterator[Comparison]:
    from human_eval.execution import check_correctness

    rows = humaneval_rows(options)
    # The package allows each program 3 s, so an endless loop costs both sides the same.
    work = [
        (msgspec.structs.replace(check_from(row), time_limit=_HUMANEVAL_SECONDS), row["completions"]) for row in rows
    ]
    jobs = [(row, text) for row in rows for text in row["completions"]]
    yield compare(
        f"HumanEval, {len(jobs)} programs, against the human-eval package",
        lambda: through_rewardq(work),
        lambda: _in_threads(lambda job: check_correctness(*job, _HUMANEVAL_SECONDS)["passed"], jobs),
        options,
        2,
        must_agree=0.995,
    )


def read_rows(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]


def humaneval_rows(options: Options) -> list[dict[str, Any]]:
    if options.humaneval:
        return read_rows(options.humaneval)
    return [
        {
            "task_id": f"made-up/{factor}",
            "prompt": f'def scale(numbers):\n    """Multiply each by {factor}."""\n',
            "entry_point": "scale",
            "test": "def check(candidate):\n"
            + "".join(f"    assert candidate([{n}, 1]) == [{n * factor}, {factor}]\n" for n in range(7)),
            "completions": [f"    return [x{n} * {factor + n % 2} for x{n} in numbers]\n" for n in range(5)],
            "labels": [n % 2 == 0 for n in range(5)],
        }
        for factor in range(2, 166)
    ]


def _prints(program: str, given: str, wanted: str) -> bool:
    run = subprocess.run(
        [sys.executable, "-I", "-c", program], input=given, capture_output=True, text=True, check=False
    )
    return run.stdout.split() == wanted.split()


def _in_threads(judge: Callable[[Any], bool], jobs: list[Any]) -> Run:
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as threads:
        passed = list(threads.map(judge, jobs))
    return Run(time.perf_counter() - start, passed)
