"""What a sample's group says of it: above all, the reward of one that could not be graded."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from statistics import fmean

from rewardq import blame
from rewardq.checks import Check
from rewardq.errors import Overloaded, RewardqError, Unavailable
from rewardq.results import Result, Verdict
from rewardq.scoring.connections import SampleClient
from rewardq.scoring.metrics import log
from rewardq.scoring.options import Options
from rewardq.scoring.samples import PreparedSample
from rewardq.store.split_groups import FinalReward, SplitGroup

_POLL_SECONDS = 0.5


class Ungraded(RewardqError):
    """A completion could not be graded, and the adapter's `on_ungraded` policy has no reward to give it."""


class Groups:
    """The groups of one call's samples. `finals` has each sample's reward, and the caller keeps it up to date."""

    def __init__(
        self,
        samples: Sequence[PreparedSample],
        finals: Sequence[FinalReward],
        client: SampleClient,
        options: Options,
        deadline: float,
    ) -> None:
        self._samples, self._finals = samples, finals
        self._client, self._options, self._deadline = client, options, deadline

    async def share(self) -> None:
        """Store the rewards of split groups, in case another process has an ungraded sample of one."""
        is_neutral = self._options.on_ungraded == "neutral"
        shared = {
            sample.group: final
            for sample, final in zip(self._samples, self._finals, strict=True)
            # Under any policy, a sample on which the user's function fails is settled by the rest of its group.
            if isinstance(sample.group, SplitGroup) and (is_neutral or not sample.check.deterministic)
        }
        if shared:
            try:
                await asyncio.to_thread(lambda: self._client.split_groups.share(shared))
            except (Unavailable, Overloaded) as error:  # our own rewards are good all the same
                log.warning("rewards could not be shared with the rest of their group: %s", error)

    async def settle(self, sample: PreparedSample, result: Result) -> Result:
        """The result on which a scorer failed, once its group has shown who is at fault and what a wrong one earns."""
        members = self._in_this_call(sample.group)
        if isinstance(sample.group, SplitGroup):
            members = await self._wait_for(sample.group)
        graded = [member.unscaled or 0.0 for member in members or () if member.reward is not None]
        return blame.beside_graded(result, min(graded)) if graded else result

    async def stand_in(self, sample: PreparedSample, result: Result, no_mean: float | None, is_dropped: bool) -> float:
        """The reward for an ungraded sample. The mean of its group's graded samples gives it an advantage of 0."""
        policy = self._options.on_ungraded
        if not isinstance(policy, str):
            return float(policy)
        if policy == "raise":
            raise _ungraded(result, 'on_ungraded is "raise"')
        group = self._in_this_call(sample.group)
        if _fails_every_completion(sample.check, result):
            if no_mean is not None:
                return no_mean
        elif isinstance(sample.group, SplitGroup):
            group = await self._wait_for(sample.group)
        if group is None and not is_dropped:
            raise _ungraded(result, "without the rest of its group no reward is neutral")
        if graded := [member.reward for member in group or () if member.reward is not None]:
            # The mean of equal floats can be off by a bit, which dividing by the deviation would magnify.
            return graded[0] if len(set(graded)) == 1 else fmean(graded)
        if no_mean is not None:
            return no_mean
        if group and all(member.verdict == Verdict.BAD_CHECK for member in group):
            return float(self._options.reward_range[0])  # the group is flat whatever the number
        raise _ungraded(result, "nothing else in its group was graded")

    def _in_this_call(self, group: Hashable) -> list[FinalReward] | None:
        return None if group is None else [self._finals[at] for at in self._places[group]]

    @cached_property
    def _places(self) -> dict[Hashable, list[int]]:
        places = defaultdict(list)
        for at, sample in enumerate(self._samples):
            places[sample.group].append(at)
        return places

    async def _wait_for(self, group: SplitGroup) -> list[FinalReward] | None:
        """The rewards of the whole group, or None if some are still missing at the deadline."""
        while True:
            members = await asyncio.to_thread(lambda: self._client.split_groups.read(group.id))
            if len(members) >= group.size:
                return members
            if time.monotonic() >= self._deadline:
                return None
            await asyncio.sleep(_POLL_SECONDS)


def waits_for_group(sample: PreparedSample, result: Result) -> bool:
    """Only a user's function gives less than 0, so only its time-outs need the group."""
    return blame.depends_on_group(result) or (blame.made_scorer_fail(result) and not sample.check.deterministic)


def _fails_every_completion(check: Check, result: Result) -> bool:
    """Whether the rest of the group must have this result too: a gold that is unusable is so for any completion."""
    return result.verdict == Verdict.BAD_CHECK and check.deterministic and not check.needs_solution


def why_ungraded(result: Result) -> str:
    return f"{result.verdict}: {result.detail!r:.300}"


def _ungraded(result: Result, reason: str) -> Ungraded:
    remedy = "`rewardq audit` finds such rows" if result.verdict == Verdict.BAD_CHECK else "See `rewardq status`"
    return Ungraded(
        f"a completion was not graded ({why_ungraded(result)}), and {reason}. {remedy};"
        " or set on_ungraded to the reward that it should get"
    )
