import statistics

import pytest

from rewardq import Group, Result, Verdict


def group(*rewards):
    verdict = {True: Verdict.UNSCORED, False: Verdict.PARTIAL}
    return Group(id="g", results=[Result(verdict=verdict[reward is None], reward=reward) for reward in rewards])


def test_advantages_leave_the_unscored_out():
    scale = statistics.stdev([1, 0, 0]) + 1e-6
    assert group(1, None, 0, 0).advantages() == pytest.approx(
        [2 / 3 / scale, 0, -1 / 3 / scale, -1 / 3 / scale], rel=1e-9
    )
    assert group(1, 0).advantages(ddof=0, epsilon=0) == pytest.approx([1, -1])
    assert group(1, 0).advantages(scale=False) == [0.5, -0.5]


@pytest.mark.parametrize("rewards", [(1, 1), (0.1, 0.1, 0.1), (1, None), (None, None), (0,)])
def test_a_flat_group_has_no_advantages(rewards):
    assert group(*rewards).flat
    assert group(*rewards).advantages() == [0.0] * len(rewards)


def test_a_group_with_two_rewards_is_not_flat():
    assert not group(1, None, 0).flat


def test_a_verdict_is_its_text():
    assert Verdict.TIME_LIMIT == "time_limit" == f"{Verdict.TIME_LIMIT}" == str(Verdict.TIME_LIMIT)
