"""Calls that wait on a service, beside programs that need the cores."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from random import Random

from ops import custom_checks, workloads
from ops.bench.harness import Cluster, Comparison, Options, cluster
from ops.judge_server import Asked, JudgeServer
from rewardq import Check, Custom, LLMJudge

_CALLS, _IN_FLIGHT, _CALL_SECONDS, _SLOTS = 2000, 256, 1.0, 2
_IDEAL = math.ceil(_CALLS / _IN_FLIGHT) * _CALL_SECONDS
_CUSTOM = f"pause={custom_checks.__file__}:pause"
_GROUP = 8
_GROUPS_AHEAD = 8


def waiting(options: Options) -> Iterator[Comparison]:
    """The stand-in for the judge model's server runs on the same cores, and its work counts against the programs."""
    checks = {
        "to a judge model": LLMJudge(gold="1"),
        "of an async function": Custom(name="pause", params={"seconds": _CALL_SECONDS}),
    }
    for name, check in checks.items():
        seconds, beside, alone = zip(*(_round(check) for _ in range(options.rounds)), strict=True)
        title = f"{_CALLS:,} calls {name}, of {_CALL_SECONDS:g} s each and {_IN_FLIGHT} in flight, against the ideal"
        yield Comparison(title, list(seconds), [_IDEAL] * options.rounds, 1.5, at_most=True)
        yield Comparison("A program beside those calls, against one without them", list(beside), list(alone), 0.8)


def _round(check: Check) -> tuple[float, float, float]:
    """The seconds for all the calls, for a program meanwhile, and for a program just before and after."""
    calls: workloads.Work = [(check, [str(n + i) for i in range(_GROUP)]) for n in range(0, _CALLS, _GROUP)]
    with (
        JudgeServer(_slow_verdict) as server,
        cluster(
            slots=_SLOTS, REWARDQ_CUSTOM=_CUSTOM, REWARDQ_JUDGE_CONCURRENCY=_IN_FLIGHT, **server.variables
        ) as ready,
        ThreadPoolExecutor(1) as thread,
    ):
        before = _seconds_a_program(ready, _IDEAL / 2)
        scoring = thread.submit(ready.score, calls)
        beside = _seconds_a_program(ready, _IDEAL)
        seconds = scoring.result().seconds
        return seconds, beside, (before + _seconds_a_program(ready, _IDEAL / 2)) / 2


def _seconds_a_program(ready: Cluster, seconds: float) -> float:
    """Keep the slots busy with programs for about this long."""
    random, start, done = Random(), time.perf_counter(), 0
    ahead = ready.client.submit_many([workloads.stdio(random, _GROUP) for _ in range(_GROUPS_AHEAD)])
    while ahead:
        (group,) = ready.client.gather([ahead.pop(0)])
        if set(group.rewards) != {1}:
            raise AssertionError(f"right programs got {group.rewards}")
        done += _GROUP
        if time.perf_counter() - start < seconds:
            ahead += ready.client.submit_many([workloads.stdio(random, _GROUP)])
    return (time.perf_counter() - start) / done


async def _slow_verdict(_: Asked) -> str:
    await asyncio.sleep(_CALL_SECONDS)
    return "They say the same.\nVerdict: correct"
