"""Tasks with a manager, through a real worker."""

import pytest

import rewardq
from rewardq import Checker, Manager
from tests.contest_tasks import FAULTS, fenced, main, only, outcomes

pytestmark = pytest.mark.slow

# It trusts the solution, as real ones do: it aborts on what it cannot read, and does not ignore SIGPIPE.
GUESSING = """\
#include <cassert>
#include <cstdio>
int main(int, char **argv) {
    FILE *to = std::fopen(argv[2], "w"), *from = std::fopen(argv[1], "r");
    int secret, guess = -1, asked = 0;
    std::scanf("%d", &secret);
    while (guess != secret) {
        assert(std::fscanf(from, "%d", &guess) == 1);
        if (++asked > 100) return std::fputs("too many guesses", stderr), std::puts("0") < 0;
        std::fprintf(to, "%d\\n", (secret > guess) - (secret < guess));
        std::fflush(to);
    }
    std::puts(asked <= 7 ? "1" : "0.5");
}
"""
STUB = """\
#include <cstdio>
#include <cstdlib>
void play();
FILE *from = stdin, *to = stdout;
int ask(int guess) {
    std::fprintf(to, "%d\\n", guess), std::fflush(to);
    int hint;
    if (std::fscanf(from, "%d", &hint) != 1 || !hint) std::exit(0);
    return hint;
}
int main(int argc, char **argv) {
    if (argc == 3) from = std::fopen(argv[1], "r"), to = std::fopen(argv[2], "w");
    play();
}
"""
BISECT = "for (int low = 0, high = 99, mid;;) ask(mid = (low + high) / 2) > 0 ? low = mid + 1 : high = mid - 1;"


def guessing(solution_io):
    return rewardq.Contest(
        tests={"low": ("3\n", ""), "high": ("77\n", "")},
        graders={"stub.cpp": STUB},
        manager=Manager(source=GUESSING, solution_io=solution_io),
        time_limit=0.3,
        memory_limit_mb=64,
    )


def play(body):
    headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    return fenced(f"{headers}int ask(int); extern FILE *to;\nvoid play() {{ {body} }}")


def in_python(source, *, expected="", checker=None, **fields):
    manager = Manager(source=f"import os, sys\n{source}", language="python", **fields)
    return rewardq.Contest(language="python", tests={"a": ("5", expected)}, manager=manager, checker=checker)


@pytest.mark.parametrize("solution_io", ["stdio", "fifo"])
def test_each_kind_of_solution_gets_its_verdict(client, solution_io):
    bodies = {"correct": BISECT, "partial": "for (int n = 0;; n++) ask(n);", "wrong": "for (;;) ask(0);", **FAULTS}
    found = outcomes(client, guessing(solution_io), map(play, bodies.values()))
    assert found == [(verdict, {"correct": 1, "partial": 0.5}.get(verdict, 0)) for verdict in bodies]


@pytest.mark.parametrize("solution_io", ["stdio", "fifo"])
def test_solution_cannot_escape_its_zero_by_breaking_the_manager(client, solution_io):
    bodies = ['fputs("garbage", to);', "", "fclose(to); pause();", "pause();"]
    found = outcomes(client, guessing(solution_io), map(play, bodies))
    assert found == [("wrong", 0), ("wrong", 0), ("time_limit", 0), ("time_limit", 0)]


def test_solution_that_never_opens_its_fifos_is_wrong(client):
    check = rewardq.Contest(tests={"a": ("3", "")}, manager=Manager(source=GUESSING, solution_io="fifo"))
    completions = [main('puts("1");'), main("unlink(argv[1]); unlink(argv[2]);")]
    assert outcomes(client, check, completions) == [("wrong", 0)] * 2


@pytest.mark.parametrize("solution_io", ["stdio", "fifo"])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("os.abort()", "signal 6"),
        ("def (", "does not compile"),
        ("print('hello')", "printed 'hello'"),
        ("open(sys.argv[2], 'w'), open(sys.argv[1]); raise KeyError", "KeyError"),
        ("to = open(sys.argv[2], 'w')\nwhile True: pass", "CPU time"),
    ],
)
def test_manager_that_fails_by_itself_is_a_bad_check(client, solution_io, source, words):
    check = in_python(source, solution_io=solution_io, time_limit=0.3)
    for result in client.score(check, ["print(1)", "raise SystemExit(1)"]).results:
        assert (result.verdict, result.reward) == ("bad_check", None)
        assert words in result.detail


def test_manager_that_does_not_compile_is_a_bad_check(client):
    result = only(client, rewardq.Contest(tests={"a": ("", "")}, manager=Manager(source="oops")), main(""))
    assert result.verdict == "bad_check"
    assert result.detail.startswith("The manager does not compile: manager.cpp:1")


@pytest.mark.parametrize("solution_io", ["stdio", "fifo"])
def test_processes_get_their_index_and_may_be_served_one_after_another(client, solution_io):
    manager = """
value = input()
for index in range(3):
    with open(sys.argv[2 + 2 * index], "w") as to:
        to.write(value)
    value = open(sys.argv[1 + 2 * index]).read()
print(int(value == sys.argv[7]))
"""
    solution = """
import sys
source, sink = (open(sys.argv[1]), open(sys.argv[2], "w")) if len(sys.argv) > 2 else (sys.stdin, sys.stdout)
sink.write(source.read() + sys.argv[-1])
"""
    check = in_python(manager, solution_io=solution_io, processes=3, arguments=("5012",))
    assert outcomes(client, check, [solution, "print()"]) == [("correct", 1), ("wrong", 0)]


def test_either_side_may_write_on_after_the_other_has_gone(client):
    manager = "to = open(sys.argv[2], 'w'); open(sys.argv[1]).readline(); to.write('x' * 300_000); to.close(); print(1)"
    assert outcomes(client, in_python(manager), ["print(1)"]) == [("correct", 1)]
    assert outcomes(client, in_python("open(sys.argv[2], 'w'); print(1)"), ["print('x' * 300_000)"]) == [("correct", 1)]


@pytest.mark.parametrize(("said", "expected", "reward"), [("1", "", 1), ("1", "1", 0.25), ("log", "", 0.25)])
def test_checker_grades_what_the_manager_prints_unless_that_is_the_score(client, said, expected, reward):
    source = f"import sys; print(0.25 * (open(sys.argv[3]).read().strip() == {said!r}))"
    checker = Checker(protocol="cms", language="python", source=source)
    check = in_python(f"open(sys.argv[2], 'w'); print({said!r})", expected=expected, checker=checker)
    assert only(client, check, "print()").reward == reward


def test_solution_does_not_get_the_test(client):
    manager = "open(sys.argv[2], 'w'); print(int(open(sys.argv[1]).read() == \"'' ['m_to_u0', 'u0_to_m']\"))"
    solution = "import os, sys; open(sys.argv[2], 'w').write(f'{sys.stdin.read()!r} {sorted(os.listdir())}')"
    assert only(client, in_python(manager, solution_io="fifo"), solution).reward == 1
