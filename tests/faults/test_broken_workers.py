"""A worker that cannot score something hands it to one that can, and says so."""

import pytest

import rewardq
from rewardq import Custom, Stdio
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.inspection import Inspector
from rewardq.store.keys import direct_queue_of
from tests.processes import CUSTOM, wait_for

pytestmark = pytest.mark.slow

PYTHON = Stdio(inputs=[""], outputs=["1"]), [f"print(1)  # {n}" for n in range(40)]
C = Stdio(inputs=[""], outputs=["1"], language="c"), [f'int main() {{ puts("1"); }} // {n}' for n in range(8)]
FUNCTION = Custom(name="evaluate"), ["1"] * 40


def problems(server):
    return {worker.name: " ".join(worker.problems) for worker in Inspector(Link(Address.parse(server.url))).workers()}


@pytest.mark.parametrize(
    ("variables", "work"),
    [
        ({"REWARDQ_SANDBOX": "bubblewrap", "PATH": "/nowhere"}, PYTHON),
        ({"PATH": "/nowhere"}, C),
        ({"REWARDQ_CUSTOM": ""}, FUNCTION),
    ],
    ids=["no sandbox", "no compiler", "no function"],
)
def test_work_goes_to_the_worker_that_can_do_it_or_is_unscored_at_once(
    redis_server, start_worker, own_client, variables, work
):
    broken = start_worker("-c", "2", "-n", "broken@host", **variables)
    alone = own_client.score(*work, timeout=60)
    assert (set(alone.rewards), alone.complete) == ({None}, True)
    assert all(result.detail and "attempts" not in result.detail for result in alone.results)
    wait_for(lambda: "keeps failing" in broken.log and "keeps failing" in problems(redis_server)["broken@host"])

    start_worker("-c", "1", "-n", "sound@host")
    wait_for(lambda: "sound@host" in problems(redis_server))
    assert set(own_client.score(*work, timeout=120).rewards) == {1.0}
    assert problems(redis_server)["sound@host"] == ""


def test_a_worker_whose_checks_crash_costs_no_result_and_recovers(redis_server, start_worker, own_client, tmp_path):
    fault = tmp_path / "fault"
    fault.touch()
    broken = start_worker("-c", "2", "-n", "broken@host", FAULT=fault)
    sound = start_worker("-c", "1", "-n", "sound@host")
    completions = ["os._exit(1) if os.path.exists(os.environ.get('FAULT', '')) else time.sleep(0.02) or 1"] * 60
    assert set(own_client.score(Custom(name="evaluate"), completions, timeout=120).rewards) == {1.0}
    assert redis_server.counter("interruptions:child_died") < 15
    wait_for(lambda: "keeps failing" in broken.log)

    fault.unlink()
    sound.process.terminate()
    sound.process.wait()
    assert own_client.score(Custom(name="evaluate"), completions[:2], timeout=120).rewards == [1.0, 1.0]
    wait_for(lambda: problems(redis_server) == {"broken@host": ""}, "the problem to clear")


def test_a_function_that_begins_to_crash_on_everything_gives_no_zero(start_worker, own_client, tmp_path):
    start_worker("-c", "1", FAULT=tmp_path / "fault")
    completion = "os._exit(1) if os.path.exists(os.environ['FAULT']) else open(os.environ['FAULT'], 'w').write('1')"
    assert own_client.score(Custom(name="evaluate"), [completion, f"{completion} "]).rewards == [1.0, None]


def test_a_task_handed_to_a_worker_that_dies_is_not_lost(redis_server, start_worker, gate):
    only_one = start_worker("-c", "1", "-n", "able@host", REWARDQ_DEAD_AFTER=3)
    with rewardq.connect(redis_server.url) as client:
        busy = client.submit(gate.check, ["1"])
        gate.wait_for_runs(1)
        start_worker("-c", "1", REWARDQ_CUSTOM=CUSTOM.partition(",")[2])
        handed = client.submit(Custom(name="evaluate"), ["1"])
        wait_for(lambda: redis_server.redis.keys(direct_queue_of("able*")), "the hand-over")
        start_worker("-c", "1")
        only_one.kill()
        gate.open()
        assert [group.rewards for group in client.gather([busy, handed], timeout=120)] == [[1.0], [1.0]]
