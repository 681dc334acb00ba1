"""Children and workers that die, freeze or are told to stop. `python -m ops.chaos` measures how soon work resumes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import rewardq
from rewardq import Custom, Math, Stdio
from rewardq.store.for_worker import RETRIES
from tests.processes import wait_for
from tests.store import layout
from workers.runtime.cpu_budget import Clocks, CpuBudget, OutOfTime, enforcing
from workers.runtime.rescuer import at_hard_limit
from workers.runtime.slot_board import HeldLease

pytestmark = pytest.mark.slow

EVALUATE = Custom(name="evaluate")
RIGHT = r"\boxed{1}"


def test_killed_child_loses_no_completion(start_worker, own_client, gate):
    worker = start_worker("-c", "1")
    id_ = own_client.submit(gate.check, ["0.5", "1"])
    ((_, child),) = gate.wait_for_runs(1)
    os.kill(child, signal.SIGKILL)
    gate.wait_for_runs(2)
    gate.open()
    assert own_client.gather([id_])[0].rewards == [0.5, 1.0]
    assert worker.alive


def test_killed_runner_is_not_the_program_s_fault(start_worker, own_client, redis_server):
    worker = start_worker("-c", "1")
    check = Stdio(inputs=[""], outputs=["1"], time_limit=30)
    assert own_client.score(check, ["print(1)"]).rewards == [1.0]
    (runner,) = worker.children()[0].children()
    id_ = own_client.submit(check, ["import time; time.sleep(3); print(1)"])
    wait_for(lambda: redis_server.redis.keys(layout.ALL_LEASES) and runner.children(), "the program to start")
    runner.kill()
    assert own_client.gather([id_])[0].rewards == [1.0]


def test_a_batch_whose_child_is_killed_is_split_and_scored(start_worker, own_client, redis_server):
    worker = start_worker("-c", "1")
    (child,) = worker.children()
    # Long sums of distinct terms take a while each, so the child is all but always in the middle of a batch.
    terms = "+".join(f"\\sqrt{{{n}}}" for n in range(2, 60))
    groups = [(Math(gold=f"{terms}+{gold}"), [f"\\boxed{{{n}+{terms}}}" for n in range(64)]) for gold in range(16)]
    ids = own_client.submit_many(groups)

    def frozen_with_a_lease():
        child.suspend()
        return redis_server.redis.keys(layout.ALL_LEASES) or child.resume()

    wait_for(frozen_with_a_lease, "a batch to start")
    child.kill()
    assert [group.rewards for group in own_client.gather(ids)] == [[n == gold for n in range(64)] for gold in range(16)]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_another_worker_takes_over_from_one_that_dies_or_freezes(start_worker, own_client, redis_server, gate, fault):
    first = start_worker("-c", "1", REWARDQ_DEAD_AFTER=3)
    id_ = own_client.submit(gate.check, ["0.5"])  # it has a ten-minute limit
    gate.wait_for_runs(1)
    second = start_worker("-c", "1")
    first.signal_all(fault)
    assert gate.wait_for_runs(2)[1][1] in [child.pid for child in second.children()]
    if fault == signal.SIGSTOP:
        first.signal_all(signal.SIGCONT)
        wait_for(lambda: not psutil.pid_exists(gate.runs[0][1]), "the thawed worker to give its copy up")
    gate.open()
    assert own_client.gather([id_])[0].rewards == [0.5]
    assert wait_for(lambda: redis_server.counter("verdicts:custom:partial"), "the count") == 1


def test_a_pause_too_short_for_a_takeover_is_not_a_time_out(start_worker, own_client, redis_server, tmp_path):
    worker = start_worker("-c", "2")
    program = Stdio(inputs=[""], outputs=["1"], time_limit=0.7)
    naps = "any(time.sleep(0.1) for _ in range(20))"  # it is still asleep when the worker goes on
    groups = [
        (Custom(name="evaluate", time_limit=1), [f"open({str(tmp_path / 'begun')!r}, 'w') and {naps} or 1"]),
        (program, ["import time; time.sleep(2); print(1)"]),
    ]
    own_client.score(program, ["print(1)", "print(1) "])  # so that the next program starts at once
    ids = own_client.submit_many(groups)
    wait_for(lambda: [redis_server.redis.hlen(key) for key in redis_server.redis.keys(layout.ALL_LEASES)] == [2])
    wait_for((tmp_path / "begun").exists, "the function to start")
    # The program is a child of a runner, which is a child of a pool child.
    wait_for(lambda: any(runner.children() for child in worker.children() for runner in child.children()))
    worker.signal_all(signal.SIGSTOP)
    assert [group.rewards for group in own_client.gather(ids, timeout=3.5)] == [[None], [None]]
    worker.signal_all(signal.SIGCONT)
    assert [group.rewards for group in own_client.gather(ids)] == [[1.0], [1.0]]


def test_a_long_healthy_task_runs_once_even_across_a_redis_freeze(start_worker, own_client, redis_server, gate):
    dead_after = 6
    start_worker("-c", "2", REWARDQ_DEAD_AFTER=dead_after)
    start_worker("-c", "1", REWARDQ_DEAD_AFTER=dead_after)
    id_ = own_client.submit(gate.check, ["1"])
    gate.wait_for_runs(1)
    redis_server.signal_all(signal.SIGSTOP)
    assert own_client.gather([id_], timeout=dead_after)[0].rewards == [None]
    redis_server.signal_all(signal.SIGCONT)
    assert not own_client.gather([id_], timeout=dead_after + 2)[0].complete
    gate.open()
    assert own_client.gather([id_])[0].rewards == [1.0]
    assert len(gate.runs) == 1


def test_on_sigterm_a_worker_finishes_what_it_runs_and_takes_no_more(start_worker, own_client, gate):
    worker = start_worker("-c", "1", REWARDQ_DRAIN=600)
    running, waiting = own_client.submit(gate.check, ["1"]), own_client.submit(gate.check, ["0"])
    gate.wait_for_runs(1)
    worker.process.terminate()
    wait_for(lambda: "Warm shutdown" in worker.log, "the worker to begin stopping")
    gate.open()
    assert worker.process.wait() == 0
    assert [group.rewards for group in own_client.gather([running, waiting], timeout=0.5)] == [[1.0], [None]]
    start_worker("-c", "1")
    assert own_client.gather([waiting])[0].rewards == [0.0]


def test_a_hand_back_on_sigterm_uses_no_attempt(start_worker, own_client, redis_server, gate):
    id_ = own_client.submit(gate.check, ["1"])
    for turn in range(RETRIES + 1):
        as_slurm_does = turn % 2  # to every process at once
        worker = start_worker("-c", "1", REWARDQ_DRAIN=600 if as_slurm_does else 0)
        gate.wait_for_runs(turn + 1)
        worker.signal_all(signal.SIGTERM) if as_slurm_does else worker.process.terminate()
        assert worker.process.wait() == 0
        assert redis_server.counter("interruptions:handed_back") == turn + 1
    gate.open()
    start_worker("-c", "1")
    assert own_client.gather([id_])[0].rewards == [1.0]


def test_a_completion_that_crashes_its_process_gets_zero_unless_it_was_killed(start_worker, own_client, redis_server):
    worker = start_worker("-c", "1")
    crashes = ["os._exit(0)", "os.kill(os.getpid(), 11)"]
    group = own_client.score(EVALUATE, ["1", *crashes, "os.kill(os.getpid(), 9)", "bytearray(1 << 60)"])
    assert group.rewards == [1, 0, 0, None, None]
    for result, cause in zip(group.results[1:], ("exit status 0", "signal 11", "killed", "MemoryError"), strict=True):
        assert cause in result.detail
    assert redis_server.counter("interruptions:child_died") == (len(crashes) + 1) * RETRIES
    assert worker.alive


@pytest.mark.alone
def test_four_busy_processes_for_each_core_change_no_verdict(start_worker, own_client):
    start_worker("-c", "2")
    spin = "any(time.process_time() > start + {} for start in [time.process_time()] for _ in iter(int, 1)) and 1"
    program = "import time\nwhile time.process_time() < {}: pass\nprint(1)"
    starts = f"__import__('subprocess').run([{sys.executable!r}, '-c', {program!r}]).returncode + 1"
    function, stdio = Custom(name="evaluate", time_limit=1), Stdio(inputs=[""], outputs=["1"], time_limit=1)
    cases = [
        (function, spin.format(0.8), "correct"),
        (function, spin.format(1.2), "time_limit"),
        (function, "sum(range(10**12))", "time_limit"),
        (function, starts.format(0.8), "correct"),
        (stdio, program.format(0.7), "correct"),
        (stdio, program.format(1.3), "time_limit"),
    ]
    checks, completions, verdicts = zip(*cases, strict=True)
    # Many kernels share the cores among sessions first, so hogs in one session would count as one.
    command = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(command, start_new_session=True) for _ in range(4 * len(os.sched_getaffinity(0)))]
    try:
        results = own_client.score_each(checks, completions, timeout=250)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert [result.verdict for result in results] == list(verdicts)


def test_a_check_that_runs_on_after_its_process_has_ended_is_not_taken_to_be_waiting():
    budget = CpuBudget(cpu=60, wall=0, start=Clocks.of(os.getpid()))
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.15: pass"], check=True)
    assert budget.overspent(os.getpid()) is None


def test_a_slow_search_for_a_check_s_processes_is_not_held_against_it(monkeypatch):
    searches, noted = [], []

    def search_slowly(*_, **__):
        searches.append(end := time.thread_time() + 0.6)
        while time.thread_time() < end:
            pass
        return [], []

    monkeypatch.setattr("workers.runtime.cpu_budget._started", search_slowly)
    with suppress(OutOfTime), enforcing(CpuBudget(cpu=0.3, wall=0, start=Clocks.of(os.getpid())), noted.append):
        signal.raise_signal(signal.SIGUSR1)  # Celery's soft limit
    assert len(searches) == 1
    assert "time_limit" not in [result.verdict for result in noted]


def test_a_kill_for_want_of_cpu_uses_no_attempt():
    budget = CpuBudget(cpu=60, wall=60, start=Clocks.of(os.getpid()))
    running = HeldLease(os.getpid(), "task", "token", checking=True, budget=budget)
    why = at_hard_limit(running, 4.5)
    assert (why.attempt, why.longer, why.result) == (False, True, None)
    assert at_hard_limit(running._replace(budget=None), 4.5).attempt


def test_a_flood_of_slow_code_holds_up_neither_math_nor_another_run(start_worker, own_client, redis_server):
    start_worker("-c", "2")
    flood = own_client.submit(EVALUATE, ["time.sleep(1) or 0"] * 2000)

    def done():
        return int(redis_server.redis.hget(layout.group(flood), "done"))

    wait_for(done, "the flood to start")

    def slow_tasks_during(action):
        before = done()
        assert set(action()) == {1.0}
        return done() - before

    step = [f"{number} \\boxed{{1}}" for number in range(4096)]
    assert slow_tasks_during(lambda: own_client.score(Math(gold=1), step).rewards) <= 8
    with rewardq.connect(redis_server.url, namespace="another run") as other:
        assert slow_tasks_during(lambda: other.score(EVALUATE, ["1"] * 32).rewards) <= 8
