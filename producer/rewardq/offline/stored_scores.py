"""The scores that a row already has, as a line of a log or of the output of `rewardq score`."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from rewardq.datasets.columns import Row, listed
from rewardq.errors import InvalidInput
from rewardq.results import Result, Verdict

LARGEST = 1e18


class Scores(Struct):
    rewards: list[float | None]
    """What the trainer got for each graded sample, after scaling and shaping."""
    results: list[Result] = []
    verdicts: list[Verdict] = []


def has_scores(columns: Row) -> bool:
    return "rewards" in columns and not columns.keys().isdisjoint(("results", "verdicts"))


def scores_in(columns: Row) -> Scores:
    if not has_scores(columns):
        raise InvalidInput(
            f"the row has no `rewards` and `results` (it has {listed(columns)}); give the folder of an adapter's"
            " log=, an experience log, or the output of `rewardq score`"
        )
    if isinstance(results := columns.get("results"), list):
        columns = {**columns, "results": list(map(_with_extras_as_object, results))}
    try:
        scores = msgspec.convert(columns, Scores)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(str(error).replace("`$.", "`")) from None
    scores.results = scores.results or [
        Result(verdict=verdict, reward=reward) for verdict, reward in zip(scores.verdicts, scores.rewards, strict=False)
    ]
    if len(scores.results) != len(scores.rewards):
        raise InvalidInput(f"the row has {len(scores.rewards)} rewards for {len(scores.results)} results")
    if not scores.results:
        raise InvalidInput(str(columns.get("error") or "the row has no results"))
    scores.rewards = [
        None if one.reward is None else its for one, its in zip(scores.results, scores.rewards, strict=True)
    ]
    numbers = (*scores.rewards, *(number for one in scores.results for number in (one.reward, one.cpu_seconds)))
    if not all(abs(number or 0) < LARGEST for number in numbers):
        raise InvalidInput("a reward or a time is not a finite number below 1e18")
    return scores


def _with_extras_as_object(result: Any) -> Any:
    """Arrow gives a map as a list of pairs."""
    extras = result.get("extras") if isinstance(result, dict) else None
    is_pairs = isinstance(extras, list) and all(isinstance(pair, tuple) for pair in extras)
    return result | {"extras": dict(extras)} if is_pairs and extras is not None else result
