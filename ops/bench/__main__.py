from __future__ import annotations

import argparse
import platform
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from ops.bench import (
    adapter_cases,
    chart,
    code_cases,
    dispatch_cases,
    footprint_cases,
    math_cases,
    memory_cases,
    puzzle_cases,
    quick_test_cases,
    snippet_cases,
    sql_cases,
    step_cases,
    verifier_cases,
    waiting_cases,
)
from ops.bench.harness import CORES, Comparison, Options

CASES: list[Callable[[Options], Iterable[Comparison | str]]] = [
    code_cases.humaneval,  # first: its baseline forks this process, and would be slowed by what other cases leave in it
    math_cases.files,
    math_cases.long,
    math_cases.pathological,
    verifier_cases.constraints,
    verifier_cases.schemas,
    verifier_cases.longest_texts,
    puzzle_cases.puzzles,
    sql_cases.sql,
    code_cases.stdio,
    snippet_cases.snippet,
    snippet_cases.snippet_behind_backlog,
    quick_test_cases.full_stdio,
    quick_test_cases.full_calls,
    quick_test_cases.quick_functions,
    quick_test_cases.livecodebench,
    quick_test_cases.plain_asserts,
    quick_test_cases.empty_programs,
    step_cases.last_program,
    step_cases.late_failure,
    step_cases.calibrated,
    dispatch_cases.batching,
    dispatch_cases.latency,
    dispatch_cases.threads,
    waiting_cases.waiting,
    footprint_cases.start_up,
    footprint_cases.slot_memory,
    footprint_cases.recycling,
    footprint_cases.growth,
    memory_cases.result_memory,
    memory_cases.large_check_memory,
    memory_cases.later_step,
    adapter_cases.log_overhead,
    adapter_cases.trainer_memory,
    adapter_cases.report_memory,
    footprint_cases.cpu_shares,
    footprint_cases.sleepers,
]


def main() -> None:
    names = [case.__name__ for case in CASES]
    parser = argparse.ArgumentParser(prog="python -m ops.bench", description=sys.modules[__package__].__doc__)
    parser.add_argument("--math", nargs="+", type=Path, default=[], metavar="FILE", help="JSONL rows of math groups")
    parser.add_argument("--humaneval", type=Path, metavar="FILE", help="HumanEval's rows, with `completions`")
    parser.add_argument("--livecodebench", type=Path, metavar="FILE", help="LiveCodeBench's rows, with `completions`")
    parser.add_argument("--full-tests", type=Path, metavar="FILE", help="rows with `completions` and `labels`")
    parser.add_argument("--sql", type=Path, metavar="FILE", help="SkyRL's rows; set REWARDQ_SQL_DATABASES too")
    parser.add_argument("--release", type=Path, metavar="DIR", help="a checkout of an earlier release")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    options = Options(
        arguments.rounds,
        arguments.math,
        arguments.humaneval,
        arguments.livecodebench,
        arguments.full_tests,
        arguments.release,
        arguments.sql,
    )

    print(f"{CORES} cores, Python {platform.python_version()}; medians of {options.rounds} rounds, with their range\n")
    comparisons = []
    for case in CASES:
        for finding in case(options) if case.__name__ in arguments.only else ():
            print(finding, flush=True)
            if isinstance(finding, Comparison):
                comparisons.append(finding)
    if arguments.chart:
        chart.draw(comparisons, arguments.chart)


if __name__ == "__main__":
    main()
