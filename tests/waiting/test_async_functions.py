"""Custom functions that are `async def`, or that return a dict."""

from pathlib import Path

import pytest

from rewardq import Custom
from tests.processes import wait_for

pytestmark = pytest.mark.slow


def outcomes(shared, *bodies, **fields):
    return shared.client.score(Custom(name="run", **fields), list(bodies)).results


def test_many_wait_at_once_on_two_slots(shared, gate):
    group = shared.client.submit(gate.check, [str(n) for n in range(200)])
    gate.wait_for_runs(200)
    assert shared.client.score(Custom(name="plain"), ["1"]).rewards == [1]
    gate.open()
    assert shared.client.gather([group])[0].rewards == list(range(200))
    assert len(gate.runs) == 200


@pytest.mark.parametrize(("name", "start"), [("run", "return "), ("plain", "")])
def test_a_dict_gives_its_score_and_its_other_numbers(shared, name, start):
    values = ["{'score': 0.5, 'style': 2, 'ok': True, 'why': 'text', 'odd': 1e999}", "{'reward': 1}", "{'score': None}"]
    good, *bad = shared.client.score(Custom(name=name), [start + value for value in values]).results
    assert (good.verdict, good.reward, good.extras) == ("partial", 0.5, {"style": 2, "ok": 1})
    assert [(each.verdict, '"score"' in each.detail) for each in bad] == [("bad_check", True)] * 2


def test_a_scorer_with_verl_s_signature_may_wait(shared):
    check = Custom(name="as_verl", signature="verl", params={"ground_truth": "yes"})
    results = shared.client.score(check, ["yes", "no"]).results
    assert [(each.reward, each.extras) for each in results] == [(1, {"length": 3}), (0, {"length": 2})]


def test_an_error_that_no_text_explains_gives_no_reward(shared):
    bodies = [f"raise {error}" for error in ("OSError('no')", "asyncio.CancelledError", "MemoryError")]
    assert [each.verdict for each in outcomes(shared, *bodies, "return 1")] == ["bad_check"] * 3 + ["correct"]


def test_a_completion_that_makes_a_function_exit_gets_zero(shared):
    in_a_task = "async def leave(): raise SystemExit\nawait asyncio.create_task(leave())"
    assert [each.reward for each in outcomes(shared, "raise SystemExit", in_a_task, "return 1")] == [0, 0, 1]


@pytest.mark.parametrize(
    ("crash", "cause"),
    [
        ("os._exit(0)", "exit status 0"),
        ("await asyncio.sleep(0)\nos.abort()", "signal 6"),
        ("await asyncio.sleep(0.2)\nawait asyncio.to_thread(os.abort)", "signal 6"),
    ],
)
def test_a_completion_that_crashes_the_event_loop_gets_zero_and_those_beside_it_their_own(shared, crash, cause):
    assert outcomes(shared, "return 1")[0].reward == 1
    crashed, *others = outcomes(shared, crash, *(f"await asyncio.sleep(0.5)\nreturn {n}" for n in (1, 2)))
    assert (crashed.verdict, crashed.reward, [each.reward for each in others]) == ("runtime_error", 0, [1, 2])
    assert cause in crashed.detail


def test_a_function_that_begins_to_crash_on_everything_gives_no_zero(start_worker, own_client, tmp_path):
    start_worker("-c", 1, REWARDQ_CUSTOM=f"run={Path(__file__).with_name('functions.py')}:run")
    broken, check = tmp_path / "broken", Custom(name="run")
    body = f"if os.path.exists({str(broken)!r}): os._exit(1)\nreturn %d"
    assert own_client.score(check, [body % 1]).rewards == [1]
    broken.touch()
    (result,) = own_client.score(check, [body % 2]).results
    assert (result.verdict, result.flags) == ("bad_check", ())


def test_a_wait_that_never_ends_is_unscored_even_if_it_ignores_being_cancelled(shared):
    stubborn = "while True:\n try: await asyncio.sleep(999)\n except BaseException: pass"
    for result in outcomes(shared, "await asyncio.sleep(999)", stubborn, time_limit=0.1):
        assert (result.verdict, result.reward) == ("unscored", None)
        assert "still waiting after 1.2 s" in result.detail


def test_a_plain_function_that_waits_is_told_of_the_async_form(shared):
    (result,) = shared.client.score(Custom(name="plain", time_limit=0.1), ["time.sleep(99)"]).results
    assert (result.verdict, result.reward) == ("unscored", None)
    assert "`async def`" in result.detail


@pytest.mark.parametrize(
    ("body", "verdict", "words"),
    [
        ("while True: pass", "time_limit", "CPU time"),
        ("async def inner(): sum(range(10**12))\nawait asyncio.create_task(inner())", "time_limit", "CPU time"),
        ("async def inner(): sum(range(10**12))\nawait asyncio.gather(inner())", "time_limit", "CPU time"),
        ("time.sleep(999)", "unscored", "blocked the event loop"),
        ("os.kill(os.getpid(), 9)", "bad_check", "was killed"),
    ],
)
def test_a_call_that_stops_the_loop_costs_the_others_nothing(shared, tmp_path, body, verdict, words):
    wait = f"while not os.path.exists({str(tmp_path / 'open')!r}): await asyncio.sleep(0.05)\nreturn 1"
    others = shared.client.submit(Custom(name="run", time_limit=60), [wait] * 20)
    (result,) = outcomes(shared, body, time_limit=0.6)
    (tmp_path / "open").touch()
    assert (result.verdict, words in result.detail) == (verdict, True), result
    assert shared.client.gather([others])[0].rewards == [1] * 20


SPIN = "def spin(seconds):\n end = time.thread_time() + seconds\n while time.thread_time() < end: pass\n"


@pytest.mark.parametrize(
    "body", ["await asyncio.to_thread(spin, 999)", "while True: spin(0.01); await asyncio.sleep(0)"]
)
def test_computing_until_the_wait_limit_is_no_escape(shared, body):
    # On a very busy machine a try may not get that much CPU time before its wait limit.
    wait_for(lambda: outcomes(shared, SPIN + body, time_limit=0.1)[0].verdict == "time_limit")
    threads = "__import__('sys')._current_frames().values()"
    wait_for(lambda: outcomes(shared, f"return all(f.f_code.co_name != 'spin' for f in {threads})")[0].reward)


def test_a_background_task_s_work_is_charged_to_no_call(shared):
    body = f"""{SPIN}
async def keep_alive(): spin(1.5); done.set()
done, tasks = asyncio.Event(), set()
tasks.add(task := asyncio.create_task(keep_alive()))
task.add_done_callback(tasks.discard)
await done.wait()
return 1"""
    assert 0 not in [each.reward for each in outcomes(shared, body, "return 1", time_limit=0.6)]


def test_another_call_s_thread_is_not_charged_to_one_that_blocks(shared, tmp_path):
    began, over = tmp_path / "began", tmp_path / "over"
    work = f"def work():\n open({str(began)!r}, 'w')\n while not os.path.exists({str(over)!r}): spin(0.05)\n"
    other = shared.client.submit(
        Custom(name="run", time_limit=60), [f"{SPIN}{work}await asyncio.to_thread(work)\nreturn 1"]
    )
    wait_for(began.exists)
    (blocked,) = outcomes(shared, "time.sleep(999)", time_limit=0.2)
    over.touch()
    assert (blocked.verdict, shared.client.gather([other])[0].rewards) == ("unscored", [1])


def test_a_cancelled_group_s_calls_are_cancelled(shared, tmp_path):
    began, ended = tmp_path / "began", tmp_path / "ended"
    body = f"os.mkdir({str(began)!r})\ntry: await asyncio.sleep(999)\nfinally: os.mkdir({str(ended)!r})"
    group = shared.client.submit(Custom(name="run", time_limit=600), [body])
    wait_for(began.exists)
    shared.client.cancel(group)
    wait_for(ended.exists)
