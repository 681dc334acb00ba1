"""ops/slurm/rewardq.sbatch, with real Redis and workers under stand-ins for Slurm."""

import os
import shlex
import shutil
import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import rewardq
from tests.deployment.samples import ROOT, assert_scores, workers_at
from tests.processes import CUSTOM_CHECKS, Program, clean_environment, free_port, is_running, wait_for

pytestmark = pytest.mark.slow


class Job(Program):
    """sbatch's part: run a copy of the script in the folder that it was submitted from."""

    def __init__(self, folder, *arguments, nodes=1, **variables):
        commands, self.temporary = folder / "bin", folder / "tmp"
        commands.mkdir(parents=True)
        self.temporary.mkdir()
        stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("slurm_commands.py"))])
        for name in ("srun", "scancel"):
            (commands / name).write_text(f'#!/bin/sh\nexec {stand_in} {name} "$@"\n')
            (commands / name).chmod(0o755)
        (folder / "workers.py").write_text("raise SystemExit('the user has a workers.py of their own')")
        shutil.copy(CUSTOM_CHECKS, folder)
        script = shutil.copy(ROOT / "ops/slurm/rewardq.sbatch", folder / "slurm_script")
        defaults = {
            "PATH": os.pathsep.join([str(commands), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "TMPDIR": self.temporary,
            "SLURM_JOB_NUM_NODES": nodes,
            "SLURM_CPUS_PER_TASK": 1,
            "REWARDQ_SLURM_HOST": "127.0.0.1",
            "REWARDQ_CUSTOM": f"gated={CUSTOM_CHECKS.name}:gated",
        }
        command = ["sh", "-c", 'SLURM_JOB_ID=$$ exec "$@"', "sbatch", script, *arguments]
        super().__init__(command, folder, clean_environment(**defaults | variables))

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(OSError):
                if os.getsid(process.pid) == self.pid and is_running(process):
                    found.append(process)
        return found

    def url(self, file):
        def written():
            assert self.alive, self.log
            return "its URL is in" in self.log

        wait_for(written, "the URL")
        return file.read_text().strip()

    def cancel(self):
        self.signal_all(signal.SIGTERM)

    def assert_ends_clean(self, status=0):
        assert self.process.wait(90) == status, self.log
        wait_for(lambda: not self.processes(), "the job's processes to end")
        wait_for(lambda: not list(self.temporary.iterdir()), "the job's folders to go")

    def kill(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


@pytest.fixture
def url_file(tmp_path):
    return tmp_path / "a run's url"


def wait_for_workers(url, count):
    wait_for(lambda: len({worker.name for worker in workers_at(url)}) == count, f"{count} workers")


def test_a_job_scores_keeps_its_password_private_and_cleans_up(started, url_file):
    url_file.write_text(f"redis://:stale@127.0.0.1:{free_port()}/0\n")
    job = started(Job, url_file, nodes=2)
    url = job.url(url_file)
    wait_for_workers(url, 2)
    assert_scores(url)

    password = url.removeprefix("redis://:").partition("@")[0]
    with pytest.raises(rewardq.Unavailable, match="needs a password"):
        workers_at(url.replace(f":{password}@", ""))
    assert password not in job.log
    for process in job.processes():
        with suppress(psutil.NoSuchProcess):
            assert password not in " ".join(process.cmdline())
    for path in (url_file, *job.temporary.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path

    second = started(Job, url_file)
    second.assert_ends_clean(2)
    assert "another job serves" in second.log
    assert url_file.read_text().strip() == url

    job.cancel()
    job.assert_ends_clean()
    assert not url_file.exists()


def test_a_killed_worker_and_a_killed_redis_are_restarted(started, url_file, gate):
    job = started(Job, url_file)
    url = job.url(url_file)
    with rewardq.connect(url) as client:
        id_ = client.submit(gate.check, ["1"])
        [(_, child)] = gate.wait_for_runs(1)
        psutil.Process(child).parent().kill()
        [server] = [child for child in job.processes() if child.name().endswith("-server")]
        server.kill()
        gate.open()
        assert client.gather([id_], timeout=200)[0].rewards == [1.0]
    assert len(gate.runs) == 2


def test_workers_join_leave_and_end_with_the_job_that_they_joined(started, url_file, gate):
    leaver = started(Job, "--join", url_file, "-Q", "code")
    wait_for(lambda: "waiting" in leaver.log, "the early job to wait")
    job = started(Job, url_file, "-Q", "math")
    url = job.url(url_file)
    with rewardq.connect(url) as client:
        id_ = client.submit(gate.check, ["1"])
        gate.wait_for_runs(1)
        leaver.cancel()
        leaver.assert_ends_clean()
        wait_for_workers(url, 1)

        stayer = started(Job, "--join", url_file)
        assert gate.wait_for_runs(2)[1][1] in [process.pid for process in stayer.processes()]
        gate.open()
        assert client.gather([id_])[0].rewards == [1.0]
    job.cancel()
    job.assert_ends_clean()
    stayer.assert_ends_clean()


@pytest.mark.parametrize(
    ("arguments", "variables", "reason"),
    [
        ([], {}, "usage:"),
        (["--join"], {}, "usage:"),
        (["-c", "4"], {}, "usage:"),
        (["workers.py"], {}, "workers.py is not a URL file"),
        (["bin"], {}, "bin is not a URL file"),
        (["missing/url"], {}, "cannot write missing/url"),
        (["url"], {"REWARDQ_DRAIN": "soon"}, "REWARDQ_DRAIN must be a number"),
        (["url"], {"REWARDQ_SLURM_PORT": "http"}, "Redis did not start"),
        (["url", "--pool", "solo"], {}, "ignores time limits"),
    ],
)
def test_a_mistake_ends_the_job_with_its_reason(started, arguments, variables, reason):
    job = started(Job, *arguments, **variables)
    job.assert_ends_clean(2)
    assert reason in job.log
    assert (job.folder / "workers.py").exists()
    assert not list(job.folder.glob("url*"))
