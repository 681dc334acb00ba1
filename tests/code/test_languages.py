"""C and C++ on standard streams, through a real worker."""

import os
import shutil

import psutil
import pytest
from msgspec.structs import replace

from tests.contest_tasks import ADD, FAULTS, doubling, fenced, main, only, outcomes, sums, twice
from workers.code import languages
from workers.code.build import compiler, toolchain
from workers.judges import judge

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("language", ["cpp", "c"])
def test_each_kind_of_solution_gets_its_verdict(client, language):
    bodies = {"correct": ADD, "wrong": 'puts("3");', "output_limit": 'for (;;) printf("%9999d", 1);', **FAULTS}
    found = outcomes(client, sums(language=language), (main(body, language) for body in bodies.values()))
    assert found == [(verdict, float(verdict == "correct")) for verdict in bodies]


def test_program_is_found_with_or_without_a_fence(client):
    bare = f"#include <cstdio>\nint main() {{ {ADD} }}"
    completions = [bare, main(ADD, "c++") + "\nIt prints:\n```\n3\n```", "I give up.", "Take the set {1, 2}."]
    assert outcomes(client, sums(), completions) == [("correct", 1), ("correct", 1), ("no_answer", 0), ("no_answer", 0)]


def test_compile_error_shows_the_first_error_and_not_the_warnings_before_it(client):
    result = only(client, sums(), fenced("#warning harmless\nint main() { return missing; }"))
    assert "solution.cpp:2:" in result.detail.splitlines()[0]
    assert "missing" in result.detail
    assert "harmless" not in result.detail
    assert [test.verdict for test in result.tests] == ["compile_error", "skipped"]


def test_compiler_reads_nothing_outside_the_toolchain(client, tmp_path):
    secret = tmp_path / "secret.h"
    secret.write_text("// swordfish\n")
    openings = ['#include "/dev/zero"', f'#include "{secret}"', f'asm(".incbin \\"{secret}\\"");']
    results = client.score(sums(), [main(ADD).replace("int main", f"{line}\nint main") for line in openings]).results
    assert [result.verdict for result in results] == ["compile_error"] * 3
    assert not any("swordfish" in result.detail for result in results)


EXPLOSION = """
template <int N, class T> struct Tree : Tree<N - 1, T *>, Tree<N - 1, T[2]> {};
template <class T> struct Tree<0, T> {};
Tree<40, int> tree;
int main() {}
"""


@pytest.mark.parametrize(
    ("source", "limit", "words"),
    [
        (EXPLOSION, {"cpu_seconds": 0.5}, "0.5 s of CPU time"),
        (EXPLOSION, {"memory_bytes": 64 << 20}, "64 MiB of memory"),
        ("char filled[4 << 20] = {1};\nint main() { return filled[9]; }", {"output_bytes": 1 << 20}, "File size limit"),
    ],
)
def test_compiler_has_limits_of_its_own(monkeypatch, source, limit, words):
    monkeypatch.setattr(compiler, "SOLUTION_LIMITS", replace(compiler.SOLUTION_LIMITS, **limit))
    result = judge(sums(), fenced(source))
    assert (result.verdict, result.reward) == ("compile_error", 0)
    assert words in result.detail


def test_stack_is_limited_only_by_memory(client):
    deep = "int down(int n) { volatile char frame[1000]; frame[0] = 1; return n ? down(n - 1) + frame[0] : 0; }\n"
    completions = [main(f"down({depth}); {ADD}").replace("int main", deep + "int main") for depth in (30_000, 10**8)]
    assert outcomes(client, sums(time_limit=5), completions) == [("correct", 1), ("memory_limit", 0)]


def test_refused_allocation_is_a_memory_limit(client):
    assert only(client, sums(), main('printf("%p", new char[1ll << 40]);')).verdict == "memory_limit"


def test_solution_for_an_online_judge_finds_no_input_file(client):
    body = f'\n#ifndef ONLINE_JUDGE\nabort();\n#endif\nif (fopen("input.txt", "r")) abort(); {ADD}'
    assert only(client, sums(), main(body)).verdict == "correct"


def test_files_replace_the_standard_streams(client):
    reading, writing = 'freopen("input.txt", "r", stdin);', 'freopen("output.txt", "w", stdout);'
    check = sums(input_file="input.txt", output_file="output.txt")
    completions = [main(f'puts("noise"); {reading}{writing}{ADD}'), main(reading + ADD), main(writing + ADD)]
    assert outcomes(client, check, completions) == [("correct", 1), ("wrong", 0), ("wrong", 0)]
    python = "print(sum(map(int, open('input.txt').read().split())), file=open('output.txt', 'w'))"
    assert only(client, replace(check, language="python"), python).verdict == "correct"


def test_worker_without_a_compiler_says_so_and_scores_nothing_wrong(start_worker, own_client, tmp_path):
    (tmp_path / "bin").mkdir()
    if bwrap := shutil.which("bwrap"):
        (tmp_path / "bin" / "bwrap").symlink_to(bwrap)
    worker = start_worker("-c", "1", "-Q", "code", PATH=tmp_path / "bin")
    results = own_client.score(sums(), [main(ADD), main("oops"), ""]).results
    results.append(only(own_client, doubling(), twice("return 2 * n;")))
    assert {(result.verdict, result.reward) for result in results} == {("unscored", None)}
    assert all("g++ is not on PATH" in result.detail for result in results)
    assert "C++ checks will be unscored" in worker.log
    assert only(own_client, sums(language="python"), "print(sum(map(int, input().split())))").reward == 1


def test_compiler_that_builds_nothing_is_not_the_solutions_fault(start_worker, own_client, tmp_path):
    broken = tmp_path / "toolchain" / "bin" / "g++"
    broken.parent.mkdir(parents=True)
    broken.write_text(
        '#!/bin/sh\n[ "$1" = -dumpfullversion ] && echo 1.0 && exit\necho "error: no cc1plus" >&2; exit 1'
    )
    broken.chmod(0o755)
    start_worker("-c", "1", "-Q", "code", PATH=f"{broken.parent}:{os.environ['PATH']}")
    result = only(own_client, sums(), main(ADD))
    assert (result.verdict, result.reward) == ("unscored", None)
    assert "a trial program does not compile" in result.detail


def test_every_language_passes_its_self_test():
    assert languages.self_test() == {"python": None, "cpp": None, "c": None}


def test_survey_names_each_toolchain_and_leaves_nothing_behind():
    me = psutil.Process()
    toolchain.toolchain_for.cache_clear()
    children, descriptors = set(me.children()), me.num_fds()
    found, problems = languages.survey()
    assert [found[name].split()[0] for name in ("python", "cpp", "c")] == ["Python", "g++", "gcc"]
    assert problems == []
    assert set(me.children()) <= children
    assert me.num_fds() <= descriptors


@pytest.mark.parametrize(
    "opening",
    ["#include <bit>\nstatic_assert(std::popcount(3u) == 2);", "int concept, requires;"],
    ids=["only C++20", "only C++17"],
)
def test_either_standard_compiles(opening):
    assert judge(sums(), main(ADD).replace("int main", f"{opening}\nint main")).verdict == "correct"


def test_a_program_may_be_spread_over_blocks():
    blocks = ["#include <cstdio>", "long add(long a, long b) { return a + b; }"]
    blocks.append('int main() { long a, b; scanf("%ld %ld", &a, &b); printf("%ld", add(a, b)); }')
    assert judge(sums(), "\nThen:\n".join(map(fenced, blocks))).verdict == "correct"
    assert judge(doubling(), f"{twice('return 2 * n;')}\nTry:\n{fenced('int main() { twice(1); }')}").reward == 1
