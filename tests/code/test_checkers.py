"""Checkers of each protocol, through a real worker."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rewardq
from rewardq import Checker
from tests.contest_tasks import FAULTS, NEAR, main, only, outcomes, sums
from workers.code.checkers.protocols import PROTOCOLS
from workers.judges import judge

pytestmark = pytest.mark.slow

# Each accepts any divisor of the input other than 1, and fails if the expected output is not where it should be.
TESTLIB = """\
#include "lib/quit.h"
int main(int, char **argv) {
    int n = read(argv[1]), got = read(argv[2]);
    if (read(argv[3]) != 2) quit(3, "FAIL bad answer");
    if (got == n) quit(7, "points 0.5 trivial");
    quit(got > 1 && n % got == 0 ? 0 : 1, "judged");
}
"""
QUIT = """\
#include <cstdio>
#include <cstdlib>
void quit(int status, const char *words) { std::fputs(words, stderr); std::exit(status); }
int read(char *path) { int n; if (std::fscanf(std::fopen(path, "r"), "%d", &n) != 1) quit(2, "format"); return n; }
"""
IN_PYTHON = """\
import sys
n, {order} = (int(open(path).read()) for path in sys.argv[1:])
assert wanted == 2
right = got > 1 and n % got == 0
{verdict}
"""


def python_checker(protocol, verdict):
    order = "got, wanted" if protocol == "testlib" else "wanted, got"
    return Checker(protocol=protocol, language="python", source=IN_PYTHON.format(order=order, verdict=verdict))


CHECKERS = {
    "testlib": (Checker(protocol="testlib", source=TESTLIB, headers={"lib/quit.h": QUIT}), 0.5),
    "testlib-python": (python_checker("testlib", "sys.exit(0 if right else 1)"), 1),
    "cms-python": (python_checker("cms", "print(0.25 if got == n else int(right))"), 0.25),
    "open-r1": (python_checker("open-r1", "print(50 if got == n else 100 * right)"), 0),
}


def divisor(checker, **fields):
    return rewardq.Stdio(inputs=["12\n"], outputs=["2\n"], checker=checker, **fields)


@pytest.mark.parametrize("name", CHECKERS)
def test_checker_grades_python_solutions(client, name):
    checker, for_trivial = CHECKERS[name]
    completions = ["print(2)", "print(3)", "print(12)", "print(5)", "print('garbage')", "print(end='')"]
    assert client.score(divisor(checker), completions).rewards == [1, 1, for_trivial, 0, 0, 0]


@pytest.mark.parametrize("name", ["testlib", "open-r1"])
def test_checker_grades_compiled_solutions_that_end_well(client, name):
    bodies = {"correct": 'puts("3");', "wrong": 'puts("5");', **FAULTS}
    check = divisor(CHECKERS[name][0], language="c", time_limit=0.5, memory_limit_mb=64)
    found = outcomes(client, check, (main(body, "c") for body in bodies.values()))
    assert found == [(verdict, float(verdict == "correct")) for verdict in bodies]


def test_partial_score_comes_with_the_checkers_message(client):
    result = only(client, sums(language="python", checker=NEAR), "print(sum(map(int, input().split())) + 1)")
    assert (result.verdict, result.reward) == ("partial", 0.25)
    assert "off by 1" in result.detail


@pytest.mark.parametrize(
    ("protocol", "language", "source", "words"),
    [
        ("cms", "cpp", '#include "testlib.h"', "does not compile"),
        ("cms", "c", "int main() { __builtin_trap(); }", "signal"),
        ("testlib", "c", "int main() { return 3; }", "status 3"),
        ("testlib", "python", "raise KeyError('lost')", "KeyError"),
        ("testlib", "python", "def (", "does not compile"),
        ("cms", "python", "print('ok')", "printed 'ok'"),
        ("cms", "python", "print(7)", "printed '7'"),
        ("cms", "python", "import sys; print(0); print('Judge Failure; Contact staff!', file=sys.stderr)", "staff"),
        ("open-r1", "python", "print(1); exit(1)", "status 1"),
        ("open-r1", "python", "pass", "printed ''"),
        ("open-r1", "python", "while True: pass", "CPU time"),
    ],
)
def test_failing_checker_is_a_bad_check(client, protocol, language, source, words):
    checker = Checker(protocol=protocol, language=language, source=source, time_limit=0.3)
    result = only(client, divisor(checker), "print(3)")
    assert (result.verdict, result.reward) == ("bad_check", None)
    assert words in result.detail


@pytest.mark.parametrize(
    ("source", "rewards"),
    [("import sys; print(int(12 % int(open(sys.argv[3]).read()) == 0))", [1, 0, 0]), ("raise KeyError", [None] * 3)],
)
def test_checker_with_no_expected_output_is_blamed_only_before_it_reads(client, source, rewards):
    checker = Checker(protocol="cms", language="python", source=source)
    check = rewardq.Stdio(inputs=["12"], outputs=[""], checker=checker)
    assert client.score(check, ["print(3)", "print('garbage')", "print(0)"]).rewards == rewards


def test_output_that_stalls_the_checker_is_wrong_and_uses_up_the_total_time(client):
    source = "import sys\nwhile open(sys.argv[3]).read() != '2\\n': pass\nprint(1)"
    checker = Checker(protocol="cms", language="python", source=source, time_limit=1)
    check = rewardq.Stdio(inputs=[""] * 2, outputs=["2\n"] * 2, checker=checker, scoring="fraction", total_time_limit=1)
    result = only(client, check, "print(3)")
    assert (result.reward, [test.verdict for test in result.tests]) == (0, ["wrong", "time_limit"])


def test_open_r1_checker_gets_no_empty_lines(client):
    source = "import sys\nprint(int(open(sys.argv[2]).read() == open(sys.argv[3]).read() == '1\\n2\\n'))"
    checker = Checker(protocol="open-r1", language="python", source=source)
    assert only(
        client, rewardq.Stdio(inputs=[""], outputs=["1\n\n2\n"], checker=checker), "print('\\n1\\n2\\n')"
    ).reward


def test_solution_finds_nothing_of_the_checker_or_of_earlier_tests(client):
    accept = Checker(protocol="cms", language="python", source="print(1)")
    check = rewardq.Stdio(inputs=[""] * 2, outputs=["secret"] * 2, checker=accept, keep_output=True)
    result = only(client, check, "import os; print(os.listdir())")
    assert [test.output for test in result.tests] == ["[]\n"] * 2


@pytest.mark.parametrize(
    ("protocol", "status", "stdout", "stderr", "score"),
    [
        ("cms", 0, b"1e-05\n", b"", 1e-5),
        ("cms", 0, b"0.5\r\nmore\n", b"", 0.5),
        ("cms", 0, b"1 query was used\n", b"", None),
        ("cms", 0, b"nan\n", b"", None),
        ("cms", 0, b"-1\n", b"", None),
        ("cms", 1, b"1\n", b"", None),
        ("testlib", 4, b"", b"extra information", 0),
        ("testlib", 7, b"", b"points 0.75 close", 0.75),
        ("testlib", 7, b"", b"points 75", None),
        ("testlib", -11, b"", b"", None),
        ("open-r1", 0, b" 100\n", b"", 1),
        ("open-r1", 0, b"1\n0\n", b"", None),
    ],
)
def test_verdicts_are_read_by_protocol(protocol, status, stdout, stderr, score):
    assert PROTOCOLS[protocol].score(status, stdout, stderr) == score


TEXTS = st.binary(max_size=20) | st.from_regex(rb"(points )?[-+]?\d*\.?\d*(e-?\d+)?\s?", fullmatch=True)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(sorted(PROTOCOLS)), st.sampled_from([0, 1, 7, -6]), TEXTS, TEXTS)
def test_score_is_between_0_and_1_whatever_a_checker_prints(protocol, status, stdout, stderr):
    score = PROTOCOLS[protocol].score(status, stdout, stderr)
    assert score is None or 0 <= score <= 1


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "import sys\nk, *rest = map(int, open(sys.argv[3]).read().split())\nprint(int(rest[k - 1] == 3))"),
        (
            "c",
            '#include <stdio.h>\nint main(int n, char **v) { int k, x = 0; FILE *f = fopen(v[3], "r");\n'
            'if (fscanf(f, "%d", &k) != 1) return 1; while (k--) if (fscanf(f, "%d", &x) != 1) return 1;\n'
            'printf("%d", x == 3); }',
        ),
    ],
)
def test_an_expected_output_that_is_no_valid_output_spares_no_solution_its_0(language, source):
    check = divisor(Checker(protocol="cms", language=language, source=source))
    programs = ["print(2, 4, 3)", "print('?')", "print(2)", "pass"]
    assert [judge(check, program).reward for program in programs] == [1, 0, 0, 0]


def test_partial_never_comes_with_a_reward_of_0():
    checker = Checker(protocol="cms", language="python", source="import sys\nprint(open(sys.argv[1]).read())")
    result = judge(rewardq.Stdio(inputs=["0.5", "0", "1"], outputs=["x"] * 3, checker=checker), "pass")
    assert (result.verdict, result.reward) == ("wrong", 0)
    assert [test.verdict for test in result.tests] == ["partial", "wrong", "skipped"]
