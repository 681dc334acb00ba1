"""Choosing a way to confine, and saying so when there is none."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.requirements import missing
from tests.sandbox.programs import run
from workers.sandbox import NoSandbox, landlock, self_test

pytestmark = pytest.mark.slow

_NOBODY = 65534


@pytest.fixture
def no_landlock(monkeypatch):
    def abi():
        raise NoSandbox("the kernel does not offer it")

    monkeypatch.setattr(landlock, "abi", abi)


def test_bubblewrap_stands_in_for_landlock(configure, no_landlock):
    configure(REWARDQ_SANDBOX="bubblewrap")
    if self_test().mode == "none":
        missing(self_test().reason)
    configure(REWARDQ_SANDBOX="auto")
    assert self_test().mode == "bubblewrap"


def test_with_no_sandbox_code_is_unscored_until_it_is_turned_off(configure, no_landlock):
    configure(PATH="")
    result = run("print(1)", "1")
    assert (self_test().mode, result.verdict, result.reward) == ("none", "unscored", None)
    assert "`bwrap` is not on PATH" in result.detail
    assert "REWARDQ_SANDBOX=off" in result.detail
    configure(REWARDQ_SANDBOX="off")
    assert (self_test().mode, run("print(1)", "1").reward) == ("off", 1)


def test_a_mistyped_setting_never_runs_unconfined(configure):
    configure(REWARDQ_SANDBOX="of")
    assert "'of'" in run("print(1)", "1").detail
    assert self_test().mode == "none"


def test_a_missing_scratch_folder_is_named(configure, tmp_path):
    configure(REWARDQ_SANDBOX_SCRATCH=tmp_path / "missing")
    assert "REWARDQ_SANDBOX_SCRATCH" in self_test().reason


def _as_nobody(*command, **options):
    return subprocess.run(
        command, user=_NOBODY, group=_NOBODY, extra_groups=[], capture_output=True, text=True, **options
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
@pytest.mark.timeout(1200)
def test_all_of_it_holds_for_an_ordinary_user():
    project = Path(__file__).parents[2]
    paths = [project, project / "producer", sysconfig.get_path("purelib")]
    name = "python{}.{}".format(*sys.version_info)
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, _NOBODY, _NOBODY)
        environment = {"PATH": os.defpath, "HOME": home, "TMPDIR": home, "PYTHONPATH": os.pathsep.join(map(str, paths))}
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        # Root's own Python may lie in its home folder.
        for python in filter(None, (sys.executable, shutil.which(name, path=os.defpath))):
            try:
                if not _as_nobody(python, "-c", "import rewardq, workers", env=environment, cwd=home).returncode:
                    break
            except PermissionError:
                continue
        else:
            missing(f"an ordinary user cannot run {name} with this project")
        files = [str(Path(__file__).with_name(f"test_{topic}.py")) for topic in ("host", "limits", "lifetime")]
        files.append(
            f"{Path(__file__).with_name('test_host_faults.py')}::test_threads_used_up_by_other_jobs_give_no_verdict"
        )
        options = ("-q", "-pno:cacheprovider", "-ppytest_timeout", f"--confcutdir={Path(__file__).parent}")
        tests = _as_nobody(python, "-m", "pytest", *options, *files, env=environment, cwd=home)
    assert tests.returncode == 0, tests.stdout[-5000:] + tests.stderr
    assert " passed" in tests.stdout
