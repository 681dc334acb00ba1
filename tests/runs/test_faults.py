"""A fault of ours never comes back as the snippet's."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.processes import Worker, wait_for

pytestmark = pytest.mark.slow


def groups_in(server):
    return server.redis.keys("rewardq:group:*")


def test_a_run_that_no_worker_takes_is_unscored_and_is_deleted(own_client, redis_server):
    run = own_client.run("print(1)", timeout=0.2)
    assert (run.verdict, run.stdout, run.stderr, run.exit_status) == ("unscored", "", "", None)
    assert "deadline" in run.detail
    wait_for(lambda: not groups_in(redis_server), "the run to be deleted")


def test_a_snippet_that_is_killed_from_outside_runs_again_with_its_cells(
    own_client, start_worker, redis_server, tmp_path
):
    (scratch := tmp_path / "scratch").mkdir()
    worker = start_worker("-c", "1", REWARDQ_SANDBOX_SCRATCH=scratch)
    code = "open('started', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)\nx + 1"

    def started(but=None):
        return next((folder for folder in scratch.iterdir() if folder != but and (folder / "started").exists()), None)

    with ThreadPoolExecutor() as pool:
        future = pool.submit(own_client.run, code, cells=["import os, time\nx = 41"], echo=True, time_limit=60)
        first = wait_for(started, "the snippet to start")
        for child in worker.children():
            child.kill()
        (wait_for(lambda: started(but=first), "the snippet to start again") / "go").touch()
        run = future.result()
    assert (run.verdict, run.stdout, run.stderr) == ("correct", "42\n", "")
    wait_for(lambda: not groups_in(redis_server), "the run to be deleted")


def test_a_failure_that_the_host_may_have_caused_is_unscored(own_client, started, redis_server, tool):
    started(Worker, redis_server.url, "-c", "1", prefix=[tool("prlimit"), "--fsize=1000000"]).wait_until_ready()
    run = own_client.run("open('large', 'wb').write(bytes(2_000_000))")
    assert (run.verdict, run.stderr) == ("unscored", "")
    assert "ulimit -f" in run.detail
    assert "ulimit" not in run.text
