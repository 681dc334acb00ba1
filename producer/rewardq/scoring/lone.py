"""Stand in for the group of a sample that is scored alone, by what its scorer has given other samples.

A trainer that drops an ungraded sample would let a wrong completion escape its penalty by making the scorer raise. So
that counts as wrong. If the row is at fault after all, every completion of it does, and its group is flat.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from rewardq import blame
from rewardq.checks import Check
from rewardq.results import Flag, Result
from rewardq.scoring.options import Options
from rewardq.scoring.samples import PreparedSample

_lowest: dict[Hashable, float] = {}
"""The least reward that each scorer has given in this process, or 0 if that is less."""


def settled(options: Options, samples: Sequence[PreparedSample], results: Sequence[Result]) -> list[Result]:
    """The results, with the blame for a scorer's failure placed where a sample has no group to do that."""
    pairs = list(zip(samples, results, strict=True))
    for sample, result in pairs:
        if result.reward is not None and not blame.made_scorer_fail(result):
            key = _scorer_of(options, sample.check)
            _lowest[key] = min(_lowest.get(key, 0.0), result.reward)
    return [_settled(options, sample.check, result) if sample.group is None else result for sample, result in pairs]


def _settled(options: Options, check: Check, result: Result) -> Result:
    """It stays ungraded if nothing shows that the scorer can grade at all."""
    lowest = _lowest.get(_scorer_of(options, check))
    if lowest is None and Flag.NOTHING_GRADED in result.flags:
        return result
    return blame.beside_graded(result, lowest or 0.0)


def _scorer_of(options: Options, check: Check) -> Hashable:
    parts = check.named_parts.values() or [check]
    return options.url, options.namespace, frozenset(part.workload for part in parts)
