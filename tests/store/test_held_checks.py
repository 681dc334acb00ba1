"""A large check that every worker holds is not sent again, and no reward depends on that being so."""

import shutil

import pytest

from rewardq import Stdio
from tests.processes import wait_for

pytestmark = pytest.mark.slow

SIZE = 2_000_000
PROGRAMS = ["print(input().strip())", "print('no')"]


def large(name="a"):
    return Stdio(inputs=[name.ljust(SIZE)], outputs=[name])


@pytest.fixture
def worker_with(start_worker, tmp_path):
    """Its children are replaced after each task, so only its disk can hold a check."""

    def start(folder="one", **variables):
        (tmp_path / folder).mkdir(exist_ok=True)
        flags = ("-c", "1", "--max-tasks-per-child", "1", "-n", folder)
        return start_worker(*flags, REWARDQ_KEEP_MB=0, REWARDQ_SANDBOX_SCRATCH=tmp_path / folder, **variables)

    return start


@pytest.fixture
def copies_sent(redis_server, own_client):
    def step(check, score=None):
        wait_for(lambda: not redis_server.redis.keys("rewardq:check:*"), "Redis to drop the tests")
        before = redis_server.redis.info("stats")["total_net_input_bytes"]
        assert (score or own_client.score)(check, PROGRAMS).rewards == [1, 0]
        return (redis_server.redis.info("stats")["total_net_input_bytes"] - before) // SIZE

    return step


def test_a_later_step_does_not_send_the_tests_unless_its_client_may_leave(worker_with, copies_sent, own_client):
    worker_with()
    assert [copies_sent(large()), copies_sent(large())] == [1, 0]
    assert copies_sent(large(), lambda *group: own_client.gather([own_client.submit(*group)])[0]) == 1


@pytest.mark.parametrize("damage", [lambda path: shutil.rmtree(path.parent), lambda path: path.write_bytes(b"torn")])
def test_tests_that_a_worker_has_lost_are_asked_for_again(worker_with, copies_sent, tmp_path, damage):
    worker_with()
    copies_sent(large())
    (held,) = tmp_path.glob("one/*/checks/*")
    damage(held)
    assert [copies_sent(large()), copies_sent(large())] == [1, 0]


def test_tests_are_sent_when_another_worker_lacks_them(worker_with, copies_sent):
    worker_with()
    copies_sent(large())
    worker_with("two", REWARDQ_CHECK_CACHE_MB=0)
    assert [copies_sent(large()), copies_sent(large())] == [1, 1]


def test_the_disk_holds_the_latest_tests_within_its_budget(worker_with, copies_sent, tmp_path, redis_server):
    worker_with(REWARDQ_CHECK_CACHE_MB=4)
    assert [copies_sent(large(name)) for name in "abac"] == [1, 1, 0, 1]
    assert len(list(tmp_path.glob("one/*/checks/*"))) == len(redis_server.redis.keys("rewardq:holders:*")) == 2
    assert [copies_sent(large(name)) for name in "ab"] == [0, 1]


def test_a_program_cannot_read_the_tests_on_the_disk(worker_with, copies_sent, own_client, tmp_path):
    worker_with()
    copies_sent(large())
    (held,) = tmp_path.glob("one/*/checks/*")
    (result,) = own_client.score(large(), [f"open({str(held)!r}, 'rb').read()\nprint('a')"]).results
    assert result.verdict == "runtime_error"
