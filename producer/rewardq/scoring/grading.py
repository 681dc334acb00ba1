"""Get a result for each sample, trying again where that may help."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from rewardq import blame
from rewardq.errors import Overloaded, Unavailable
from rewardq.results import Result, Verdict, with_cut_off
from rewardq.scoring.connections import SampleClient
from rewardq.scoring.options import Options
from rewardq.scoring.samples import PreparedSample

_FIRST_PAUSE = 0.5
_SHORTEST_TIMEOUT = 2.0
"""Seconds that a call to the client gets even at the deadline: enough for a round trip."""


async def grade(
    client: SampleClient, samples: Sequence[PreparedSample], options: Options, deadline: float
) -> list[Result]:
    """Raises `Unavailable` if Redis is away at the end, so that no policy turns its outage into rewards."""
    results: dict[int, Result] = {}
    waiting, outage = dict(enumerate(samples)), None
    for retry in range(options.retries + 1 if samples else 0):
        timeout = max(deadline - time.monotonic(), min(_SHORTEST_TIMEOUT, options.timeout))
        try:
            scored = await client.score_samples(waiting.values(), timeout, options.timeout)
            results.update(zip(waiting, scored, strict=True))
            outage = None
        except (Unavailable, Overloaded) as error:
            outage = error
        waiting = {at: sample for at, sample in waiting.items() if _is_worth_retrying(sample, results.get(at))}
        pause = _FIRST_PAUSE * 2 ** min(retry, 6)
        if not waiting or retry == options.retries or deadline - time.monotonic() <= pause:
            break
        await asyncio.sleep(pause)
    if outage and (not results or isinstance(outage, Unavailable)):
        raise outage
    if any(result.verdict == Verdict.UNSCORED for result in results.values()):
        client.require_redis()
    return [with_cut_off(results[at], sample.cut_off) for at, sample in enumerate(samples)]


def _is_worth_retrying(sample: PreparedSample, result: Result | None) -> bool:
    """Whether another try could grade the sample. A deterministic check stays bad, and a repeated error stays."""
    if result is None or result.verdict == Verdict.UNSCORED:
        return True
    return result.reward is None and not sample.check.deterministic and not blame.depends_on_group(result)
