"""The estimators against every choice of k samples, and the intervals against known values and their coverage."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, combinations_with_replacement
from statistics import fmean, stdev

import pytest

from rewardq import Result, Verdict
from rewardq.offline import estimators
from rewardq.offline.estimators import Outcome, majority_at, pass_at
from rewardq.offline.intervals import Mean

# Capitals are right answers and small letters are wrong. + and - are right and wrong with no vote, and ? is ungraded.
SAMPLES = "ABabc+-?"


def result(sample):
    if sample == "?":
        return Result.unscored("")
    right = sample in "AB+"
    answer = {"answer": sample, "value": sample, "found_in": "boxed"} if sample.isalpha() else {}
    return Result(verdict=Verdict.CORRECT if right else Verdict.WRONG, reward=float(right), **answer)


def elected(drawn):
    votes = Counter(filter(str.isalpha, drawn))
    winners = [answer for answer in votes if votes[answer] == max(votes.values())] or drawn
    return Fraction(sum(one in "AB+" for one in winners), len(winners))


def assert_exact(samples):
    graded, outcome = [one for one in samples if one != "?"], Outcome.of(map(result, samples))
    for k in range(1, len(graded) + 1):
        draws = list(combinations(graded, k))
        passed = Fraction(sum(any(one in "AB+" for one in drawn) for drawn in draws), len(draws))
        assert math.isclose(pass_at(outcome, k), passed, abs_tol=1e-12), (samples, k)
        assert math.isclose(majority_at(outcome, k), sum(map(elected, draws)) / len(draws), abs_tol=1e-12), (samples, k)


@pytest.mark.parametrize("size", range(1, 6))
def test_every_small_group_is_estimated_exactly(size):
    for samples in combinations_with_replacement(SAMPLES, size):
        assert_exact(samples)


@pytest.mark.parametrize("samples", ["AAAAaaabbbcc", "AAABBBaaab--", "AAAAAAaaaaaa", "AAabcdefgh-?"])
def test_larger_groups_are_estimated_exactly(samples):
    assert_exact(samples)


def test_draws_agree_with_the_exact_count_where_they_take_its_place(monkeypatch):
    outcome = Outcome(graded=1024, correct=300, right_votes=(300,), other_votes=(280, 250, 40, *[1] * 100))
    drawn = majority_at.__wrapped__(outcome, 100)
    monkeypatch.setattr(estimators, "_MOST_EXACT", math.inf)
    assert 0 < abs(drawn - majority_at.__wrapped__(outcome, 100)) < 0.05


def test_the_largest_group_is_estimated():
    outcome = Outcome(graded=65_536, correct=30_000, right_votes=(30_000,), other_votes=(20_000, *[2] * 7768))
    assert [majority_at(outcome, k) for k in (1, 32_768, 65_536)] == pytest.approx([30_000 / 65_536, 1, 1])
    assert pass_at(outcome, 32_768) == 1


def mean_of(values, groups=1):
    mean = Mean()
    for value in values:
        mean.add(value * groups, groups)
    return mean


@pytest.mark.parametrize(
    ("right", "prompts", "wilson"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (29, 29, (0.8830, 1))]
)
def test_with_one_sample_a_prompt_the_interval_is_wilsons(right, prompts, wilson):
    assert mean_of([1] * right + [0] * (prompts - right)).interval_of_share() == pytest.approx(wilson, abs=5e-5)


def test_with_many_prompts_both_intervals_are_two_standard_errors():
    noise = random.Random(0)
    values = [noise.random() for _ in range(5000)]
    reach = 1.96 * stdev(values) / math.sqrt(len(values))
    expected = pytest.approx((fmean(values) - reach, fmean(values) + reach), abs=3e-4)
    assert mean_of(values).interval_of_share() == expected
    assert mean_of(values).interval_of_difference() == expected


def test_more_groups_of_the_same_prompts_do_not_narrow_the_interval():
    values = [0, 0.25, 1, 1, 0.5]
    assert mean_of(values, groups=50).interval_of_share() == pytest.approx(mean_of(values).interval_of_share())


@pytest.mark.parametrize("prompts", [10, 30, 200])
@pytest.mark.parametrize(("shape", "samples"), [((0.2, 1.8), 8), ((0.3, 0.3), 16), ((5, 5), 4), ((2, 0.3), 1)])
def test_the_intervals_hold_the_truth_about_95_times_in_100(prompts, shape, samples):
    noise, truth, runs = random.Random(1), shape[0] / sum(shape), 300

    def share(chance):
        return sum(noise.random() < chance for _ in range(samples)) / samples

    held = Counter()
    for _ in range(runs):
        chances = [noise.betavariate(*shape) for _ in range(prompts)]
        low, high = mean_of(map(share, chances)).interval_of_share()
        held["share"] += low <= truth <= high
        low, high = mean_of(share(0.8 * chance) - share(chance) for chance in chances).interval_of_difference()
        held["difference"] += low <= -0.2 * truth <= high
    assert min(held.values()) >= 0.92 * runs
