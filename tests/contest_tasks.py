"""Small problems, and the ways in which a solution can go. They include little, to compile quickly."""

import rewardq
from rewardq import Checker, Subtask


def fenced(code, tag="cpp"):
    return f"Here is my solution.\n```{tag}\n{code}\n```"


def main(body, tag="cpp"):
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "unistd"))
    return fenced(f"{headers}int main(int argc, char **argv) {{ {body} }}", tag)


def outcomes(client, check, completions):
    return [(result.verdict, result.reward) for result in client.score(check, list(completions)).results]


def only(client, check, completion):
    return client.score(check, [completion]).results[0]


# Statements that are C and C++ alike, by the verdict that they bring.
FAULTS = {
    "time_limit": "for (volatile int spin = 0;; spin = 1);",
    "memory_limit": "for (;;) { volatile char *page = (volatile char *)malloc(4096); *page = 1; }",
    "runtime_error": "*(volatile int *)0 = 1;",
    "compile_error": "this is not a program;",
}

ADD = 'long long a, b; scanf("%lld %lld", &a, &b); printf("%lld\\n", a + b);'


def sums(**fields):
    fields = {"language": "cpp", "time_limit": 0.5, "memory_limit_mb": 64, **fields}
    return rewardq.Stdio(inputs=["1 2\n", "4000000000 5\n"], outputs=["3\n", "4000000005\n"], **fields)


def twice(body):
    """A solution of `doubling`."""
    return fenced(f'#include <stdlib.h>\n#include "twice.h"\nlong long twice(long long n) {{ {body} }}')


GRADER = """\
#include <cstdio>
#include "twice.h"
#ifndef EVAL
#error the macro is missing
#endif
int main() { long long n; std::scanf("%lld", &n); std::printf("%lld\\n", twice(n)); }
"""

# Full marks for the answer, and a quarter for a number next to it.
NEAR = Checker(
    protocol="cms",
    source="""\
#include <cstdio>
#include <cstdlib>
int main(int, char **argv) {
    long long wanted, got;
    std::fscanf(std::fopen(argv[2], "r"), "%lld", &wanted);
    if (std::fscanf(std::fopen(argv[3], "r"), "%lld", &got) != 1) return std::puts("0") < 0;
    std::puts(got == wanted ? "1" : std::llabs(got - wanted) == 1 ? "2.5e-01" : "0");
    std::fprintf(stderr, "off by %lld\\n", got - wanted);
}
""",
)


def doubling(**fields):
    """A batch task with a grader, whose second subtask holds the tests of the first."""
    numbers = {"one": 1, "two": 2, "big": 10**6, "huge": 10**12}
    defaults = {
        "name": "twice",
        "tests": {name: (f"{number}\n", f"{2 * number}\n") for name, number in numbers.items()},
        "subtasks": [
            Subtask(name="small", points=30, tests=["one", "two"]),
            Subtask(name="large", points=70, tests=["one", "two", "big", "huge"]),
        ],
        "headers": {"twice.h": "long long twice(long long n);\n"},
        "graders": {"grader.cpp": GRADER},
        "time_limit": 0.5,
        "memory_limit_mb": 64,
    }
    return rewardq.Contest(**{**defaults, **fields})
