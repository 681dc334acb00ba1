"""A confined process that serves many calls, each under its own limits."""

import os

import psutil
import pytest

from rewardq.limits import MIB
from tests.sandbox.programs import wait_for, working_in
from workers.sandbox import Limit, Limits, Profile, Service, close_runners, service

pytestmark = pytest.mark.usefixtures("mode")

_SERVED = "tests.sandbox.served"


@pytest.fixture
def call():
    served = Service(Profile(ship=(_SERVED,)), _SERVED, "run")
    yield lambda *arguments, **limits: served.call(arguments, Limits(**{"cpu_seconds": 5, **limits}))
    served.close()


def test_calls_share_a_process_and_carry_large_values(call):
    assert call("os.getpid()").value == call("os.getpid()").value != os.getpid()
    text = "é\ud800" * MIB
    assert call("[argument]", text).value == [text]
    assert call("None")[::2] == (None, None)


def test_the_process_is_confined(call, tmp_path):
    for source in (f"open({__file__!r})", f"open({str(tmp_path / 'new')!r}, 'w')", "os.fork()"):
        reply = call(source)
        assert reply.failure.status == 1
        assert reply.stderr.splitlines()[-1].startswith(("PermissionError", "FileNotFoundError", "OSError"))


def test_each_call_has_its_own_cpu_time(call):
    replies = [call("spin(0.1) or os.getpid()", cpu_seconds=0.25) for _ in range(4)]
    assert len({reply.value for reply in replies}) == 1
    assert all(0.1 <= reply.cpu_seconds < 0.25 for reply in replies)


@pytest.mark.parametrize(
    ("source", "limits", "exceeded"),
    [
        ("9**9**9**9", {"cpu_seconds": 0.2}, Limit.CPU),
        ("spin(0.005)", {"cpu_seconds": 0.002}, Limit.CPU),
        ("time.sleep(60)", {"wall_seconds": 0.1}, Limit.WALL),
        ("len(b'x' * (200 << 20))", {"memory_bytes": 100 * MIB}, Limit.MEMORY),
        ("'x' * (2 << 20)", {"output_bytes": MIB}, Limit.OUTPUT),
    ],
)
def test_a_call_past_a_limit_fails_alone(call, source, limits, exceeded):
    assert call("1").value == 1
    reply = call(source, **limits)
    assert (reply.value, reply.failure.exceeded) == (None, exceeded)
    assert call("2").value == 2


def test_memory_that_earlier_calls_kept_is_not_charged_to_a_later_one(call):
    for _ in range(4):
        assert call("kept.append(b'x' * (60 << 20))", memory_bytes=100 * MIB).failure is None


def test_a_process_is_replaced_before_the_kernel_ends_it(call, monkeypatch):
    monkeypatch.setattr(service, "_LIFETIME_SECONDS", 0.05)
    assert call("spin(0.1) or os.getpid()").value != call("os.getpid()").value


def test_a_runner_that_ended_between_calls_costs_nothing(call, scratch_root):
    pid = call("os.getpid()").value
    runner = psutil.Process(pid).parent()
    runner.terminate()
    wait_for(lambda: not working_in(scratch_root), "the runner to end")
    assert call("1").value == 1
    close_runners()
    assert call("2").value == 2


def test_a_fork_of_the_worker_gets_a_process_of_its_own(call):
    pid = call("os.getpid()").value
    if not (child := os.fork()):
        try:
            is_own = call("os.getpid()").value not in (pid, None)
            close_runners()
            os._exit(0 if is_own else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert call("os.getpid()").value == pid
