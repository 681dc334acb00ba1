"""verl's `custom_reward_function` and `reward_manager`: give either the path `pkg://rewardq.trainers.verl`."""

from __future__ import annotations

import asyncio
import logging
import uuid
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

from rewardq.datasets.routes import add_route, route_for
from rewardq.results import Verdict
from rewardq.trainers._labels import check_for
from rewardq.trainers._metrics import Digest
from rewardq.trainers._options import NAMES, Options
from rewardq.trainers._scoring import Sample, Scored, Seat, score, score_async

__all__ = ["RewardManager", "add_route", "compute_score", "compute_score_async"]

_ARGUMENTS = ("data_source", "solution_str", "ground_truth", "extra_info")
_FOR_OTHER_SCORERS = {"reward_router_address", "reward_model_tokenizer", "sandbox_fusion_url", "concurrent_semaphore"}
_PRED_LENGTH = 200
"""verl puts each extra in a numpy array, where every string takes the room of the longest."""
_OPEN_GROUPS = 65_536

_log = logging.getLogger(__name__)
_log.setLevel(logging.INFO)  # verl sets the root logger to WARNING
_digest = Digest(_log.info)  # verl reports a reward's extras only at validation


def compute_score(*args: Any, **kwargs: Any) -> float | dict[str, Any]:
    """Score `(data_source, solution_str, ground_truth, extra_info=None, **options)`.

    Called by keyword, as verl's trainer does, it returns `score` and the extras for verl's logs. Called by position,
    as verl's `main_eval` and its r1 recipe do, it returns the number alone, since they average what they get.
    """
    sample, options = _read(args, kwargs)
    scored = score([sample], options)
    return scored.rewards[0] if args else _report(scored)


async def compute_score_async(*args: Any, **kwargs: Any) -> float | dict[str, Any]:
    """`compute_score` without a thread for each waiting sample, so that verl's thread pool is no limit."""
    sample, options = await asyncio.to_thread(_read, args, kwargs)
    scored = await score_async([sample], options)
    return scored.rewards[0] if args else _report(scored)


class RewardManager:
    """A reward manager that gives an ungraded sample the mean of its group, whichever actors scored the others.

    Its options are `reward.reward_kwargs`.
    """

    def __init__(self, config: Any, tokenizer: Any, compute_score: Any = None, **_: Any) -> None:
        self._tokenizer = tokenizer
        self._options, self._routes = _settings(config.reward.get("reward_kwargs") or {})
        self._group_size = int(((config.get("actor_rollout_ref") or {}).get("rollout") or {}).get("n") or 1)
        self._id = uuid.uuid4().hex[:16]
        self._arrivals: dict[str, int] = {}

    async def run_single(self, data: Any) -> dict[str, Any]:
        item = data[-1:][0]  # of a trajectory's sequences, verl rewards the last
        sample = await asyncio.to_thread(self._sample, item, self._seat(item.non_tensor_batch))
        scored = await score_async([sample], self._options)
        return {"reward_score": scored.rewards[0], "reward_extra_info": _report(scored)}

    @classmethod
    def assemble_rm_scores(cls, data: Any, scores: list[float]) -> Any:
        from verl.experimental.reward_loop.reward_manager.base import RewardManagerBase

        return RewardManagerBase.assemble_rm_scores(data, scores)

    def _sample(self, item: Any, group: Hashable) -> Sample:
        tokens = item.batch["responses"]
        length = item.batch["attention_mask"][-tokens.shape[-1] :].sum()
        response = self._tokenizer.decode(tokens[:length], skip_special_tokens=True)
        row = item.non_tensor_batch
        route = _route(row["data_source"], self._options, self._routes)
        return Sample(check_for(row["reward_model"]["ground_truth"], self._options, default=route), response, group)

    def _seat(self, row: Mapping[str, Any]) -> Seat | None:
        uid = row.get("uid")
        if uid is None or self._group_size == 1:
            return None
        if "session_id" in row:
            return Seat(f"verl/{uid}", int(row["session_id"]), self._group_size)
        # The legacy trainer does not number a group's samples, so only those that reach this actor can be seated.
        index = self._arrivals.pop(uid, 0)
        if index + 1 < self._group_size:
            self._arrivals[uid] = index + 1
        if len(self._arrivals) > _OPEN_GROUPS:
            del self._arrivals[next(iter(self._arrivals))]
        return Seat(f"verl/{uid}/{self._id}", index, self._group_size)


def _read(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Sample, Options]:
    given = dict(zip(_ARGUMENTS, args, strict=False)) | kwargs
    if missing := [name for name in _ARGUMENTS[:3] if name not in given]:
        raise TypeError(f"compute_score() is missing {', '.join(missing)}")
    data_source, response, ground_truth, _ = (given.pop(name, None) for name in _ARGUMENTS)
    options, routes = _settings(given)
    return Sample(check_for(ground_truth, options, default=_route(data_source, options, routes)), response), options


def _settings(kwargs: Mapping[str, Any]) -> tuple[Options, Mapping[str, Any]]:
    """verl mixes keywords of its own with `reward_kwargs`, so one that we do not know cannot be an error."""
    for name in kwargs.keys() - NAMES - _FOR_OTHER_SCORERS - {"routes"}:
        _warn_once(name)
    return Options.parse({name: kwargs[name] for name in NAMES.intersection(kwargs)}), kwargs.get("routes") or {}


@cache
def _warn_once(name: str) -> None:
    _log.warning("%r is not an option of rewardq's, and is ignored", name)


def _route(data_source: Any, options: Options, routes: Mapping[str, Any]) -> Any:
    return route_for(options.route or dict(routes).get(data_source, data_source))


def _report(scored: Scored) -> dict[str, Any]:
    (result,) = scored.results
    _digest.add(result, scored.seconds)
    return {
        "score": scored.rewards[0],
        "acc": float(result.verdict == Verdict.CORRECT),
        "pred": (result.answer or "")[:_PRED_LENGTH],
        "verdict": str(result.verdict),
        **{name.replace("/", "_"): value for name, value in scored.metrics(0).items()},
    }
