"""Estimate pass@k and maj@k from one prompt's samples, as the mean over every choice of k of them."""

from __future__ import annotations

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rewardq.offline.votes import vote_of
from rewardq.results import Result, Verdict

_MOST_EXACT = 1 << 16
"""Up to this product of the samples and k, maj@k is exact. Past it, the count would take too long."""
_SAMPLES_DRAWN = 100_000


class Outcome(NamedTuple):
    """How a group's graded samples fell. Those that are not graded have no part in any estimate."""

    graded: int
    correct: int
    right_votes: tuple[int, ...]
    """How many samples gave each right answer, most first."""
    other_votes: tuple[int, ...]

    @classmethod
    def of(cls, results: Iterable[Result]) -> Outcome:
        graded = [(vote_of(one), one.verdict is Verdict.CORRECT) for one in results if one.reward is not None]
        answers = Counter(graded).most_common()
        right, other = (
            tuple(count for (vote, is_right), count in answers if vote is not None and is_right == wanted)
            for wanted in (True, False)
        )
        return cls(len(graded), sum(is_right for _, is_right in graded), right, other)

    @property
    def voters(self) -> int:
        return sum(self.right_votes) + sum(self.other_votes)


def pass_at(outcome: Outcome, k: int) -> float:
    """The chance that k samples, drawn without replacement, include a correct one."""
    return 1 - _chance_of_only(outcome.graded - outcome.correct, outcome.graded, k)


@lru_cache(maxsize=4096)
def majority_at(outcome: Outcome, k: int) -> float:
    """The chance that the commonest answer of k samples is right, with a tie broken at random.

    If none of the k gave an answer to vote with, as no program does, one of them is taken at random.
    """
    silent, silent_correct = outcome.graded - outcome.voters, outcome.correct - sum(outcome.right_votes)
    unvoted = silent_correct and _chance_of_only(silent, outcome.graded, k) * silent_correct / silent
    if not outcome.right_votes:
        return unvoted
    if k == outcome.graded or outcome.graded * k > _MOST_EXACT:
        return unvoted + _drawn_wins(outcome, k)
    wins = 0.0
    for size, answers in Counter(outcome.right_votes).items():
        rivals = [*outcome.right_votes, *outcome.other_votes]
        rivals.remove(size)
        for votes in range(max(1, k - (outcome.graded - size)), min(size, k) + 1):
            by_ties = _ways_not_to_beat(votes, rivals, silent, k - votes)
            ways, choices = answers * math.comb(size, votes), math.comb(outcome.graded, k)
            wins += sum(ways * count / (choices * (ties + 1)) for ties, count in by_ties.items())
    return min(unvoted + wins, 1.0)


@lru_cache(maxsize=4096)
def _chance_of_only(some: int, total: int, k: int) -> float:
    """The chance that all of k draws from `total` samples are among `some` of them."""
    return math.prod((some - drawn) / (total - drawn) for drawn in range(k)) if some >= k else 0.0


def _ways_not_to_beat(votes: int, rivals: Sequence[int], silent: int, places: int) -> dict[int, int]:
    """The ways to fill `places` so that no rival gets more than `votes`, by how many rivals get just as many."""
    strong = [size for size in rivals if size >= votes] if places >= votes else []
    harmless = silent + sum(rivals) - sum(strong)
    ways = {(0, 0): 1}  # by the places filled and the ties
    for done, size in enumerate(strong, 1):
        least = places - harmless - votes * (len(strong) - done)  # with fewer, the places can no longer be filled
        choices = [math.comb(size, taken) for taken in range(votes + 1)]
        before, ways = ways, defaultdict(int)
        for (filled, ties), count in before.items():
            for taken in range(max(least - filled, 0), min(votes, places - filled) + 1):
                ways[filled + taken, ties + (taken == votes)] += count * choices[taken]
    by_ties: dict[int, int] = defaultdict(int)
    for (filled, ties), count in ways.items():
        by_ties[ties] += count * math.comb(harmless, places - filled)
    return by_ties


def _drawn_wins(outcome: Outcome, k: int) -> float:
    """How often a right answer wins in seeded draws of k samples. If k is all of them, this is exact."""
    sizes = (*outcome.right_votes, *outcome.other_votes)
    samples = [answer for answer, size in enumerate(sizes) for _ in range(size)]
    samples += [-1] * (outcome.graded - len(samples))
    draws = 1 if k == outcome.graded else max(_SAMPLES_DRAWN // k, 16)
    noise, wins = random.Random(repr(outcome)), 0.0
    for _ in range(draws):
        votes = Counter(noise.sample(samples, k))
        del votes[-1]
        most = max(votes.values(), default=0)
        winners = [answer for answer, count in votes.items() if count == most]
        wins += sum(answer < len(outcome.right_votes) for answer in winners) / (len(winners) or 1)
    return wins / draws
