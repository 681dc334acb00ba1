"""Score a trainer's samples, and settle what an ungraded one is worth.

The steps are written once, as coroutines. `score` gives them a client whose calls block rather than suspend, so it
needs no event loop, and also works on a thread that is running one.
"""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from msgspec import Struct

from rewardq.checks import Check, Choice, Math
from rewardq.client import AsyncClient, Client
from rewardq.errors import Overloaded, RewardqError, Unavailable, UnknownGroup
from rewardq.results import Result, Verdict
from rewardq.trainers._metrics import summary
from rewardq.trainers._options import Options

_log = logging.getLogger("rewardq.trainers")

_PAUSE = 0.5
_LAST_LOOK = 2.0
"""Seconds that a call to the client gets even at the deadline: enough for a round trip."""


class Ungraded(RewardqError):
    """A completion could not be graded, and the adapter's `on_ungraded` policy has no reward to give it."""


class Seat(Struct, frozen=True):
    """A place in a group whose samples are scored by several processes.

    Each sample is stored under its seat's id. Nobody waits for anybody, until an ungraded sample needs the others.
    """

    group: str
    index: int
    size: int

    def id(self, index: int | None = None) -> str:
        return f"{self.group}/{self.index if index is None else index}"


class Sample(Struct, frozen=True):
    check: Check
    completion: Any
    group: Hashable = None
    """A `Seat`; or a key that the whole group, all of it in this call, shares; or None when the group is unknown."""


class Scored(Struct, frozen=True):
    rewards: list[float]
    results: list[Result]
    seconds: float

    def metrics(self, index: int, prefix: str = "") -> dict[str, float]:
        """One sample's numbers, whose means over samples are the rates."""
        return summary([self.results[index]], self.seconds, prefix)


def score(samples: Sequence[Sample], options: Options, *, no_mean: float | None = None) -> Scored:
    """A reward for each sample. `no_mean`, if given, is the neutral reward in a group with nothing graded."""
    call = _Call(_Blocking(_client(Client, options)), _blocking_sleep, samples, options, no_mean)
    try:
        call.run().send(None)
    except StopIteration as finished:
        scored: Scored = finished.value
        return scored
    raise AssertionError("a blocking call was suspended")


async def score_async(samples: Sequence[Sample], options: Options) -> Scored:
    return await _Call(_client(AsyncClient, options), asyncio.sleep, samples, options, None).run()


class _Call:
    def __init__(self, client: Any, sleep: Any, samples: Sequence[Sample], options: Options, no_mean: float | None):
        self._client = client
        self._sleep = sleep
        self._samples = samples
        self._options = options
        self._no_mean = no_mean
        self._started = time.monotonic()

    async def run(self) -> Scored:
        results = await self._grade()
        groups: dict[Hashable, list[Result]] = defaultdict(list)
        for sample, result in zip(self._samples, results, strict=True):
            groups[sample.group].append(result)
        rewards = []
        for sample, result in zip(self._samples, results, strict=True):
            reward = self._options.reward_of(sample.check, result)
            rewards.append(await self._stand_in(sample, result, groups) if reward is None else reward)
        if ungraded := [result for result in results if result.reward is None]:
            _log.warning(
                "%d of %d completions were not graded (on_ungraded=%r); the first is %s",
                *(len(ungraded), len(results), self._options.on_ungraded, _why(ungraded[0])),
            )
        return Scored(rewards, results, time.monotonic() - self._started)

    def _left(self) -> float:
        return self._options.timeout - (time.monotonic() - self._started)

    def _timeout(self) -> float:
        return max(self._left(), min(_LAST_LOOK, self._options.timeout))

    async def _grade(self) -> list[Result]:
        results: dict[int, Result] = {}
        waiting = dict(enumerate(self._samples))
        for retry in range(self._options.retries + 1):
            outage = None
            try:
                results |= await self._attempt(waiting)
            except (Unavailable, Overloaded) as error:
                outage = error
            waiting = {at: sample for at, sample in waiting.items() if _may_change(sample, results.get(at))}
            pause = _PAUSE * 2 ** min(retry, 6)
            if not waiting or retry == self._options.retries or self._left() <= pause:
                break
            await self._sleep(pause)
        if outage and not results:
            raise outage
        return [results[at] for at in range(len(self._samples))]

    async def _attempt(self, samples: dict[int, Sample]) -> dict[int, Result]:
        seats = {at: sample.group.id() for at, sample in samples.items() if isinstance(sample.group, Seat)}
        others = {at: sample for at, sample in samples.items() if at not in seats}
        results: dict[int, Result] = {}
        if seats:
            singles = [(samples[at].check, [samples[at].completion], seat) for at, seat in seats.items()]
            await self._client.submit_many(singles, replace=True, timeout=self._timeout())
        if others:
            checks, completions = zip(*((sample.check, sample.completion) for sample in others.values()), strict=True)
            scored = await self._client.score_each(checks, completions, timeout=self._timeout())
            results.update(zip(others, scored, strict=True))
        if seats:
            groups = await self._client.gather(list(seats.values()), timeout=self._timeout())
            results.update((at, group.results[0]) for at, group in zip(seats, groups, strict=True))
            if late := [group.id for group in groups if not group.complete]:
                await self._client.cancel(late)
        return results

    async def _stand_in(self, sample: Sample, result: Result, groups: dict[Hashable, list[Result]]) -> float:
        """The reward for an ungraded sample. The mean of its graded siblings gives it no advantage either way."""
        policy = self._options.on_ungraded
        if not isinstance(policy, str):
            return float(policy)
        if policy == "raise":
            raise _ungraded(result, 'on_ungraded is "raise"')
        group = None if sample.group is None else groups[sample.group]
        # A bad gold is bad for every sample, so there is nothing to learn by waiting for the others.
        bad_gold = result.verdict == Verdict.BAD_CHECK and isinstance(sample.check, Math | Choice)
        if isinstance(sample.group, Seat) and not bad_gold:
            group = await self._seated(sample.group)
        if group is None:
            raise _ungraded(result, "without the rest of its group no reward is neutral")
        rewards = [self._options.reward_of(sample.check, sibling) for sibling in group]
        if graded := [reward for reward in rewards if reward is not None]:
            # The mean of equal floats can be off by a bit, which dividing by the deviation would magnify.
            return graded[0] if len(set(graded)) == 1 else fmean(graded)
        if self._no_mean is not None:
            return self._no_mean
        if all(sibling.verdict == Verdict.BAD_CHECK for sibling in group):
            return float(self._options.reward_range[0])  # the group is flat whatever the number
        raise _ungraded(result, "nothing else in its group was graded")

    async def _seated(self, seat: Seat) -> list[Result] | None:
        """The results of the seat's whole group, or None if some sample has not been submitted by the deadline."""
        while True:
            try:
                groups = await self._client.gather([seat.id(at) for at in range(seat.size)], timeout=self._timeout())
            except UnknownGroup:
                if self._left() <= 0:
                    return None
                await self._sleep(_PAUSE)
            else:
                return [group.results[0] for group in groups]


def _may_change(sample: Sample, result: Result | None) -> bool:
    """Whether another try could grade the sample. A bad check stays bad, unless it is a function of the user's."""
    if result is None or result.verdict == Verdict.UNSCORED:
        return True
    return result.reward is None and not sample.check.deterministic


def _why(result: Result) -> str:
    return f"{result.verdict}: {result.detail!r:.300}"


def _ungraded(result: Result, reason: str) -> Ungraded:
    remedy = "`rewardq audit` finds such rows" if result.verdict == Verdict.BAD_CHECK else "See `rewardq status`"
    return Ungraded(
        f"a completion was not graded ({_why(result)}), and {reason}. {remedy};"
        " or set on_ungraded to the reward that it should get"
    )


class _Blocking:
    """A `Client` with the interface of an `AsyncClient`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        async def method(*args: Any, **kwargs: Any) -> Any:
            return getattr(self._client, name)(*args, **kwargs)

        return method


async def _blocking_sleep(seconds: float) -> None:
    time.sleep(seconds)


def _client(kind: Any, options: Options) -> Any:
    url = options.url or os.environ.get("REWARDQ_URL") or None
    return _shared(kind, url, options.namespace or os.environ.get("REWARDQ_NAMESPACE") or None)


@cache
def _shared(kind: Any, url: str | None, namespace: str | None) -> Any:
    """One client for the whole process: calls then share round trips, and an adapter holds no connection."""
    return kind(url, namespace=namespace)
