"""What `Client.run` gives back, from real workers."""

import asyncio
import subprocess
import sys
from importlib.util import find_spec

import pytest

from rewardq import AsyncClient, InvalidInput, RunResult, Verdict, check_from

pytestmark = pytest.mark.slow


def test_a_snippet_gets_its_input_and_gives_both_streams(client):
    run = client.run("import sys\nprint(input().upper())\nprint('note', file=sys.stderr)", stdin="héllo\n")
    assert (run.stdout, run.stderr, run.exit_status, run.verdict) == ("HÉLLO\n", "note\n", 0, "correct")
    assert run.text == "HÉLLO\nnote\n"
    assert 0 < run.cpu_seconds <= run.wall_seconds


LIKE_PYTHON = {
    "traceback": "def f(n):\n    return 1 / n\nprint('before')\nf(0)",
    "chained": "try:\n    {}['k']\nexcept KeyError as error:\n    raise ValueError('two\\nlines') from error",
    "library frames": "import json\njson.loads('{')",
    "syntax": "print('never')\nif x = 1: pass",
    "late syntax": "print('never')\nreturn",
    "caught": "import traceback\ntry:\n    1 / 0\nexcept Exception:\n    traceback.print_exc()",
    "replaced call": "import os\ntry:\n    os.truncate('none', 0)\nexcept OSError:\n    1 / 0",
    "import": "import no_such_module",
    "after chdir": "import os\nos.mkdir('in')\nos.chdir('in')\n[][0]",
    "thread": "import threading\nthreading.Thread(target=lambda: 1 / 0, name='t').start()",
    "hook": "import sys\nsys.excepthook = lambda *error: print('hooked')\n1 / 0",
    "warning": "import warnings\nwarnings.warn('careful')",
    "status": "import sys\nsys.exit(251)",
    "message": "exit('stop')",
    "endings": "import atexit\natexit.register(print, 1)\nclass A:\n  def __del__(_): print(2)\na = A()\n1 / 0",
    "source": "import inspect\ndef f(): pass\nprint(inspect.getsource(f), __name__)",
    "marks": "\ufeffprint('```python')\r\nprint('</think>')\r\n",
    "streams": "import sys\nfor s in sys.stdout, sys.stderr: s.buffer.write(f'{s.name} {s.mode}'.encode())",
    "empty": "",
}


@pytest.mark.parametrize("code", LIKE_PYTHON.values(), ids=LIKE_PYTHON)
def test_a_snippet_prints_and_exits_as_under_python_itself(client, tmp_path, code):
    (tmp_path / "main.py").write_bytes(code.encode())
    real = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    run = client.run(code)
    expected = real.stdout, real.stderr.replace(f"{tmp_path}/", ""), real.returncode
    assert (run.stdout, run.stderr, run.exit_status) == expected


@pytest.mark.parametrize(
    ("code", "options", "verdict", "status", "said"),
    [
        ("1 +", {}, "compile_error", 1, "SyntaxError"),
        ("'\ud800'", {}, "compile_error", 1, "SyntaxError"),
        ("raise SystemExit(3)", {}, "runtime_error", 3, "exited with status 3"),
        ("import os\nos.abort()", {}, "runtime_error", -6, "signal 6"),
        ("def f(): f()\nf()", {}, "runtime_error", 1, "RecursionError"),
        ("bytearray(1 << 40)", {}, "memory_limit", 1, "MemoryError"),
        ("x = b'1' * (200 << 20)", {"memory_limit_mb": 64}, "memory_limit", None, "more than 64 MiB"),
        ("import time\ntime.sleep(60)", {"wall_time_limit": 0.2}, "time_limit", None, "asleep after 0.2 s"),
        ("while True: print('x' * 99999)", {}, "output_limit", None, "more than 32 MiB"),
        ("import os\nwhile True: os.write(2, b'x' * 99999)", {}, "output_limit", None, "more than 32 MiB"),
    ],
)
def test_the_model_is_told_how_its_snippet_ended(client, code, options, verdict, status, said):
    run = client.run(code, **options)
    assert (run.verdict, run.exit_status, run.ok) == (verdict, status, False)
    assert said in run.text[-300:]


STUCK = {
    "python": "print('line')\nprint('rest', end='')\nsum(range(10**15))",
    "c": '#include <stdio.h>\nint main(void) { printf("line\\nrest"); for (;;); }',
    "cpp": """#include <iostream>
int main() { std::ios::sync_with_stdio(false); std::cout << "line\\n" << "rest"; for (volatile int i = 1; i;); }""",
}


@pytest.mark.parametrize("language", STUCK)
def test_what_was_printed_before_a_time_out_is_kept(client, tool, language):
    tool("g++")
    run = client.run(STUCK[language], language=language, time_limit=0.3)
    assert (run.verdict, run.stdout, run.exit_status) == ("time_limit", "line\nrest", None)
    assert run.text == "line\nrest\nThe program used more than 0.3 s of CPU time."


def test_a_time_out_is_never_due_to_the_unbuffered_output(client):
    code = "import sys\nprint('x' * 100_000)\nwhile {}: pass"
    slow, stuck = client.run_many([code.format("sys.stdout.write_through"), code.format(1)], time_limit=0.3)
    assert (slow.verdict, stuck.verdict) == ("correct", "time_limit")
    assert slow.stdout == stuck.stdout
    assert client.run("print(1)\nwhile 1: pass", time_limit=0.1, buffered=True).stdout == ""


@pytest.mark.parametrize("language", ["c", "C++"])
def test_a_compiled_snippet_has_its_headers_files_and_errors(client, tool, language):
    tool("g++")
    code = """#include <stdio.h>
#include "lib/add.h"
int main(void) {
    int a, b;
    if (scanf("%d", &a) + fscanf(fopen("b.txt", "r"), "%d", &b) != 2) return 1;
    fprintf(fopen("sum", "w"), "%d", ADD(a, b));
    fputs("done", stderr);
    return 7;
}"""
    files = {"lib/add.h": "#define ADD(a, b) a + b\n", "b.txt": "40", "main.c": "", "main.cpp": ""}
    run, broken = client.run_many(
        [code, "int main(void) { return missing; }"], language=language, stdin="2", files=files, fetch_files=["sum"]
    )
    assert (run.exit_status, run.stderr, run.files) == (7, "done", {"sum": b"42"})
    assert (broken.verdict, broken.exit_status) == ("compile_error", None)
    assert "return missing;" in broken.text


def test_long_output_keeps_both_ends_and_a_mark(client):
    run = client.run("print('a' * 500 + 'é' * 499)\nraise ValueError('x' * 9000 + ' end')", max_output=400)
    assert run.stdout == f"{'a' * 200}\n[... 600 characters left out ...]\n{'é' * 199}\n"
    assert run.stderr.startswith("Traceback")
    assert run.stderr.endswith(" end\n")
    assert run.truncated
    assert client.run("print('x' * 3_000_000)", max_output=3_000_001).stdout == "x" * 3_000_000 + "\n"


def test_files_go_in_and_come_back(client):
    files = {"main.py": "one = 1", "json.py": "two = 2", "./my data/é.bin": bytes(range(256)), ".hidden": ""}
    code = """import json, main
print(main.one, json.two)
left_open = open('out', 'wb')
left_open.write(open('my data/é.bin', 'rb').read()[::-1])
raise KeyError"""
    run = client.run(code, files=files, fetch_files=["out", "missing", "my data", "out/below", ".hidden"])
    assert (run.stdout, run.files) == ("1 2\n", {"out": bytes(range(255, -1, -1)), ".hidden": b""})
    assert client.run("import os\nprint(os.listdir())").stdout == "['main.py']\n"


def test_no_link_or_special_file_comes_back(client, tmp_path):
    (tmp_path / "secret").write_text("secret")
    code = f"""import os
for make in (
    lambda: os.symlink('{tmp_path}/secret', 'link'),
    lambda: os.symlink('{tmp_path}', 'folder'),
    lambda: os.link('{tmp_path}/secret', 'hard'),
    lambda: os.rename('{tmp_path}/secret', 'moved'),
    lambda: os.mkfifo('fifo'),
):
    try:
        make()
    except OSError:
        print('refused')"""
    run = client.run(code, fetch_files=["link", "folder/secret", "hard", "moved", "fifo"])
    assert (run.stdout, run.files) == ("refused\n" * 5, {})


def test_a_file_that_does_not_fit_is_named_and_never_cut(client):
    code = "for name, size in ('a', 5), ('b', 32 << 20), ('c', 1): open(name, 'w').truncate(size)"
    run = client.run(code, fetch_files=["a", "b", "c"])
    assert (run.verdict, run.files) == ("output_limit", {"a": bytes(5), "c": bytes(1)})
    assert "'b' did not fit" in run.text


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("x = 'é'\nx * 2", "'éé'\n"),
        ("1\n2  # last", "2\n"),
        ("'é' ;", ""),
        ("print(3)", "3\n"),
        ("for n in (1, 2): n", ""),
        ("# nothing", ""),
    ],
)
def test_echo_prints_a_last_expression_as_a_notebook_does(client, code, printed):
    run = client.run(code, echo=True)
    assert (run.stdout, run.stderr) == (printed, "")


def test_earlier_cells_leave_their_state_and_no_output(client):
    cells = [
        "import os, sys\nprint('old', sys.stdin.read())\nos.write(2, b'old')\nx = 1",
        "x += 1\n1 / 0\nx = 0",
        "not Python",
        "def f(n):\n    return n / 0\nopen('kept', 'w').write('file')\nexit()",
        "x * 10",
    ]
    run = client.run("print(x, _, input(), open('kept').read())\nf(1)", cells=cells, stdin="new", echo=True)
    assert run.stdout == "2 20 new file\n"
    assert 'File "cell_4.py", line 2, in f\n    return n / 0' in run.stderr
    assert "old" not in run.stderr


def test_a_snippet_that_an_earlier_cell_kept_from_running_is_not_ok(client):
    run = client.run("print(1)", cells=["import os\nos._exit(0)"])
    assert (run.verdict, run.text) == ("runtime_error", "The program exited with status 0 while an earlier cell ran.")


def test_equal_snippets_are_each_run(client):
    imports = "import random, numpy, sympy" + (", pandas" if find_spec("pandas") else "")
    runs = client.run_many([f"{imports}\nprint(random.random(), numpy.random.rand(), sympy.randprime(2, 9**19))"] * 6)
    assert len({number for run in runs for number in run.stdout.split()}) == 18


def test_the_async_client_runs_snippets_with_their_own_options_in_order(cluster_url):
    async def main():
        async with AsyncClient(cluster_url) as client:
            snippets = ["input()", {"code": "input()", "stdin": "own"}, {"code": "3", "echo": False}, "4"]
            return await client.run("1", echo=True), await client.run_many(snippets, stdin="common", echo=True)

    one, many = asyncio.run(main())
    assert [run.stdout for run in (one, *many)] == ["1\n", "'common'\n", "'own'\n", "", "4\n"]


def test_no_snippets_give_no_results(client):
    assert client.run_many([]) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({field: {name: ""} if field == "files" else [name]}, "not a name inside the working folder")
            for field in ("files", "fetch_files")
            for name in ("../x", "a/../../x", "/tmp/x", "", ".", "a\0b", "\ud800", "x" * 201)
        ),
        ({"files": {"a": "", "a/b": ""}}, "as a file and as a folder"),
        ({"files": {"a": "", "./a": ""}}, "twice"),
        ({"files": {"a": 1}}, "'a' must be text or bytes"),
        ({"files": ["a"]}, "must map file names"),
        ({"fetch_files": "out.txt"}, "must be a list"),
        ({"cells": ["1"] * 257}, "the limit is 256"),
        ({"cells": ["1"], "language": "c"}, "not for C"),
        ({"language": "java"}, "one of python, cpp, c, not 'java'"),
        ({"time_limit": 0}, "time_limit"),
        ({"stdn": ""}, "unknown option 'stdn'"),
        ({"code": None}, "`code` must be text"),
    ],
)
def test_bad_input_is_refused_with_its_place(client, options, message):
    with pytest.raises(InvalidInput, match=f"snippet 1: .*{message}"):
        client.run_many(["1", {"code": "2", **options}])


def test_a_row_cannot_ask_for_a_run_as_its_reward():
    with pytest.raises(InvalidInput, match="`kind` must be one of"):
        check_from({"kind": "run"})


def test_our_fault_is_not_in_the_text_for_the_model():
    text = RunResult(verdict=Verdict.UNSCORED, detail="The disk of /scratch is full.").text
    assert "scratch" not in text
    assert "no fault of the code" in text
