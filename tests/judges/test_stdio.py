"""Python programs that read and print."""

import tracemalloc

import pytest

from rewardq import Stdio
from workers.judges import judge

_ADD = Stdio(inputs=["4 9\n", "1 1"], outputs=["13\n", "2\n"])
_SUM = "sum(map(int, input().split()))"

_RIGHT = {
    "exit": f"print({_SUM})\nexit()\nprint(0)",
    "quit": f"print({_SUM})\nquit(0)",
    "os._exit": f"import os\nprint({_SUM}, flush=True)\nos._exit(0)",
    "atexit": f"import atexit\natexit.register(print, {_SUM})",
    "future import": f"from __future__ import annotations\ndef f() -> Missing: return {_SUM}\nprint(f())",
    "fstat and os.read": "import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split())))",
    "mmap of stdin": "import mmap\nprint(sum(map(int, mmap.mmap(0, 0, access=mmap.ACCESS_READ).read().split())))",
    "/dev/stdin": "print(sum(map(int, open('/dev/stdin').read().split())))",
    "fileinput": "import fileinput\nfor line in fileinput.input(): print(sum(map(int, line.split())))",
    "unflushed file": f"out = open(1, 'w')\ndef main(): out.write(str({_SUM}))\nmain()",
    "replaced stdout": f"import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint({_SUM})",
    "closed stdout": f"import sys\nprint({_SUM})\nsys.stdout.close()",
    "finalizer": f"class Writer:\n    def __del__(self): print(self.total)\nw = Writer()\nw.total = {_SUM}",
    "noise on stderr": f"import sys\nprint('debug', file=sys.stderr)\nprint({_SUM})",
    "deep recursion": f"def f(n): return n and f(n - 1)\nprint({_SUM} + f(20_000))",
    "deep recursion through C": (
        "import functools, sys\nsys.setrecursionlimit(10**6)\n@functools.cache\ndef f(n): return n and f(n - 1)\n"
        f"print({_SUM} + f(100_000 if sys.version_info < (3, 12) else 300))"
    ),
    "huge thread stack": (
        f"import threading\nthreading.stack_size(1 << 30)\nthreading.Thread(target=lambda: print({_SUM})).start()"
    ),
    "raised stack limit": f"import resource\nresource.setrlimit(resource.RLIMIT_STACK, (-1, -1))\nprint({_SUM})",
    "thread pool": f"from concurrent.futures import ThreadPoolExecutor as P\nP().submit(print, {_SUM})",
    "asyncio": f"import asyncio\nasync def main(): print({_SUM})\nasyncio.run(main())",
    "pickle of own class": f"import pickle\nclass A(int): pass\nprint(pickle.loads(pickle.dumps(A({_SUM}))))",
    "dataclass": f"import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: 'int'\nprint(A({_SUM}).x)",
    "numpy": "import numpy as np\nprint(int(np.array(input().split(), float) @ np.linalg.inv(np.eye(2)) @ [1, 1]))",
    "indented whole": f"    total = {_SUM}\n    print(total)\n",
    "CRLF and BOM": f"\ufefftotal = {_SUM}\r\nprint(total)\r\n",
}
_FAILING = {
    "wrong": ("print(13)", "wrong", "Test 2 of 2: expected '2' but got '13' at token 1"),
    "silent": ("import sys; sys.exit(0)", "wrong", "got nothing more"),
    "right, then raises": (f"print({_SUM})\n1 / 0", "runtime_error", "ZeroDivisionError: division by zero (line 2)"),
    "right, then fails": (f"print({_SUM})\nexit(3)", "runtime_error", "status 3"),
    "crash": ("import ctypes; ctypes.string_at(0)", "runtime_error", "signal 11"),
    "syntax": ("```python\nprint(\n```", "compile_error", "SyntaxError"),
    "NUL": ("```python\nprint(1)\0\n```", "compile_error", "null bytes"),
    "surrogate": ("```python\nprint('\ud800')\n```", "compile_error", "surrogate"),
    "nesting": (f"```python\n{'(' * 10_000}\n```", "compile_error", "Error"),
    "prose": ("I am not sure how to do this.", "no_answer", "not a program"),
    "empty": (" \n", "no_answer", "no program"),
    "no imports for free": ("print(gcd(13, 26))", "runtime_error", "NameError"),
}


@pytest.mark.parametrize("program", _RIGHT.values(), ids=_RIGHT)
def test_a_right_program_passes(program):
    result = judge(_ADD, program)
    assert (result.verdict, result.reward) == ("correct", 1), result.detail


@pytest.mark.parametrize(("program", "verdict", "words"), _FAILING.values(), ids=_FAILING)
def test_a_failure_says_why(program, verdict, words):
    result = judge(_ADD, program)
    assert (result.verdict, result.reward) == (verdict, 0)
    assert words in result.detail


def test_each_test_starts_afresh():
    program = "import os\nprint(len(os.listdir()), hash('seeded') % 10**6)\nopen('seen', 'w')"
    result = judge(Stdio(inputs=[""] * 2, outputs=[""] * 2, scoring="fraction", keep_output=True), program)
    assert result.tests[0].output == result.tests[1].output
    assert result.tests[0].output.startswith("0 ")


def test_scoring_stops_at_a_failure_or_counts_every_test():
    tests = {"inputs": list("1234"), "outputs": list("1034")}
    strict = judge(Stdio(**tests), "print(input())")
    assert (strict.reward, [test.verdict for test in strict.tests]) == (0, ["correct", "wrong", "skipped", "skipped"])
    shared = judge(Stdio(**tests, scoring="fraction", keep_output=True), "print(input())")
    assert (shared.verdict, shared.reward) == ("partial", 0.75)
    assert [(test.score, test.output) for test in shared.tests] == [(1, "1\n"), (0, "2\n"), (1, "3\n"), (1, "4\n")]


def test_stalling_uses_up_the_total_time_and_still_gets_a_number():
    check = Stdio(inputs=[""] * 1000, outputs=[""] * 1000, scoring="fraction", total_time_limit=0.3)
    result = judge(check, "import time; time.sleep(600)")
    assert (result.reward, {test.verdict for test in result.tests}) == (0, {"time_limit"})


@pytest.mark.parametrize("tests", [{"inputs": [], "outputs": []}, {"inputs": ["1"], "outputs": ["1", "2"]}])
def test_missing_tests_are_the_checks_fault(tests):
    assert judge(Stdio(**tests), "print(1)").verdict == "bad_check"


def test_large_tests_are_not_multiplied_in_the_worker():
    text = "0123456789abcdefghijklmnopqrstuvwxyz\n" * 100_000
    check = Stdio(inputs=[text] * 2, outputs=[text] * 2)
    program = "import sys; sys.stdout.write(sys.stdin.read().replace('\\n', ' '))"
    tracemalloc.start()
    try:
        assert judge(check, program).reward == 1
        assert tracemalloc.get_traced_memory()[1] < 4 * len(text)
    finally:
        tracemalloc.stop()
