"""Puzzles, against Reasoning Gym's own scorers in an unconfined process pool."""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from random import Random
from typing import Any

from ops import puzzle_entries
from ops.bench.harness import CORES, Comparison, Options, Run, cluster, compare
from rewardq import check_from
from rewardq.datasets.puzzle_tasks import TASKS

_ENTRIES, _SAMPLES, _WARM_UPS = 6, 16, 2
_REASONING = "Let me work through the puzzle one step at a time, and check each step against the rules.\n" * 20

Group = tuple[dict[str, Any], list[str]]


def puzzles(options: Options) -> Iterator[Comparison]:
    """Both sides are warmed up with other entries of each task, so neither is timed as it imports or builds scorers."""
    random, tasks = Random(4), puzzle_entries.generate(_WARM_UPS + _ENTRIES).values()
    warm_up = [_group(entry, entries, random) for entries in tasks for entry in entries[:_WARM_UPS]]
    groups = [_group(entry, entries, random) for entries in tasks for entry in entries[_WARM_UPS:]]
    random.shuffle(groups)

    def ours() -> Run:
        with cluster() as fresh:
            fresh.score([(check_from(entry), completions) for entry, completions in warm_up])
            return fresh.score([(check_from(entry), completions) for entry, completions in groups])

    def theirs() -> Run:
        with ProcessPoolExecutor(CORES, get_context("spawn"), _build_scorers) as pool:
            list(pool.map(_by_reference, warm_up))
            start = time.perf_counter()
            passed = [one for group in pool.map(_by_reference, groups) for one in group]
            return Run(time.perf_counter() - start, passed)

    title = f"{len(groups) * _SAMPLES:,} answers to {len(tasks)} kinds of puzzle, against the library in a process pool"
    # The library fails the golds of two tasks and pays any answer to a third.
    yield compare(title, ours, theirs, options, 2, at_most=True, must_agree=0.97)


def _group(entry: dict[str, Any], others: list[dict[str, Any]], random: Random) -> Group:
    """Distinct completions, of which half give the entry's own solution, and half that of any entry of its task."""
    chosen = [entry if sample % 2 else random.choice(others) for sample in range(_SAMPLES)]
    solutions = [next(check_from(one).own_solutions(), "<answer>[]</answer>") for one in chosen]
    return entry, [f"Attempt {sample}. {_REASONING}{solution}" for sample, solution in enumerate(solutions)]


def _build_scorers() -> None:
    sys.stdout = io.StringIO()  # one scorer prints each wrong move
    for task in TASKS:
        _scorer(task)


@cache
def _scorer(task: str) -> Callable[..., float]:
    import reasoning_gym

    scorer: Callable[..., float] = reasoning_gym.get_score_answer_fn(task)
    return scorer


def _by_reference(group: Group) -> list[bool]:
    from reasoning_gym.utils import extract_answer

    entry, completions = group
    score = _scorer(entry["metadata"]["source_dataset"])
    return [score(extract_answer(completion), entry) == 1 for completion in completions]
