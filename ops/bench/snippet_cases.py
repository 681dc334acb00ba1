"""How long a rollout waits for `Client.run`: on idle workers, and behind a step's programs."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Iterator
from random import Random

from ops.bench.dispatch_cases import median_time
from ops.bench.harness import CORES, Cluster, Comparison, Options, Run, cluster, compare
from rewardq import Stdio

_SNIPPET = "print(6 * 7)"
_ROUND_TRIPS = 100
_BACKLOG, _PROGRAM_SECONDS, _RUNS_BEHIND = 1000, 0.25, 30
_CHECK = Stdio(inputs=[""], outputs=["42"])
_PROGRAM = f"import time\nwhile time.process_time() < {_PROGRAM_SECONDS}: pass\n{_SNIPPET}"


def snippet(options: Options) -> Iterator[Comparison]:
    def ours() -> Run:
        with cluster() as idle:
            return _idle_round_trip(idle)

    def new_interpreter() -> None:
        _require_answer(
            subprocess.run([sys.executable, "-I", "-c", _SNIPPET], capture_output=True, check=True).stdout.decode()
        )

    title = "A trivial snippet's round trip, against a new interpreter with no sandbox"
    yield compare(title, ours, lambda: median_time(new_interpreter, _ROUND_TRIPS), options, 0.5, at_most=True)


def snippet_behind_backlog(options: Options) -> Iterator[Comparison]:
    """A wait is a round trip less that on idle workers. Snippets come at random; programs are timed meanwhile."""
    waits, programs, random = [], [], Random(7)
    for _ in range(options.rounds):
        with cluster() as busy:
            idle = _idle_round_trip(busy).seconds
            texts = [f"{_PROGRAM}  # {number}" for number in range(_BACKLOG + 100 * CORES)]
            backlog = busy.client.submit(_CHECK, texts)
            began, seconds = time.perf_counter(), []
            for _ in range(_RUNS_BEHIND):
                time.sleep(random.uniform(0, _PROGRAM_SECONDS))
                start = time.perf_counter()
                _require_answer(busy.client.run(_SNIPPET).stdout)
                seconds.append(time.perf_counter() - start)
            waits.append(max(seconds) - idle)
            if (left := busy.client.cancel([backlog])) < _BACKLOG:
                raise AssertionError(f"only {left} programs were still waiting at the end")
            done = len(texts) - left + CORES / 2  # each slot is in the middle of one more
            programs.append((time.perf_counter() - began) * CORES / done)
    title = f"The longest wait of {_RUNS_BEHIND} snippets behind {_BACKLOG:,} programs, against one of those programs"
    yield Comparison(title, waits, programs, 1, at_most=True)


def _idle_round_trip(idle: Cluster) -> Run:
    idle.client.run_many(["import time; time.sleep(0.1)"] * 2 * CORES)  # each slot starts its runner
    return median_time(lambda: _require_answer(idle.client.run(_SNIPPET).stdout), _ROUND_TRIPS)


def _require_answer(printed: str) -> None:
    if printed != "42\n":
        raise AssertionError(f"the snippet printed {printed!r}")
