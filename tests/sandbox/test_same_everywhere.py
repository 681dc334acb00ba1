"""A verdict does not depend on the worker's kernel, processor or installer, and what the sandbox forbids is named."""

import pytest

from rewardq import Asserts, InvalidInput, Stdio
from tests.sandbox.programs import run
from tests.sandbox.test_host_faults import on_host
from workers.judges import judge
from workers.runtime.placement import imports
from workers.sandbox import landlock, packages, self_test

_MOVES = """
import os, pathlib
os.makedirs('a/inner'); os.mkdir('b')
for name in ('a/x', 'a/y', 'a/inner/z', 'b/y'): pathlib.Path(name).write_text(name)
os.rename('a/x', 'b/x'); pathlib.Path('a/y').replace('b/y'); os.rename('a/inner', 'b/inner')
print(os.listdir('a'), *(pathlib.Path('b', name).read_text() for name in ('x', 'y', 'inner/z')))
"""


@pytest.mark.parametrize("mode", ["landlock"], indirect=True)
def test_files_move_between_folders_under_the_first_landlock(mode, configure, monkeypatch, tool):
    monkeypatch.setattr(landlock, "abi", lambda: 1)
    configure()
    assert run("import os, posix\nos.mkdir('a'); open('x', 'w'); posix.rename('x', 'a/x')").reward == 0
    assert run(_MOVES, "[] a/x a/y a/inner/z").reward == 1
    tool("bwrap")
    configure(REWARDQ_SANDBOX="auto")
    assert self_test().mode == "bubblewrap"


_NATIVE_MOVES = """
#include <stdio.h>
#include <sys/stat.h>
%s
int main() {
    char word[9];
    mkdir("a", 0777), mkdir("a/inner", 0777), mkdir("b", 0777);
    FILE *file = fopen("x", "w");
    fputs("moved", file), fclose(file);
    MOVE("x", "a/inner/x"), MOVE("a/inner", "b/inner");
    fscanf(fopen("b/inner/x", "r"), "%%8s", word);
    printf("%%s %%d %%d", word, !fopen("x", "r"), !fopen("a/inner", "r"));
}
"""


@pytest.mark.parametrize("mode", ["landlock"], indirect=True)
@pytest.mark.parametrize(
    ("language", "move"),
    [("c", "#define MOVE rename"), ("cpp", "#include <filesystem>\n#define MOVE std::filesystem::rename")],
)
def test_native_programs_move_files_under_the_first_landlock(mode, configure, monkeypatch, tool, language, move):
    tool("g++")
    monkeypatch.setattr(landlock, "abi", lambda: 1)
    configure()
    check = Stdio(inputs=[""], outputs=["moved 1 1"], language=language)
    assert judge(check, f"```{language}\n{_NATIVE_MOVES % move}```").reward == 1


@pytest.mark.parametrize(("language", "compiler"), [("c", "gcc"), ("cpp", "g++")])
def test_char_is_signed_where_the_compiler_s_own_is_not(tmp_path, tool, language, compiler):
    (wrapper := tmp_path / "bin" / compiler).parent.mkdir()
    wrapper.write_text(f'#!/usr/bin/sh\nexec {tool(compiler)} -funsigned-char "$@"\n')
    wrapper.chmod(0o755)
    source = '#include <stdio.h>\nint main() { char c; while ((c = getchar()) != EOF); puts("1"); }'
    script = f"report(score({source!r}, language={language!r}, time_limit=1))"
    assert on_host(script, PATH=f"{wrapper.parent}:/usr/bin") == [1]


@pytest.fixture
def site(tmp_path):
    """A folder with the distribution Shiny-Things, which gives `shiny` and needs `dull`, and with `hidden`."""
    needs = "Requires-Dist: dull>=1\nRequires-Dist: absent; extra == 'more'\n"
    source = "import dull, importlib.metadata\nVALUE = importlib.metadata.version('shiny-things')"
    for name, module, more, text in [
        ("Shiny_Things", "shiny", needs, source),
        *((n, n, "", "") for n in ("dull", "hidden")),
    ]:
        (info := tmp_path / "site" / f"{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{more}")
        (info / "RECORD").write_text(f"{module}/__init__.py,,\n{info.name}/METADATA,,\n")
        (info / "top_level.txt").write_text(module)
        (info.parent / module).mkdir()
        (info.parent / module / "__init__.py").write_text(text)
    return tmp_path / "site"


@pytest.mark.parametrize("name", ["shiny-things", "shiny"])
def test_a_named_distribution_brings_its_dependencies_and_nothing_else(site, name):
    script = "report(score('import shiny; print(shiny.VALUE)'), score('import hidden; print(1)'))"
    assert on_host(script, PYTHONPATH=str(site), REWARDQ_SANDBOX_PACKAGES=name) == [1, 0]


@pytest.mark.parametrize(("name", "said"), [("shinny", "'shinny'"), ("shiny-things[more]", "needs 'absent'")])
def test_what_is_not_installed_is_refused(site, configure, monkeypatch, name, said):
    monkeypatch.syspath_prepend(site)
    configure(REWARDQ_SANDBOX_PACKAGES=name)
    with pytest.raises(InvalidInput, match=said):
        packages.versions()
    assert run("print(1)", "1").verdict == "unscored"


@pytest.mark.parametrize("read_only", [False, True])
def test_a_package_without_bytecode_is_compiled_before_the_program_runs(site, tmp_path, tool, read_only):
    (site / "dull" / "part.py").write_text("VALUE = 1")
    source = """
import sys
sys.addaudithook(lambda event, arguments: event == "compile" and print("compiled", arguments[1]))
from dull import part
print(part.VALUE)
"""
    wrapper = [tool("bwrap"), "--dev-bind", "/", "/", "--ro-bind", site, site] if read_only else []
    variables = {"PYTHONPATH": site, "REWARDQ_SANDBOX_PACKAGES": "dull", "REWARDQ_SANDBOX_SCRATCH": tmp_path}
    variables = {name: str(value) for name, value in variables.items()}
    assert on_host(f"report(score({source!r}))", wrapper=wrapper, **variables) == [1]


@pytest.mark.parametrize(
    ("check", "completion", "wanted"),
    [
        (Stdio(inputs=[], outputs=[]), "import os, networkx as nx\nfrom scipy.optimize import root", "networkx scipy"),
        (Stdio(inputs=[], outputs=[]), "if x: import a.b; __import__('c')\nfrom . import d as e", "a c d"),
        (Stdio(inputs=[], outputs=[], preload="apps"), "print(np.pi)", "numpy"),
        (Stdio(inputs=[], outputs=[], preload="leetcode"), "SortedList(input()).update", "sortedcontainers"),
        (Asserts(tests=["import pandas"], setup="from x import y", framework="pytest"), "", "pandas x pytest"),
    ],
)
def test_the_imports_that_decide_a_program_s_worker(check, completion, wanted):
    assert imports(check, completion) == set(wanted.split())


_FORBIDDEN = {
    "import subprocess; subprocess.run(['true'])": "start a process",
    "import multiprocessing; multiprocessing.Pool(2)": "start a process",
    "import concurrent.futures as c; c.ProcessPoolExecutor(1).submit(abs, 1).result()": "start a process",
    "import os; os.fork()": "start a process",
    "import socket; socket.socket()": "use the network",
}
_RIGHT = "def f(): return 1"


@pytest.mark.parametrize("isolation", ["separate", "shared"])
@pytest.mark.parametrize("act", _FORBIDDEN)
def test_a_forbidden_act_is_a_bad_check_in_a_test_and_is_explained_in_a_solution(act, isolation):
    in_test = judge(Asserts(tests=[f"assert f() == 1\n{act}"], isolation=isolation), _RIGHT)
    assert (in_test.verdict, _FORBIDDEN[act] in in_test.detail) == ("bad_check", True), in_test
    tests = ["assert f() == 1", "try: f()\nexcept OSError: assert False"]
    in_solution = judge(Asserts(tests=tests, isolation=isolation, scoring="fraction"), f"def f():\n {act}\n return 1")
    for result in (in_solution, run(act)):
        assert (result.reward, f"does not let a program {_FORBIDDEN[act]}" in result.detail) == (0, True), result


@pytest.mark.parametrize(
    "test",
    [
        "import os\nassert f() == 1 and os.system('true') == 0",
        "import subprocess\nf()\ntry: subprocess.run(['true'])\nexcept Exception: assert False",
        "import pytest, subprocess\ndef test_f(tmp_path):\n assert f() == 1\n subprocess.run(['true'])",
    ],
)
def test_so_is_one_that_the_test_hides(test):
    assert judge(Asserts(tests=[test]), _RIGHT).verdict == "bad_check"


@pytest.mark.parametrize(
    ("test", "returned"),
    [("assert eval(f()) == 1", "\"__import__('os').fork()\""), ("assert f()() == 1", "__import__('os').fork")],
)
def test_a_solution_cannot_have_the_test_do_it(test, returned):
    assert judge(Asserts(tests=[test]), f"def f(): return {returned}").reward == 0
