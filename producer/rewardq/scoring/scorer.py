"""`Scorer`: the steps from a trainer's samples to their rewards."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput
from rewardq.results import Result
from rewardq.scoring import lone, template
from rewardq.scoring.connections import background_loop, client_for
from rewardq.scoring.grading import grade
from rewardq.scoring.groups import Groups, Ungraded, waits_for_group, why_ungraded
from rewardq.scoring.log import keep
from rewardq.scoring.metrics import log, metrics_of
from rewardq.scoring.option_parsing import parse_options
from rewardq.scoring.options import is_number
from rewardq.scoring.problems import Problem, read_problem
from rewardq.scoring.samples import PreparedSample
from rewardq.store.split_groups import FinalReward
from rewardq.tally import Tally


class Scored(Struct, frozen=True):
    """What a call gave, with an item in each list for each sample."""

    rewards: list[float]
    unshaped: list[float]
    """The rewards before `shape`. An ungraded sample has its final reward here too."""
    results: list[Result]
    seconds: float
    listed_extras: tuple[str, ...]
    dropped: list[bool]
    """Under `can_drop`, whether the trainer must leave the sample out of its loss."""

    def metrics(self, index: int | None = None, prefix: str = "", *, same_keys: bool = False) -> dict[str, float]:
        """The call's metrics, or one sample's. `same_keys` leaves out the extras that another call might lack."""
        tally = Tally(self.results if index is None else [self.results[index]])
        metrics = metrics_of(tally, self.seconds, self.listed_extras, only_listed=same_keys)
        return {prefix + name: value for name, value in metrics.items()}


class Scorer:
    """What every adapter is built on. It takes the adapter options, and applies them all.

        scorer = Scorer(answer="boxed", log="rewards")
        problem = scorer.problem(row, prompt=messages)
        rewards = scorer.score([problem.sample(text, group=0) for text in completions]).rewards

    It holds no connection, and can be pickled and shared by threads.
    """

    def __init__(self, /, **options: Any) -> None:
        self.options = parse_options(options)

    def problem(
        self,
        row: Mapping[str, Any] | None = None,
        *,
        label: Any = None,
        check: Check | None = None,
        prompt: Any = None,
        templated: str | None = None,
        tests: SideTables | None = None,
    ) -> Problem:
        """The problem that `check` grades, or else `label`, or else the row's own columns.

        `prompt` is text or chat messages, and `templated` is its text as the model saw it. `tests` are the side tables
        of IOI and Codeforces rows. This reads and encodes the tests, so it must not run on an event loop.
        """
        return read_problem(self.options, row, label, check, prompt, templated, tests)

    def score(
        self, samples: Sequence[PreparedSample], *, no_mean: float | None = None, can_drop: bool = False
    ) -> Scored:
        """`score_async` for ordinary code. It runs on a background event loop, so any thread may call it."""
        scoring = self.score_async(samples, no_mean=no_mean, can_drop=can_drop)
        future = asyncio.run_coroutine_threadsafe(scoring, background_loop())
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    async def score_async(
        self, samples: Sequence[PreparedSample], *, no_mean: float | None = None, can_drop: bool = False
    ) -> Scored:
        """A reward for each sample. `no_mean`, if given, is the neutral reward in a group with nothing graded.

        `can_drop` says that the trainer can leave a sample out. An ungraded one is then `dropped` under the neutral
        policy, and needs no group: where it has no mean, its reward is the least of `reward_range`.

        Raises `Ungraded` if `on_ungraded` has no reward for a sample, and `Unavailable` if Redis is away.
        """
        options, started = self.options, time.monotonic()
        options.warn_of_unused([sample.check for sample in samples])
        if opened := template.opened_by_template(options, samples):
            samples = await asyncio.to_thread(template.with_thinking, samples, opened)
        client, deadline = client_for(options), started + options.timeout
        if drops := can_drop and options.on_ungraded == "neutral":
            no_mean = math.nan
        with client.counting(samples) as results:
            results[:] = await grade(client, samples, options, deadline)
            if can_drop:
                results[:] = lone.settled(options, samples, results)
            waiting = list(map(waits_for_group, samples, results))
            finals = [
                replace(final, unscaled=None) if waits else final
                for final, waits in zip(map(self._final, samples, results), waiting, strict=True)
            ]
            groups = Groups(samples, finals, client, options, deadline)
            await groups.share()
            for at in compress(range(len(samples)), waiting):
                results[at] = await groups.settle(samples[at], results[at])
                finals[at] = self._final(samples[at], results[at])
        try:
            rewards = [
                await groups.stand_in(sample, result, no_mean, drops) if final.reward is None else final.reward
                for sample, result, final in zip(samples, results, finals, strict=True)
            ]
        except Ungraded:
            await self._log(samples, results, [final.reward for final in finals])
            raise
        await self._log(samples, results, rewards)
        if drops:
            rewards = [float(options.reward_range[0]) if math.isnan(reward) else reward for reward in rewards]
        if ungraded := [result for result in results if result.reward is None]:
            log.warning(
                "%d of %d completions were not graded (on_ungraded=%r); the first is %s",
                *(len(ungraded), len(results), options.on_ungraded, why_ungraded(ungraded[0])),
            )
        scaled = (options.reward_of(sample.check, result) for sample, result in zip(samples, results, strict=True))
        unshaped = [final if reward is None else reward for reward, final in zip(scaled, rewards, strict=True)]
        dropped = [drops and result.reward is None for result in results]
        return Scored(rewards, unshaped, results, time.monotonic() - started, options.extras, dropped)

    def _final(self, sample: PreparedSample, result: Result) -> FinalReward:
        """The reward, scaled and shaped."""
        reward = self.options.reward_of(sample.check, result)
        if reward is not None and self.options.shape:
            shaped = self.options.shape(replace(result, reward=reward), sample)
            if not is_number(shaped):
                raise InvalidInput(f"`shape` must return a finite number, not {shaped!r:.60}")
            reward = float(shaped)
        return FinalReward(result.verdict, reward, result.reward)

    async def _log(
        self, samples: Sequence[PreparedSample], results: Sequence[Result], rewards: Sequence[float | None]
    ) -> None:
        if self.options.log and results:
            await keep(self.options.log, samples, results, rewards)
