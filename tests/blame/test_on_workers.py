"""Whose fault a failure is, on real workers."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

import rewardq
from rewardq import Asserts, Custom, Stdio
from rewardq.trainers import Ungraded, verl
from tests.operator_fixtures import run  # noqa: F401
from tests.processes import CUSTOM, RedisServer, Worker, clean_environment, free_port

pytestmark = pytest.mark.slow

_NAMES = ("strict", "strict_async", "needs_variable", "served", "runs", "in_thread")
FUNCTIONS = ",".join([CUSTOM, *(f"{name}={Path(__file__).with_name('functions.py')}:{name}" for name in _NAMES)])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Of two workers with one slot each. Only `rich` has the package click, and the variable that a function needs."""
    folder = tmp_path_factory.mktemp("blame")
    more = {"REWARDQ_SANDBOX_PACKAGES": "click", "THE_REWARD": 1}
    with (
        RedisServer(folder / "redis") as server,
        Worker(folder / "poor", server.url, "-c", 1, "-n", "poor", REWARDQ_CUSTOM=FUNCTIONS) as poor,
        Worker(folder / "rich", server.url, "-c", 1, "-n", "rich", REWARDQ_CUSTOM=FUNCTIONS, **more) as rich,
        rewardq.connect(server.url) as connected,
    ):
        poor.wait_until_ready(), rich.wait_until_ready()
        yield connected


@pytest.mark.parametrize("name", ["strict", "strict_async"])
def test_an_answer_that_makes_a_function_raise_gets_zero_and_a_row_that_does_gets_none(client, name):
    for _ in range(2):  # the first time, the function has graded nothing yet
        results = client.score(Custom(name=name), ["one", "1", "2"]).results
        assert [(each.verdict, each.reward) for each in results] == [("runtime_error", 0), ("correct", 1), ("wrong", 0)]
        assert "ValueError" in results[0].detail
    results = client.score(Custom(name=name, params={"gold": "n/a"}), ["one", "1"]).results
    assert [(each.verdict, each.reward) for each in results] == [("bad_check", None)] * 2


def test_a_function_that_raises_on_one_worker_only_is_run_on_the_other(client):
    assert client.score(Custom(name="needs_variable"), [""] * 12).rewards == [1] * 12


def test_a_service_that_hangs_or_is_gone_gives_no_zero(client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (silent.getsockname()[1], free_port()):
            check = Custom(name="served", params={"url": f"http://127.0.0.1:{port}/"}, time_limit=0.3)
            (result,) = client.score(check, ["a"]).results
            assert (result.verdict, result.reward) == ("unscored", None)


def test_a_function_that_swallows_the_interruption_gives_no_zero_either(client):
    swallows = "exec('try: time.sleep(600)\\nexcept BaseException: pass') or 0"
    assert client.score(Custom(name="evaluate", time_limit=0.1), [swallows]).rewards == [None]


def test_computing_in_a_process_that_the_function_started_is_the_completion_s_doing(client):
    (result,) = client.score(Custom(name="runs", time_limit=0.05), ["while True: pass"]).results
    assert (result.verdict, result.reward) == ("time_limit", 0)


def test_so_is_computing_in_processes_that_have_ended(client):
    program = "import time\nwhile time.process_time() < 0.03: pass"
    loops = f"all(__import__('subprocess').run([{sys.executable!r}, '-Sc', {program!r}]) for _ in iter(int, 1))"
    assert client.score(Custom(name="evaluate", time_limit=0.3), [loops]).results[0].verdict == "time_limit"


def test_a_function_that_hangs_after_its_process_has_computed_gives_no_zero(client):
    program = "import time\nwhile time.process_time() < 0.15: pass"
    hangs = f"__import__('subprocess').run([{sys.executable!r}, '-c', {program!r}]) and time.sleep(600)"
    (result,) = client.score(Custom(name="evaluate", time_limit=0.5), [hangs]).results
    assert (result.verdict, "still waiting" in result.detail) == ("unscored", True)


def test_a_thread_that_an_earlier_call_left_running_is_not_charged(start_worker, own_client):
    start_worker("-c", 1, REWARDQ_CUSTOM=FUNCTIONS)
    spins = ["while True: pass"]
    assert own_client.score(Custom(name="in_thread", params={"wait": True}, time_limit=0.05), spins).rewards == [0]
    assert own_client.score(Custom(name="evaluate", time_limit=0.05), ["time.sleep(600)"]).rewards == [None]


_KIND = """
import time
from rewardq import Check, Result, Verdict
from rewardq.checks.base import Execution

class Quick(Check, frozen=True, tag="quick"):
    execution = Execution.BATCHED
    judge_module = "quick"

def judge(check, completion):
    return Result(verdict=Verdict.CORRECT, reward=eval(completion))
"""
_SCORES = """
import sys, rewardq, quick
with rewardq.connect(sys.argv[1]) as client:
    print(*(each.verdict for each in client.score(quick.Quick(time_limit=0.1), sys.argv[2:]).results))
"""


def test_a_batched_judge_that_computes_without_end_or_raises_gives_that_completion_zero(
    start_worker, redis_server, tmp_path
):
    (tmp_path / "quick.py").write_text(_KIND)
    (info := tmp_path / "quick-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: quick\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rewardq.kinds]\nquick = quick:Quick\n")
    start_worker("-c", 2, PYTHONPATH=tmp_path)
    completions = ["1.0", "any(False for _ in iter(int, 1))", "1 / 0", "open('/no/such/file')", "2 / 2"]
    command = [sys.executable, "-c", _SCORES, redis_server.url, *completions]
    verdicts = subprocess.check_output(command, env=clean_environment(PYTHONPATH=tmp_path), text=True)
    assert verdicts.split() == ["correct", "time_limit", "runtime_error", "unscored", "correct"]


def test_a_program_goes_to_the_worker_that_has_its_package(client):
    check = Stdio(inputs=[""], outputs=["1"])
    starts = ["import click", "from click import echo", "try: import click, on_no_worker\nexcept ImportError: click"]
    programs = [f"{start}\nprint(1)  # {number}" for start in starts for number in range(4)]
    assert client.score(check, [*programs, "import on_no_worker\nprint(1)"]).rewards == [1] * 12 + [0]
    in_tests = Asserts(tests=["import click\nassert f() == 1"])
    assert client.score(in_tests, [f"def f(): return {number}" for number in range(8)]).rewards == [0, 1, *[0] * 6]


def test_doctor_and_status_show_the_difference(client, run):  # noqa: F811
    for command in ("doctor", "status"):
        assert "poor: no click." in " ".join(run(client.url, command).out.split())


def test_a_worker_refuses_to_start_without_a_package_that_it_is_told_of(started, redis_server):
    worker = started(Worker, redis_server.url, REWARDQ_SANDBOX_PACKAGES="click,on-no-worker")
    assert worker.process.wait(120) == 2
    assert "'on-no-worker', which is not installed" in worker.log


def test_a_worker_with_an_older_copy_of_the_fallback_gives_no_reward(start_worker, redis_server, tmp_path):
    source = "def compute_score(data_source, solution_str, ground_truth): return {}"
    (scorer := tmp_path / "mine.py").write_text(source.format(0))
    start_worker("-c", 1, REWARDQ_CUSTOM=f"mine.compute_score={scorer}:compute_score")
    scorer.write_text(source.format(1))
    with pytest.raises(Ungraded, match="another version"):
        verl.compute_score("logic__maze", "a", "a", url=redis_server.url, fallback=scorer, retries=0)
