"""slime's custom reward model: `--custom-rm-path rewardq.trainers.slime.reward`."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rewardq.completions import text_of
from rewardq.reasoning import without_end_tokens
from rewardq.trainers._metrics import log
from rewardq.trainers._options import Options
from rewardq.trainers._samples import NamedSample, read_problem
from rewardq.trainers._scoring import Scored, score_async

__all__ = ["log_metrics", "reward"]


async def reward(args: Any, sample: Any, **_: Any) -> Any:
    """The reward for a sample, or a list of rewards for a list of samples.

    A reward is a number, or with `--reward-key` a dict that also has the `verdict` and its `detail`. The options are
    the `rewardq` section of the file that `--custom-config-path` names.
    """
    options = Options.parse(getattr(args, "rewardq", None) or {})
    several = isinstance(sample, list | tuple)
    theirs = sample if several else [sample]
    # Without --group-rm, a list holds the pieces of one generation.
    whole = several and getattr(args, "group_rm", True)
    samples = await asyncio.to_thread(lambda: [_sample(one, whole, options) for one in theirs])
    scored = await score_async(samples, options)
    for at, one in enumerate(theirs):
        if isinstance(getattr(one, "metadata", None), dict):
            one.metadata = {**one.metadata, "rewardq": scored.metrics(at), "rewardq_detail": scored.results[at].detail}
    keys = [key for name in ("reward_key", "eval_reward_key") if (key := getattr(args, name, None))]
    rewards = [_reply(scored, at, keys) for at in range(len(theirs))]
    return rewards if several else rewards[0]


def log_metrics(rollout_id: int, args: Any, samples: Sequence[Any], metrics: dict[str, Any] | None, *_: Any) -> bool:
    """For `--custom-rollout-log-function-path`: add verdict rates and latency to the metrics that slime logs."""
    rows = [row for sample in samples if (row := (sample.metadata or {}).get("rewardq"))]
    names = dict.fromkeys(name for row in rows for name in row)
    means = {f"rollout/rewardq/{name}": fmean(row[name] for row in rows if name in row) for name in names}
    if metrics is None:  # a rollout function of the user's own may report none
        log.info("rollout %s: %s", rollout_id, means)
    else:
        metrics.update(means)
    return False  # slime goes on to log as usual


def _sample(theirs: Any, whole: bool, options: Options) -> NamedSample:
    row = getattr(theirs, "metadata", None) or None
    label = None if row and row.get("check") is not None else theirs.label
    problem = read_problem(options, row=row, label=label, prompt=getattr(theirs, "prompt", None))
    number = getattr(theirs, "group_index", None)
    group = ("group", number) if whole else None
    text = without_end_tokens(text_of(theirs.response, problem.check))
    return problem.sample(text, tokens=getattr(theirs, "response_length", None), group=group, group_number=number)


def _reply(scored: Scored, at: int, keys: Sequence[str]) -> float | dict[str, Any]:
    if not keys:
        return scored.rewards[at]
    result = scored.results[at]
    return {"verdict": str(result.verdict), "detail": result.detail, **dict.fromkeys(keys, scored.rewards[at])}
