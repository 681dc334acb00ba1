import json
import pickle
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rewardq
from rewardq.trainers import loop
from tests.trainers.samples import group_of


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("like", "epsilon", "ddof"),
    [("trl", 1e-4, 1), ("trl_async", 1e-8, 0), ("verl", 1e-6, 1), ("openrlhf", 1e-9, 1), ("slime", 1e-6, 1)],
)
def test_advantages_follow_each_convention_and_leave_out_the_ungraded(like, epsilon, ddof):
    rewards = np.array([0, 0, 1e-4])  # so close that epsilon shows
    expected = (rewards - rewards.mean()) / (rewards.std(ddof=ddof) + epsilon)
    assert loop.advantages([group_of([None, *rewards])], like=like) == [pytest.approx([0, *expected], rel=1e-9)]


def test_advantages_can_be_scaled_by_the_batch_or_not_at_all():
    groups = [group_of([1, 0]), group_of([1, 1, None])]
    assert loop.advantages(groups, scale="none") == [[0.5, -0.5], [0, 0, 0]]
    assert loop.advantages(iter(groups), scale="batch") == [pytest.approx([1, -1], rel=1e-5), [0, 0, 0]]


@pytest.mark.parametrize("wrong", [{"like": "ppo"}, {"scale": False}])
def test_an_unknown_convention_is_refused(wrong):
    with pytest.raises(rewardq.InvalidInput, match=next(iter(wrong))):
        loop.advantages([], **wrong)


def test_flat_groups_are_dropped():
    groups = [group_of(rewards) for rewards in ([1, 1], [1, None], [None, None], [1, None, 0])]
    assert loop.drop_flat(groups) == groups[3:]


def test_metrics():
    metrics = loop.metrics([group_of([1, 0]), group_of([1, None], complete=False)], seconds=2, prefix="")
    expected = {"reward/mean": 2 / 3, "flat_groups": 0.5, "incomplete_groups": 0.5, "verdict/unscored": 0.25}
    assert metrics.items() >= (expected | {"completions": 4, "latency_seconds": 2, "verdict/time_limit": 0}).items()


def test_no_reward_is_reported_when_nothing_was_graded():
    assert "rewardq/reward/mean" not in loop.metrics([]) | loop.metrics([group_of([None])])


def test_the_log_keeps_any_text_and_only_whole_groups(tmp_path):
    log = pickle.loads(pickle.dumps(loop.ExperienceLog(tmp_path / "new/log.jsonl")))
    texts = ["a\nb\u2028\0", "\ud800"]
    assert log.write(group_of([1, None]), texts, step=np.int64(3), tokens=np.arange(2))
    assert not log.write(group_of([1, None], complete=False), texts)
    (line,) = lines(log.path)
    assert (line["completions"], line["rewards"], line["step"], line["tokens"]) == (texts, [1, None], 3, [0, 1])


@pytest.mark.parametrize(
    ("completions", "fields"),
    [("a", {}), ("ab", {"rewards": []}), ("ab", {"x": object()}), ("ab", {"x": float("nan")})],
)
def test_a_refused_group_leaves_nothing(tmp_path, completions, fields):
    log = loop.ExperienceLog(tmp_path / "log.jsonl")
    with pytest.raises(rewardq.InvalidInput):
        log.write(group_of([1, 0]), list(completions), **fields)
    assert log.path.read_bytes() == b""


def test_a_line_torn_at_any_byte_is_removed(tmp_path):
    path = tmp_path / "log.jsonl"
    loop.ExperienceLog(path).write(group_of([1, 0]), ["a", "b"])
    line = path.read_bytes()
    for length in range(len(line) + 1):
        path.write_bytes(line + line[:length])
        loop.ExperienceLog(path)
        assert path.read_bytes() == line * (1 if length < len(line) - 1 else 2)


def test_someone_elses_last_line_is_kept(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text('{"note": "mine"}')
    loop.ExperienceLog(path).write(group_of([1]), ["a"])
    assert [next(iter(line)) for line in lines(path)] == ["note", "experience_format"]


def test_a_write_that_runs_out_of_room_is_taken_back(tmp_path):
    program = f"""
import resource, sys
from rewardq import Group, Result
from rewardq.trainers.loop import ExperienceLog
resource.setrlimit({resource.RLIMIT_FSIZE}, (1000, 1000))
for text in ("short", "long" * 1000):
    ExperienceLog(sys.argv[1]).write(Group(id="g", results=[Result.unscored("")]), [text])
"""
    path = tmp_path / "log.jsonl"
    finished = subprocess.run([sys.executable, "-B", "-c", program, path], capture_output=True, text=True, check=False)
    assert "File too large" in finished.stderr
    assert [line["completions"] for line in lines(path)] == [["short"]]


def test_writers_can_share_a_file(tmp_path):
    path = tmp_path / "log.jsonl"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: loop.ExperienceLog(path).write(group_of([1]), ["x" * 100_000], step=n), range(64)))
    assert sorted(line["step"] for line in lines(path)) == list(range(64))
