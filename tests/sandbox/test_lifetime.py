"""Kills from outside are told apart from a program's faults, and nothing outlives its owner."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from rewardq import Asserts, Stdio
from tests.sandbox.programs import once_it_runs, run, wait_for, waiting_program, working_in
from workers.judges import judge
from workers.sandbox import Box, Profile, RunnerLost, close_runners, self_test
from workers.sandbox import runner as runners

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("mode")]

_WAITS = "import os, time\nopen(f'pid-{os.getpid()}', 'w')\ntime.sleep(600)"
_CHECKS = [
    Stdio(inputs=[""], outputs=[""], time_limit=200, total_time_limit=200),
    Asserts(tests=["assert f()"], time_limit=200, total_time_limit=200),
]
# SANDBOX_TEST_RUNS=10000 for the full soak.
_RUNS = int(os.environ.get("SANDBOX_TEST_RUNS", "200"))


class InterruptError(Exception):
    """Like a worker's own interrupts, it is no `OSError`, which a reading of /proc would take for an ended process."""


def _close_idle_runners():
    """Those that had finished their part before the fault, such as the one that parses tests, are rightly kept."""
    while runners._idle:
        runners._idle.pop().close()


def _nothing_is_left(scratch_root):
    wait_for(lambda: not working_in(scratch_root) and not list(scratch_root.iterdir()), "processes and folders to go")
    return True


@pytest.mark.parametrize("check", _CHECKS, ids=["stdio", "asserts"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("target", ["program", "runner"])
def test_a_kill_from_outside_is_never_a_verdict(check, number, target, scratch_root):
    def kill(program):
        (program if target == "program" else program.parent()).send_signal(number)

    with once_it_runs(scratch_root, kill), pytest.raises(RunnerLost):
        judge(check, _WAITS)
    _close_idle_runners()
    assert _nothing_is_left(scratch_root)
    assert run("print(1)", "1").reward == 1


def test_a_runner_that_died_while_idle_is_replaced(scratch_root):
    runner = psutil.Process(int(run("import os; print(os.getppid())").tests[0].output))
    runner.kill()
    wait_for(lambda: not working_in(scratch_root), "the runner to die")
    assert run("print(1)", "1").reward == 1


@pytest.mark.parametrize("check", _CHECKS, ids=["stdio", "asserts"])
def test_an_exception_in_the_judge_leaves_nothing_running(check, scratch_root):
    def interrupt(*_):
        raise InterruptError

    previous = signal.signal(signal.SIGUSR1, interrupt)
    main = threading.get_ident()
    try:
        with (
            once_it_runs(scratch_root, lambda _: signal.pthread_kill(main, signal.SIGUSR1)),
            pytest.raises(InterruptError),
        ):
            judge(check, _WAITS)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    _close_idle_runners()
    assert not working_in(scratch_root)
    assert not list(scratch_root.iterdir())


@pytest.fixture
def worker():
    script = f"from tests.sandbox.programs import run; run({_WAITS!r}, time_limit=200)"
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], start_new_session=True
    ) as process:
        yield process
        process.kill()


def test_nothing_outlives_a_killed_worker(worker, scratch_root):
    waiting_program(scratch_root)
    os.killpg(worker.pid, signal.SIGKILL)
    assert _nothing_is_left(scratch_root)


def test_what_a_killed_job_left_is_swept_by_the_next_runner(worker, scratch_root):
    runner = waiting_program(scratch_root).parent()
    runner.suspend()
    worker.kill()
    worker.wait()
    runner.kill()
    wait_for(lambda: not working_in(scratch_root), "the program to die with its runner")
    assert list(scratch_root.iterdir())
    assert run("print(1)", "1").reward == 1
    close_runners()
    assert not list(scratch_root.iterdir())


@pytest.mark.timeout(1800)
def test_many_runs_leave_no_process_descriptor_or_file(scratch_root):
    programs = [
        "f = lambda: 1; open('a', 'w'); print(1)",
        "import os; os.mkdir('a'); os.abort()",
        "1 +",
        "raise KeyError",
    ]
    stdio = Stdio(inputs=[""] * 16, outputs=["1"] * 16, scoring="fraction")
    asserts = Asserts(tests=["assert f()"] * 2, scoring="fraction")

    def play():
        results = [judge(check, program) for check in (stdio, asserts) for program in programs]
        assert [result.reward for result in results] == [1, 0, 0, 0] * 2
        return sum(test.verdict != "skipped" for result in results for test in result.tests)

    def holdings():
        family = [psutil.Process(), *working_in(scratch_root)]
        return [(len(process.children()), process.num_fds()) for process in family], set(scratch_root.rglob("*"))

    runs, before = play(), holdings()
    while runs < _RUNS:
        runs += play()
    assert holdings() == before


def test_the_self_test_leaves_nothing_behind(configure, mode, scratch_root):
    me = psutil.Process()
    before = me.num_fds(), me.children()
    configure()
    assert self_test().mode == mode
    assert (me.num_fds(), me.children()) == before
    assert not list(scratch_root.iterdir())


def test_a_shared_scratch_folder_is_emptied_after_an_error_and_goes_with_its_last_runner(scratch_root):
    first, second = Profile(shares_scratch=True), Profile(shares_scratch=True, preload=("json",))
    with Box(first) as box:
        folder = box.path
    with suppress(KeyError), Box(second) as box:
        box.put("left", "behind")
        assert list(folder.iterdir())
        raise KeyError
    with Box(first) as box:
        assert (box.path, list(folder.iterdir())) == (folder, [])
    close_runners()
    assert _nothing_is_left(scratch_root)
