"""What a trainer can count on from the client, with nothing going wrong."""

import asyncio
import multiprocessing
import pickle
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rewardq
from rewardq import Custom, Math, limits
from tests.processes import clean_environment

HALF = Math(gold=r"\frac{1}{2}")
RIGHT, WRONG = r"So \boxed{0.5}", r"So \boxed{3}"
EVALUATE = Custom(name="evaluate")


@pytest.fixture
def name():
    return f"step7/{uuid.uuid4()}"


def test_score_gives_results_in_the_order_of_the_completions(client):
    group = client.score(HALF, [WRONG, RIGHT, "", RIGHT])
    assert group.rewards == [0.0, 1.0, 0.0, 1.0]
    assert [result.verdict for result in group.results] == ["wrong", "correct", "no_answer", "correct"]
    assert group.results[1].answer == "0.5"
    assert group.complete


def test_score_each_pairs_checks_with_completions(client):
    program = rewardq.Stdio(inputs=["2\n"], outputs=["4\n"])
    checks = [HALF, program, rewardq.Choice(gold="B"), Math(gold="1/2"), HALF, EVALUATE]
    completions = [RIGHT, "print(2 * int(input()))", "Answer: C", RIGHT, WRONG, "0.25"]
    assert [result.reward for result in client.score_each(checks, completions)] == [1, 1, 0, 1, 0, 0.25]
    assert client.score_each([], []) == []


def test_another_process_gathers_by_id_in_the_order_asked(client, cluster_url, name):
    ids = client.submit_many([(HALF, [RIGHT], f"{name}a"), (HALF, [WRONG, RIGHT], f"{name}b")])
    program = "import rewardq, sys; print([g.rewards for g in rewardq.connect().gather(sys.argv[1:])])"
    output = subprocess.check_output(
        [sys.executable, "-c", program, ids[1], ids[0], ids[1]], env=clean_environment(REWARDQ_URL=cluster_url)
    )
    assert output.strip() == b"[[0.0, 1.0], [1.0], [0.0, 1.0]]"


def test_as_completed_yields_a_finished_group_before_a_slow_one(client, gate):
    slow, quick = client.submit(gate.check, ["1"]), client.submit(HALF, [RIGHT])
    arrivals = client.as_completed([slow, quick])
    assert next(arrivals).id == quick
    gate.open()
    assert [group.id for group in arrivals] == [slow]


def test_gather_returns_what_it_has_at_the_deadline_and_the_rest_later(client, gate, name):
    client.submit(HALF, [RIGHT], group_id=name, size=2)
    client.submit(gate.check, ["0.5"], group_id=name, size=2, start=1)
    while (early := client.gather([name], timeout=0.05)[0]).rewards[0] is None:
        pass
    assert (early.rewards, early.complete, early.results[1].verdict) == ([1.0, None], False, "unscored")
    gate.open()
    (late,) = client.gather([name])
    assert (late.rewards, late.complete) == ([1.0, 0.5], True)


def test_score_cancels_what_its_deadline_cut_off(client, gate, name):
    group = client.score(gate.check, ["1"], group_id=name, timeout=0.5)
    assert (group.rewards, group.complete) == ([None], False)
    assert "deadline" in client.gather([name])[0].results[0].detail


def test_cancel_frees_the_slot_and_a_second_submit_reopens_the_group(client, gate, name):
    client.submit(gate.check, ["1"], group_id=name)
    gate.wait_for_runs(1)
    assert client.cancel(name) == 1
    assert client.gather([name])[0].results[0].detail == "Cancelled."
    assert client.cancel([name, "never submitted"]) == 0
    gate.open()
    client.submit(gate.check, ["1"], group_id=name)
    assert client.gather([name])[0].rewards == [1.0]


def test_the_same_content_is_scored_once_and_other_content_needs_replace(client, gate, name):
    gate.open()
    for _ in range(2):
        assert client.score(gate.check, ["1"], group_id=name).rewards == [1.0]
    assert len(gate.runs) == 1
    for check, completions in [(gate.check, ["0"]), (gate.check, ["1", "1"]), (HALF, ["1"])]:
        with pytest.raises(rewardq.GroupConflict, match="replace=True"):
            client.submit(check, completions, group_id=name)
    assert client.gather([name])[0].rewards == [1.0]
    client.submit(gate.check, ["0", "0.5"], group_id=name, replace=True)
    assert client.gather([name])[0].rewards == [0.0, 0.5]


def test_a_late_worker_cannot_write_into_a_replaced_group(client, gate, name):
    client.submit(gate.check, ["1"], group_id=name)
    gate.wait_for_runs(1)
    client.submit(gate.check, ["0.25"], group_id=name, replace=True)
    gate.open()
    assert client.gather([name])[0].rewards == [0.25]


def test_ranks_submit_the_parts_of_one_group(client, cluster_url, name):
    client.submit(HALF, [RIGHT, RIGHT], group_id=name, size=4, start=2)
    with rewardq.connect(cluster_url) as other_rank:
        other_rank.submit(HALF, [WRONG, RIGHT], group_id=name, size=4)
    assert client.gather([name])[0].rewards == [0.0, 1.0, 1.0, 1.0]


def test_an_unknown_or_forgotten_id_raises_even_with_no_time_to_wait(client, name):
    client.score(HALF, [RIGHT], group_id=name)
    client.forget([name])
    for timeout in (0, 60):
        with pytest.raises(rewardq.UnknownGroup, match=name):
            client.gather([name], timeout=timeout)


def test_namespaces_keep_equal_ids_apart(client, cluster_url, name):
    client.submit(HALF, [RIGHT], group_id=name)
    with rewardq.connect(cluster_url, namespace="other run") as other:
        assert other.score(HALF, [WRONG], group_id=name).rewards == [0.0]
    assert client.gather([name])[0].rewards == [1.0]


def test_any_text_and_value_survives_the_trip(client):
    odd = "\ud800 \0 \U0001f600 \udfff\r\n"
    value = {1: (2**80, float("inf")), odd: [{b"\xff"}, -(2**63) - 1, 1j]}
    check = Custom(name="evaluate", params={"value": value})
    text = f"ascii(value) == {ascii(value)!r}"
    assert client.score(check, [text]).rewards == [1.0]
    assert client.score(Math(gold="1"), [f"{odd}\\boxed{{1}}", f"\\boxed{{a{odd}b}}"]).rewards == [1.0, 0.0]


def test_chat_messages_are_graded_by_the_last_assistant_message(client):
    chat = [
        {"role": "assistant", "content": WRONG},
        {"role": "assistant", "content": [{"type": "text", "text": RIGHT}]},
    ]
    echo = [{"role": "assistant", "content": "Hm."}, {"role": "tool", "content": RIGHT}]
    assert client.score(HALF, [chat, echo, np.str_(RIGHT)]).rewards == [1.0, 0.0, 1.0]


def test_a_message_whose_reasoning_is_kept_apart_counts_as_having_finished_it(client):
    check, apart = Math(gold="1/2", thinking=True), {"role": "assistant", "content": RIGHT, "reasoning_content": "Hm."}
    completions = [[apart], [{"role": "assistant", "content": RIGHT}]]
    assert client.score(check, completions).rewards == [1.0, 0.0]
    assert [result.reward for result in client.score_each([check] * 2, completions)] == [1.0, 0.0]


def test_the_largest_group_and_completion_are_scored(client):
    completions = [RIGHT, WRONG] * (limits.GROUP_SIZE // 2)
    completions[-1] = RIGHT.rjust(limits.COMPLETION_BYTES)
    assert client.score(HALF, completions).rewards == [1.0, 0.0] * (limits.GROUP_SIZE // 2 - 1) + [1.0, 1.0]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((HALF, RIGHT), {}, "must be a list"),
        ((HALF, []), {}, "no completions"),
        ((HALF, [RIGHT, None]), {}, "completion 1"),
        (({"kind": "math"}, [RIGHT]), {}, "check_from"),
        ((HALF, ["é" * (limits.COMPLETION_BYTES // 2 + 1)]), {}, "4 MiB"),
        ((HALF, [RIGHT] * (limits.GROUP_SIZE + 1)), {}, "65,536"),
        ((Custom(name=7), [RIGHT]), {}, "name"),
        ((Custom(name="f", params={"p": object()}), [RIGHT]), {}, "not object"),
        ((HALF, [RIGHT]), {"group_id": "a\nb"}, "printable"),
        ((HALF, [RIGHT]), {"size": 2}, "group_id"),
        ((HALF, [RIGHT]), {"size": 2, "start": 2, "group_id": "g"}, "do not fit"),
        ((HALF, [RIGHT]), {"timeout": None}, "deadline"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, arguments, options, message):
    with pytest.raises(rewardq.InvalidInput, match=message):
        client.submit(*arguments, **options)


def test_one_bad_group_keeps_the_whole_call_out(client, name):
    with pytest.raises(rewardq.InvalidInput, match="group 1: completion 0"):
        client.submit_many([(HALF, [RIGHT], name), (HALF, [3])])
    with pytest.raises(rewardq.UnknownGroup):
        client.gather([name])


@pytest.mark.parametrize(
    ("expression", "verdict", "reward"),
    [
        ("2.5", "correct", 2.5),
        ("True", "correct", 1),
        ("0.5", "partial", 0.5),
        ("-1", "wrong", -1),
        ("None", "bad_check", None),
        ("'1'", "bad_check", None),
        ("float('nan')", "bad_check", None),
        ("1 / 0", "bad_check", None),
        ("__import__('sys').exit(0)", "bad_check", None),
    ],
)
def test_a_custom_function_s_finite_number_is_the_reward(client, expression, verdict, reward):
    (result,) = client.score(EVALUATE, [expression]).results
    assert (result.verdict, result.reward) == (verdict, reward)


def test_an_unknown_custom_name_is_unscored(client):
    (result,) = client.score(Custom(name="missing"), ["x"]).results
    assert (result.verdict, result.reward) == ("unscored", None)
    assert "REWARDQ_CUSTOM" in result.detail


def test_threads_share_a_client(client):
    def one(number):
        return client.score(Math(gold=number), [f"\\boxed{{{number - number % 2}}}"]).rewards

    with ThreadPoolExecutor(32) as threads:
        assert list(threads.map(one, range(300))) == [[1.0], [0.0]] * 150


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_client_can_be_pickled_and_forked(client):
    with pickle.loads(pickle.dumps(client)) as copy:
        assert copy.score(HALF, [RIGHT]).rewards == [1.0]
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int(client.score(HALF, [RIGHT]).rewards[0]) + 40)
    )
    child.start()
    child.join()
    assert child.exitcode == 41
    assert client.score(HALF, [WRONG]).rewards == [0.0]


def test_the_async_client_leaves_the_loop_free(client, cluster_url, gate, name):
    async def main():
        async with rewardq.AsyncClient(cluster_url) as scorer:
            slow = asyncio.ensure_future(scorer.score(gate.check, ["1"]))
            many = await asyncio.gather(*(scorer.score_each([HALF], [RIGHT]) for _ in range(200)))
            assert {results[0].reward for results in many} == {1.0}
            ids = [await scorer.submit(HALF, [WRONG]), *await scorer.submit_many([(HALF, [RIGHT])])]
            assert [group.rewards for group in await scorer.gather(ids)] == [[0.0], [1.0]]
            assert {group.id async for group in scorer.as_completed(ids)} == set(ids)
            await scorer.submit(HALF, [RIGHT], group_id=name, size=2)
            assert not (await scorer.gather([name], timeout=0.05))[0].complete
            assert await scorer.cancel([name]) >= 1
            assert client.score(HALF, [RIGHT]).rewards == [1.0]  # the blocking client, inside a running loop
            assert not slow.done()
            gate.open()
            assert (await slow).rewards == [1.0]

    asyncio.run(main())


def test_the_client_installs_no_signal_handler(cluster_url):
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    with rewardq.connect(cluster_url) as client:
        client.score(HALF, [RIGHT])
        assert {number: signal.getsignal(number) for number in signal.valid_signals()} == before


def test_importing_rewardq_loads_nothing_heavy():
    program = "import rewardq, sys; print(*{'celery', 'numpy', 'redis', 'sympy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""


def test_importing_rewardq_is_enough_to_name_an_adapter():
    program = "import rewardq; print(rewardq.trainers.trl.reward.__name__, hasattr(rewardq, 'other'))"
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"reward", b"False"]
