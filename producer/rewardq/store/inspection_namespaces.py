"""Add up what each namespace has waiting and running, and the history that `lua/lib/history.lua` keeps."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from rewardq.checks import KINDS
from rewardq.store.batching import whole_id
from rewardq.store.connection import Link
from rewardq.store.constants import HISTORY_INTERVAL_SECONDS, HISTORY_INTERVALS
from rewardq.store.inspection_records import (
    SHARE_SECONDS,
    Interval,
    NamespaceState,
    Rewards,
    Running,
    Step,
    listed_under,
)

_POINTS, _LEAST_POINTS = 60, 12

History = dict[int, dict[str, float]]
"""Sums of samples, by how many intervals ago they were made, or by step."""


def namespace_states(link: Link, running: Sequence[Running]) -> list[NamespaceState]:
    """Every namespace that has work or a history, the busiest first."""
    now, waits, listed = link.script("inspect_namespaces", {})
    unscored = _unscored(link)
    names = {name.decode() for name in (*listed, *(wait[0] for wait in waits))}
    names.update(unscored, (task.namespace for task in running))
    histories, steps = {}, {}
    for name in names:
        histories[name], steps[name] = _history(link, name, now)
    tasks = {name: [task for task in running if task.namespace == name] for name in names}
    busy = {name: _busy_seconds(histories[name], tasks[name]) for name in names}
    states = []
    for name, history in histories.items():
        own = [
            (listed_under(queue.decode()), count, waited)
            for owner, queue, count, waited in waits
            if owner.decode() == name
        ]
        waiting: Counter[str] = Counter()
        for queue, count, _ in own:
            waiting[queue] += count
        by_kind = {kind: _rewards(history.values(), kind) for kind in _kinds_in(history)}
        states.append(
            NamespaceState(
                name=name,
                open_groups=len(unscored.get(name, ())),
                open_completions=sum(unscored.get(name, {}).values()),
                waiting=dict(waiting),
                oldest_wait_seconds=max([0, *(waited for *_, waited in own)]) / 1000,
                running=len(tasks[name]),
                worker_share=busy[name] and busy[name] / sum(busy.values()),
                rewards=_rewards(history.values()),
                by_kind={kind: rewards for kind, rewards in by_kind.items() if rewards.verdicts},
                history=_intervals(history),
                steps=[Step(step=step, rewards=_rewards([sums])) for step, sums in sorted(steps[name].items())],
            )
        )
    return sorted(states, key=lambda each: (-each.open_completions, -each.worker_share, each.name))


def _unscored(link: Link) -> dict[str, dict[str, int]]:
    """For each namespace and each of its open groups, how many completions have no result."""
    found: dict[str, dict[str, int]] = {}
    cursor = b""
    while cursor != b"0":
        cursor, some = link.script("inspect_open", {"cursor": cursor.decode() or "0"})
        for namespace, id_, count in msgspec.json.decode(some):
            groups, whole = found.setdefault(namespace, {}), whole_id(id_)
            groups[whole] = max(count, groups.get(whole, 0))
    return found


def _history(link: Link, namespace: str, now: int) -> tuple[History, History]:
    """The last hour, by interval and by step."""
    stored = link.script("inspect_history", {"namespace": namespace})[1::2]
    length = HISTORY_INTERVAL_SECONDS * 1000
    aged = [(now // length - sums["start"] // length, sums) for sums in map(msgspec.msgpack.decode, stored)]
    recent = [(age, sums) for age, sums in aged if 0 <= age < HISTORY_INTERVALS]
    by_step = {sums["step"]: sums for _, sums in recent if "step" in sums}
    return {age: sums for age, sums in recent if "step" not in sums}, by_step


def _kinds_in(history: History) -> list[str]:
    """They include kinds that are not installed here."""
    return sorted({sample.split(":")[1] for sums in history.values() for sample in sums if ":" in sample})


def _busy_seconds(history: History, running: Iterable[Running]) -> float:
    recent = [sums for age, sums in history.items() if age * HISTORY_INTERVAL_SECONDS < SHARE_SECONDS]
    ended = sum(amount for sums in recent for sample, amount in sums.items() if sample.startswith("busy:")) / 1000
    return ended + sum(min(task.seconds, SHARE_SECONDS) for task in running if not task.waits)


def _rewards(intervals: Iterable[Mapping[str, float]], only_kind: str | None = None) -> Rewards:
    verdicts: Counter[str] = Counter()
    total = 0.0
    for sums in intervals:
        for sample, amount in sums.items():
            name, _, labels = sample.partition(":")
            kind, _, verdict = labels.partition(":")
            if only_kind in (None, kind) and (kind not in KINDS or KINDS[kind].is_reward):
                if name == "verdicts":
                    verdicts[verdict] += round(amount)
                elif name == "rewards":
                    total += amount
    rewards = Rewards(verdicts=dict((+verdicts).most_common()), mean=None)
    graded = rewards.completions - rewards.ungraded
    return replace(rewards, mean=total / graded) if graded else rewards


def _intervals(history: History) -> list[Interval]:
    """Equal intervals from the first reward until now, as short as their limited number allows."""
    ages = [age for age, sums in history.items() if _rewards([sums]).verdicts]
    if not ages:
        return []
    span = max(_LEAST_POINTS, max(ages) + 1)
    each = math.ceil(span / _POINTS)
    return [
        Interval(
            seconds_ago=(latest + each) * HISTORY_INTERVAL_SECONDS,
            rewards=_rewards(history.get(age, {}) for age in range(latest, latest + each)),
        )
        for latest in reversed(range(0, span, each))
    ]
