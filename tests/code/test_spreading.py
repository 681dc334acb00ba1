"""A slow program's tests on idle slots. Programs print the clock, which shows which of their runs overlapped."""

from contextlib import suppress

import psutil
import pytest
from msgspec.structs import replace

import rewardq
from ops.processes import is_running
from rewardq import Asserts, Call, Stdio, Verdict
from rewardq.checks.contest import Contest, Subtask
from rewardq.checks.problem_programs import Checker, Manager
from tests.processes import RedisServer, Worker, wait_for
from workers.judges import judge_now

pytestmark = pytest.mark.slow

SLOTS = 4
# Sleeps for as long as the input says, and then does what its second word says.
OBEDIENT = """
import time
seconds, action = input().split()
time.sleep(float(seconds))
while action == "spin": pass
print(1 / 0 if action == "crash" else action)
"""
CLOCKED = "import time\nstart = time.time()\ntime.sleep(float(input()))\nprint(start, time.time())"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spreading")
    (scratch := folder / "scratch").mkdir()
    with (
        RedisServer(folder / "redis") as server,
        Worker(folder / "worker", server.url, "-c", SLOTS, REWARDQ_SANDBOX_SCRATCH=scratch) as worker,
        rewardq.connect(server.url) as client,
    ):
        yield client, worker.wait_until_ready(), scratch


def helpers_by_slot(worker):
    """Forks of pool children, which unlike runners have the worker's own command line."""
    while True:
        with suppress(psutil.NoSuchProcess):
            return [
                [child for child in slot.children() if is_running(child) and child.cmdline() == slot.cmdline()]
                for slot in worker.children()
            ]


def helpers_of(worker):
    return [helper for helpers in helpers_by_slot(worker) for helper in helpers]


def clocked(*seconds):
    inputs = list(map(str, seconds))
    return Stdio(inputs=inputs, outputs=[""] * len(inputs), scoring="fraction", keep_output=True, time_limit=20)


def spans(result):
    return [tuple(map(float, test.output.split())) for test in result.tests]


def running_at(moment, spans):
    return sum(start <= moment < end for start, end in spans)


def obedient(*tests, **fields):
    return Stdio(inputs=list(tests), outputs=["ok"] * len(tests), **fields)


ENDLESS = obedient(*["600 ok"] * SLOTS, time_limit=600, total_time_limit=3000)


def without_times(result):
    return replace(result, cpu_seconds=0, tests=tuple(replace(test, cpu_seconds=0) for test in result.tests))


def test_tests_overlap_on_no_more_than_the_workers_slots(cluster):
    client, worker, _ = cluster
    runs = spans(client.score(clocked(*[0.6] * 12), [CLOCKED]).results[0])
    assert 1 < max(running_at(start, runs) for start, _ in runs) <= SLOTS
    assert not helpers_of(worker)


PYTHON_CHECKER = Checker(
    language="python", protocol="cms", source="import sys\nprint(0.5 * len(open(sys.argv[3]).read()) / 3)"
)
RELAY = """
import sys
with open(sys.argv[2], "w") as to: print(input(), file=to)
print(int(open(sys.argv[1]).read().strip() == "ok"))
"""
SLOW_C = "#include <stdio.h>\n#include <unistd.h>\nint main() { usleep(150000); putchar(getchar()); }"
SLOW_FUNCTION = "import time\ndef f(x):\n    time.sleep(0.15)\n    return x"
CASES = {
    "passes": (obedient(*["0.15 ok"] * 6, keep_output=True), OBEDIENT),
    "a later test fails sooner": (obedient("0.3 ok", "0.3 ok", "0.8 no", "0 crash", "0 ok"), OBEDIENT),
    "a later test never ends": (obedient("0.3 ok", "0.5 no", "500 ok", time_limit=200, total_time_limit=600), OBEDIENT),
    "fraction": (obedient("0.3 ok", "0.2 no", "0 crash", "0.2 ok", scoring="fraction", keep_output=True), OBEDIENT),
    "total time": (obedient("0.3 ok", "0 no", "60 ok", "0 ok", scoring="fraction", total_time_limit=1), OBEDIENT),
    "time-outs": (
        obedient("0.2 ok", "0 spin", "0 ok", "0 spin", "0 ok", scoring="fraction", time_limit=0.2, max_time_outs=2),
        OBEDIENT,
    ),
    "checker": (obedient(*["0.2 ok"] * 4, checker=PYTHON_CHECKER), OBEDIENT),
    "compiled": (Stdio(inputs=list("12345"), outputs=list("12305"), language="c", scoring="fraction"), SLOW_C),
    "manager": (
        Contest(
            language="python",
            tests={name: (f"0.2 {name}", "") for name in ("ok", "no", "crash")},
            manager=Manager(language="python", source=RELAY),
            scoring="fraction",
        ),
        OBEDIENT,
    ),
    "call": (Call(fn_name="f", inputs=[[n] for n in range(6)], outputs=[0, 1, 2, 3, 0, 0]), SLOW_FUNCTION),
    "asserts": (Asserts(tests=[f"assert f({n}) < 4" for n in range(6)], scoring="fraction"), SLOW_FUNCTION),
    "a bad test": (Asserts(tests=["assert f(1)", "assert f(1)", "import absent\nassert f(1)"]), SLOW_FUNCTION),
    "a bad test past a failure": (
        Asserts(tests=["assert f(1)", "assert f(1) and f(1) and f(0)", "import absent\nassert f(1)"]),
        SLOW_FUNCTION,
    ),
    "subtasks": (
        Contest(
            language="python",
            tests={name: (f"0.15 {'no' if name == 'b' else 'ok'}", "ok") for name in "abcdef"},
            subtasks=[Subtask(name=tests, points=10, tests=list(tests)) for tests in ("abc", "ade", "bf")],
        ),
        OBEDIENT,
    ),
}


@pytest.mark.parametrize(("check", "program"), CASES.values(), ids=CASES)
def test_the_result_is_that_of_a_run_in_a_row(cluster, check, program):
    client, worker, _ = cluster
    (spread,) = client.score(check, [program]).results
    assert without_times(spread) == without_times(judge_now(check, program))
    assert not helpers_of(worker)


def test_tests_that_each_fit_the_total_time_do_not_fit_it_together(cluster):
    check = obedient(*["0.5 ok"] * 6, scoring="fraction", total_time_limit=1.3)
    (result,) = cluster[0].score(check, [OBEDIENT]).results
    assert [test.verdict for test in result.tests[-2:]] == [Verdict.TIME_LIMIT] * 2


def test_slots_that_get_tasks_are_taken_back_and_then_lent_again(cluster):
    client, worker, _ = cluster
    slow = client.submit(ENDLESS, [OBEDIENT])
    wait_for(lambda: len(helpers_of(worker)) == SLOTS - 1, "helpers on the idle slots")
    others = client.submit(replace(ENDLESS, inputs=["600 ok"], outputs=["ok"]), [OBEDIENT, f"{OBEDIENT}#"])
    wait_for(lambda: len(helpers_of(worker)) == SLOTS - 3, "two helpers to end")
    client.cancel([others])
    wait_for(lambda: len(helpers_of(worker)) == SLOTS - 1, "the helpers to return")
    client.cancel([slow])
    wait_for(lambda: not helpers_of(worker), "the helpers to end")


def test_two_slow_programs_share_the_idle_slots(cluster):
    client, worker, _ = cluster
    first = client.submit(ENDLESS, [OBEDIENT])
    wait_for(lambda: len(helpers_of(worker)) == SLOTS - 1, "helpers on the idle slots")
    second = client.submit(ENDLESS, [OBEDIENT])
    wait_for(lambda: sorted(map(len, helpers_by_slot(worker))) == [0, 0, 1, 1], "a helper for each program")
    client.cancel([first, second])
    wait_for(lambda: not helpers_of(worker), "the helpers to end")


def test_a_test_whose_slot_is_taken_back_runs_again(cluster):
    client, worker, _ = cluster
    slow = client.submit(obedient("1.5 ok", "1 ok", "1 no"), [OBEDIENT])
    wait_for(lambda: helpers_of(worker), "a helper")
    client.score(obedient("0.3 ok"), [OBEDIENT + "#" * n for n in range(SLOTS - 1)])
    assert client.gather([slow])[0].results[0].detail.startswith("Test 3 of 3: expected 'ok'")


def test_a_killed_helper_changes_nothing(cluster):
    client, worker, _ = cluster
    group = client.submit(obedient("1.5 ok", "1 ok", "0 no"), [OBEDIENT])
    for helper in wait_for(lambda: helpers_of(worker), "a helper"):
        with suppress(psutil.NoSuchProcess):
            helper.kill()
    assert client.gather([group])[0].results[0].detail.startswith("Test 3 of 3: expected 'ok'")


def test_cancelling_leaves_no_program_and_no_folder(cluster):
    client, worker, scratch = cluster
    group = client.submit(ENDLESS, [OBEDIENT])
    wait_for(
        lambda: len([each for helper in helpers_of(worker) for each in helper.children(True)]) >= 2 * (SLOTS - 1),
        "programs",
    )
    family = [each for helper in helpers_of(worker) for each in (helper, *helper.children(True))]
    folders = {each.cwd() for each in family} & set(map(str, scratch.iterdir()))
    assert len(folders) == SLOTS - 1
    client.cancel([group])
    wait_for(lambda: not any(map(is_running, family)), "the helpers and their programs to end")
    assert not folders & set(map(str, scratch.iterdir()))
