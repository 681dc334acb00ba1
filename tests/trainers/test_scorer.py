"""`Scorer`, as an adapter of one's own uses it, and what a sample's group says of an error that it provokes."""

import asyncio
import uuid

import pytest

from rewardq.trainers import Scorer, SplitGroup, Ungraded, trl
from tests.trainers.samples import NUMBER, UNGRADED

pytestmark = pytest.mark.slow

RAISES = "1 / 0"


def apart(scorer, texts, label=NUMBER):
    """Score each sample of a group in a call of its own, as verl's actors do."""
    problem, group = scorer.problem(label=label), uuid.uuid4().hex

    async def calls():
        samples = [problem.sample(text, group=SplitGroup(group, str(at), len(texts))) for at, text in enumerate(texts)]
        return await asyncio.gather(*(scorer.score_async([sample]) for sample in samples))

    return [(scored.rewards[0], scored.results[0].verdict) for scored in asyncio.run(calls())]


def test_one_call_scores_several_groups_and_kinds(url):
    scorer = Scorer(
        url=url, retries=0, reward_range=(-1, 1), shape=lambda result, sample: result.reward + sample.tokens
    )
    sums, own = scorer.problem({"data_source": "gsm8k", "answer": "4"}), scorer.problem(label=NUMBER)
    samples = [sums.sample(text, group="a", tokens=10) for text in "45"]
    scored = scorer.score(samples + [own.sample(text, group="b", tokens=20) for text in ("1", "0", UNGRADED)])
    assert (scored.rewards, scored.unshaped) == ([11, 9, 21, 19, 20], [1, -1, 1, -1, 20])
    assert scored.metrics(prefix="r/")["r/verdict/correct"] == 0.4
    assert scorer.score([]).rewards == []


def test_an_error_that_a_completion_provokes_does_not_earn_its_groups_mean(url):
    rewards = trl.reward(url=url, reward_range=(-1, 1))(completions=["1", RAISES, "1"], check=[NUMBER] * 3)
    assert rewards == [1, -1, 1]


def test_nor_does_it_when_each_sample_has_a_check_of_its_own(url):
    scorer = Scorer(url=url)
    problems = [scorer.problem(label={**NUMBER, "params": {"turns": turns}}) for turns in (1, 2)]
    samples = [problem.sample(text, group=0) for problem, text in zip(problems, ("1", RAISES), strict=True)]
    assert scorer.score(samples).rewards == [1, 0]


@pytest.mark.parametrize("policy", ["neutral", "raise", 0.5])
def test_nor_does_it_in_a_split_group_under_any_policy(url, policy):
    outcomes = apart(Scorer(url=url, on_ungraded=policy, reward_range=(-1, 1)), [RAISES, "1"])
    assert outcomes == [(-1, "runtime_error"), (1, "correct")]


@pytest.mark.parametrize("failing", [RAISES, "all(True for _ in iter(int, 1))"])
@pytest.mark.parametrize("wrong", [-1, 0])
def test_making_a_function_fail_earns_no_more_than_it_gives_a_wrong_answer(url, failing, wrong):
    label, texts = {**NUMBER, "time_limit": 0.2}, ["1", str(wrong), failing]
    assert trl.reward(url=url)(completions=texts, check=[label] * 3) == [1, wrong, wrong]
    assert [reward for reward, _ in apart(Scorer(url=url), texts, label)] == [1, wrong, wrong]


def test_an_error_on_a_whole_split_group_is_not_blamed_on_its_completions(url):
    assert apart(Scorer(url=url, on_ungraded=0.5), [RAISES, "2 / 0"]) == [(0.5, "bad_check")] * 2
    with pytest.raises(Ungraded):
        apart(Scorer(url=url, on_ungraded="raise"), [RAISES, "2 / 0"])


def alone(scorer, text, label=NUMBER):
    scored = scorer.score([scorer.problem(label=label).sample(text)], can_drop=True)
    return scored.rewards[0], scored.dropped[0]


def test_a_trainer_that_can_drop_a_sample_needs_no_group(url):
    options = {"url": url, "retries": 0, "reward_range": (-1, 1)}
    assert [alone(Scorer(**options), text) for text in ("1", "0", UNGRADED)] == [(1, False), (-1, False), (-1, True)]
    assert alone(Scorer(**options, on_ungraded=0.25), UNGRADED) == (0.25, False)
    with pytest.raises(Ungraded):
        alone(Scorer(**options, on_ungraded="raise"), UNGRADED)


def test_a_dropped_sample_gets_its_groups_mean_so_that_the_baseline_stays(url):
    scorer = Scorer(url=url, retries=0)
    problem = scorer.problem(label=NUMBER)
    samples = [problem.sample(text, group=0) for text in ("1", "0", UNGRADED)] + [problem.sample(UNGRADED, group=1)]
    scored = scorer.score(samples, can_drop=True)
    assert (scored.rewards, scored.dropped) == ([1, 0, 0.5, 0], [False, False, True, True])


def test_a_lone_completion_is_not_dropped_for_making_its_scorer_raise(url):
    scorer = Scorer(url=url, retries=0, namespace=uuid.uuid4().hex)
    assert [alone(scorer, text) for text in ("1", RAISES)] == [(1, False), (0, False)]
    assert [alone(scorer, text) for text in ("-2", "1", RAISES)] == [(-2, False), (1, False), (-2, False)]


def test_a_lone_completion_is_dropped_if_its_scorer_has_never_graded_any(redis_server, start_worker, tmp_path):
    (tmp_path / "mine.py").write_text("def broken(completion): return 1 / 0")
    start_worker("-c", "1", REWARDQ_CUSTOM=f"broken={tmp_path}/mine.py:broken")
    assert alone(Scorer(url=redis_server.url), "1", {"kind": "custom", "name": "broken"}) == (0, True)
