"""Each limit has its own verdict, and none depends on load."""

import os
import subprocess
import sys

import pytest

from rewardq import Asserts
from tests.sandbox.programs import run
from workers.judges import judge

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("mode")]

_THREADS = "import threading, time\nthreading.stack_size(1 << 16)\n"
_PAST_A_LIMIT = {
    "cpu": ("while True: pass", {"time_limit": 0.2}, "time_limit", "CPU time"),
    "cpu with signals blocked": (
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\nwhile True: pass",
        {"time_limit": 0.2},
        "time_limit",
        "CPU time",
    ),
    "sleep": ("import time; time.sleep(600)", {"total_time_limit": 0.2}, "time_limit", "asleep"),
    "short sleeps": ("import time\nwhile True: time.sleep(0.01)", {"total_time_limit": 0.2}, "time_limit", "asleep"),
    "main thread gone": (
        f"{_THREADS}import ctypes, platform\nthreading.Thread(target=time.sleep, args=(600,)).start()\n"
        "ctypes.CDLL(None).syscall(60 if platform.machine() == 'x86_64' else 93, 0)",
        {"total_time_limit": 0.3},
        "time_limit",
        "asleep",
    ),
    "memory": ("blob = b'x' * (80 << 20)", {"memory_limit_mb": 64}, "memory_limit", "64 MiB"),
    "memory at once": ("blob = [0] * 10**11", {}, "memory_limit", "MemoryError"),
    "memory by recursion": (
        "import sys; sys.setrecursionlimit(10**9)\ndef f(): f()\nf()",
        {"memory_limit_mb": 48},
        "memory_limit",
        "48 MiB",
    ),
    "threads": (
        f"{_THREADS}for _ in range(200): threading.Thread(target=time.sleep, args=(600,)).start()",
        {},
        "runtime_error",
        "128 threads",
    ),
    "output": ("while True: print('x' * 10**6)", {}, "output_limit", "of output"),
    "output with the signal ignored": (
        "import os, signal\nsignal.signal(signal.SIGXFSZ, signal.SIG_IGN)\nos.write(1, b'x' * (40 << 20))",
        {},
        "output_limit",
        "of output",
    ),
    "standard error": ("import os\nwhile True: os.write(2, b'x' * 10**6)", {}, "output_limit", "of output"),
    "scratch": ("for n in range(4): open(str(n), 'w').truncate(20 << 20)", {}, "output_limit", "scratch"),
    "scratch in empty files": ("for n in range(5000): open(str(n), 'w')", {}, "output_limit", "scratch"),
    "scratch in deleted files": (
        "import tempfile, time\nfiles = [tempfile.TemporaryFile() for _ in range(4)]\n"
        "for file in files: file.truncate(20 << 20)\ntime.sleep(600)",
        {},
        "output_limit",
        "scratch",
    ),
}


@pytest.mark.parametrize(("source", "fields", "verdict", "words"), _PAST_A_LIMIT.values(), ids=_PAST_A_LIMIT)
def test_a_limit_has_its_own_verdict(source, fields, verdict, words, scratch_root):
    result = run(source, **fields)
    assert (result.verdict, result.reward) == (verdict, 0), result.detail
    assert words in result.detail
    assert not list(scratch_root.glob("*/*"))


@pytest.mark.parametrize(
    "statement",
    [
        "os.kill(os.getpid(), signal.SIGKILL)",
        "os.kill(os.getpid(), signal.SIGTERM)",
        "signal.raise_signal(signal.SIGKILL)",
        *(f"signal.raise_signal(signal.{name})" for name in ("SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU")),
        "os.kill(os.getpid(), signal.SIGSTOP)",
        "libc.syscall(62 if os.uname().machine == 'x86_64' else 129, os.getpid(), ctypes.c_long(9 | 1 << 32))",
        "resource.setrlimit(resource.RLIMIT_CPU, (0, 0)); sum(range(10**6))",
        "libc.prctl(22, 1); os.getpid()",
        "os._exit(137)",
        "os.abort()",
    ],
)
def test_a_program_cannot_pass_its_end_off_as_an_outage(statement):
    result = run(f"import ctypes, os, resource, signal\nlibc = ctypes.CDLL(None)\n{statement}", "never printed")
    assert result.reward == 0


def test_a_deep_and_locked_tree_is_removed(scratch_root):
    source = "import os\nos.mkdir('locked', 0)\nfor _ in range(1200):\n    os.mkdir('deep'); os.chdir('deep')"
    assert run(source).reward is not None
    assert not list(scratch_root.glob("*/*"))


def test_waiting_for_a_core_costs_nothing():
    """On one core with eight busy processes, the program needs several times its wall limit to finish."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    busy = [subprocess.Popen([sys.executable, "-S", "-c", spin]) for _ in range(8)]
    try:
        source = "import time\nwhile time.process_time() < 0.15: pass\nprint(1)"
        alone = run(source, "1", total_time_limit=0.4)
        # Here the solution sleeps while the test, its peer, waits for the core.
        paired = judge(Asserts(tests=[f"{source}\nassert f()"], total_time_limit=0.4), "def f(): return True")
    finally:
        os.sched_setaffinity(0, cores)
        for process in busy:
            process.kill()
            process.wait()
    assert (alone.verdict, paired.verdict) == ("correct", "correct"), (alone.detail, paired.detail)
