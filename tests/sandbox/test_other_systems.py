"""Where the sandbox cannot work, rewardq says so."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.requirements import missing, program

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[2]
# A stand-in for macOS: its name, and none of the Linux names that Python or the C library would offer.
_AS_ON_MACOS = """
import ctypes, fcntl, os, resource, socket, sys, termios
import celery.app.base, numpy, sympy, tornado.web
sys.platform = "darwin"
for module, names in (
    (os, "memfd_create O_PATH O_TMPFILE sched_getaffinity pidfd_open"),
    (fcntl, "F_ADD_SEALS F_SETPIPE_SZ"),
    (termios, "TCGETS"),
    (resource, "prlimit"),
    (socket, "SO_PEERCRED"),
):
    for name in names.split():
        vars(module).pop(name, None)
find = ctypes.CDLL.__getitem__
def find_portable(library, name):
    if name in ("prctl", "capget", "capset", "signalfd", "memfd_create"):
        raise AttributeError(f"dlsym(RTLD_DEFAULT, {name}): symbol not found")
    return find(library, name)
ctypes.CDLL.__getitem__ = find_portable
sys.modules["pyseccomp"] = None

import rewardq, workers.celery, workers.standalone
from workers.judges import judge
from workers.sandbox import NoSandbox, self_test
print(self_test().reason)
try:
    print(judge(rewardq.Stdio(inputs=[""], outputs=["1"]), "print(1)").detail)
except NoSandbox as error:
    print(error)
"""


def python(script, *wrapper):
    done = subprocess.run([*wrapper, sys.executable, "-c", script], cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_macos_is_told_that_programs_need_linux():
    assert python(_AS_ON_MACOS).count("only on Linux") == 2


@pytest.fixture
def gvisor(tmp_path):
    wrapper = (program("runsc"), "--root", tmp_path, "--rootless", "--network=none", "--ignore-cgroups", "do")
    trial = subprocess.run([*wrapper, "true"], capture_output=True, text=True)
    if trial.returncode:
        missing(f"gVisor does not run here: {trial.stderr}")
    return wrapper


def test_gvisor_is_named_at_start_and_runs_programs_with_the_sandbox_off(gvisor):
    start = "from workers.sandbox import self_test; print(self_test())"
    assert "This is gVisor" in python(start, *gvisor)
    score = "from tests.sandbox.programs import run; print([run(f'print({n})', '1').reward for n in (1, 2)])"
    said = python(f"{start}\n{score}", *gvisor, "env", "REWARDQ_SANDBOX=off")
    assert "This is gVisor" in said
    assert "[1.0, 0.0]" in said
