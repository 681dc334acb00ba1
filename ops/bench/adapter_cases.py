"""What a run costs: the time of its log, the trainer's memory for large tests, and the report's memory."""

from __future__ import annotations

import asyncio
import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from types import SimpleNamespace
from typing import Any, TypeVar

from msgspec.structs import asdict

from ops import workloads
from ops.bench.harness import Comparison, Options, Run, cluster, compare
from ops.bench.memory_cases import peak_bytes
from rewardq.limits import MIB
from rewardq.offline.report.page import page
from rewardq.offline.report.run import read_report
from rewardq.tables.reading import Inputs
from rewardq.trainers import trl, verl

T = TypeVar("T")
_Rows = list[tuple[dict[str, Any], str]]


def log_overhead(options: Options) -> list[Comparison]:
    """A step here is the scoring alone. Generation and the update would make the log's share far smaller."""
    return _in_a_trainer(_overheads, options)


def _in_a_trainer(function: Callable[..., T], *arguments: Any) -> T:
    """Call it with a new cluster's URL in a new process, since an adapter stays connected until its process ends."""
    with cluster() as running, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as trainer:
        return trainer.submit(function, running.server.url, *arguments).result()


def _overheads(url: str, options: Options) -> list[Comparison]:
    random, found = Random(17), []
    steps: dict[str, tuple[Callable[..., Run], workloads.Work]] = {
        "TRL, 2,048 math answers of 1.2 KB": (_trl_step, [workloads.varied_math(random, 16) for _ in range(128)]),
        "TRL, 64 programs": (_trl_step, [workloads.stdio(random, 16, padding=10_000) for _ in range(4)]),
        "verl, 512 calls for math answers": (_verl_step, [workloads.varied_math(random, 16) for _ in range(32)]),
    }
    with tempfile.TemporaryDirectory() as folder:
        for title, (step, work) in steps.items():
            rows = [({"kind": check.kind, **asdict(check)}, text) for check, texts in work for text in texts]
            plain = partial(step, rows, url=url)
            plain()
            logged = partial(plain, log=folder)
            found.append(compare(f"A step with log=, {title}", logged, plain, options, 1.05, at_most=True, repeats=7))
    return found


def _trl_step(rows: _Rows, **options: Any) -> Run:
    checks, texts = map(list, zip(*rows, strict=True))
    start = time.perf_counter()
    rewards = trl.reward(**options)(["Solve the problem."] * len(rows), texts, check=checks)
    return Run(time.perf_counter() - start, [reward == 1 for reward in rewards])


def _verl_step(rows: list[tuple[Any, str]], source: str = "check", **options: Any) -> Run:
    async def calls() -> Any:
        return await asyncio.gather(*(verl.compute_score_async(source, text, label, **options) for label, text in rows))

    start = time.perf_counter()
    rewards = asyncio.run(calls())
    return Run(time.perf_counter() - start, [reward == 1 for reward in rewards])


def trainer_memory(options: Options) -> Iterator[str]:
    growths = [_in_a_trainer(_growth) / MIB for _ in range(options.rounds)]
    yield (
        f"verl's call for each sample, 12 prompts of 16 with 5 MB of tests each: the trainer grew by"
        f" {median(growths):.0f} MiB ({min(growths):.0f} to {max(growths):.0f});"
        f" target 180, {'met' if median(growths) <= 180 else 'MISSED'}"
    )


def _growth(url: str) -> int:
    """The rise of this process's peak in a step. The labels, which are the trainer's own, are there before it."""
    random, rows = Random(18), []
    for _ in range(12):
        check, programs = workloads.stdio(random, 16, tests=5, padding=1_000_000)
        label = json.dumps({"inputs": check.inputs, "outputs": check.outputs})
        rows += [(label, f"```python\n{program}```") for program in programs]
    random.shuffle(rows)
    verl.compute_score("math", "1", "1", url=url)
    before = peak_bytes(os.getpid())
    if not all(_verl_step(rows, "apps", url=url).passed):
        raise AssertionError("a right program did not pass")
    return peak_bytes(os.getpid()) - before


def report_memory(options: Options) -> Iterator[str]:
    """Every step has the same 256 prompts, and no two completions are equal. It takes one round."""
    peaks = []
    for steps in (4, 40):
        with tempfile.TemporaryDirectory() as folder:
            _in_a_trainer(_write_log, folder, steps)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as reader:
                samples, seconds, peak = reader.submit(_report_on, folder).result()
            size = sum(path.stat().st_size for path in Path(folder).iterdir())
        peaks.append(peak)
        yield (
            f"A report on {samples:,} samples in {size / MIB:.0f} MiB: {seconds:.1f} s of CPU time, and a peak of"
            f" {peak / MIB:.0f} MiB, {peak / peaks[0]:.2f} times the first"
        )


def _write_log(url: str, folder: str, steps: int) -> None:
    random, reward = Random(19), trl.reward("gold", log=folder, url=url)
    golds, thoughts = [n for n in range(256) for _ in range(4)], workloads.reasoning(random, 8000)
    for step in range(steps):
        texts = [f"{random.random()} {thoughts}\n\\boxed{{{gold + random.randrange(3)}}}" for gold in golds]
        reward(
            [f"Problem {gold}" for gold in golds], texts, gold=golds, trainer_state=SimpleNamespace(global_step=step)
        )


def _report_on(folder: str) -> tuple[int, float, int]:
    start = time.process_time()
    report = read_report(Inputs([folder]), top=10)
    page(report, folder)
    return report.all.samples, time.process_time() - start, peak_bytes(os.getpid())
