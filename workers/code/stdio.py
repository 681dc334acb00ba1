"""Judge a program by what it prints."""

from __future__ import annotations

import re

from msgspec.structs import replace

from rewardq.checks import Stdio
from rewardq.results import Result, Verdict
from workers.code.compare import difference
from workers.code.extract import extract
from workers.code.python import PythonProgram
from workers.code.tally import Attempt, count_tests, no_answer, tally
from workers.sandbox import Box, Limits

_READS = re.compile(r"\b(?:input|stdin|open|read|fileinput)\b")
_WRITES = re.compile(r"\b(?:print|stdout|write)\b")


def judge_stdio(check: Stdio, completion: str) -> Result:
    count = count_tests(len(check.inputs), len(check.outputs))
    if check.language != "python":
        return Result.unscored(f"This worker cannot run {check.language}.")
    code = extract(completion, suitable=lambda text: _READS.search(text) and _WRITES.search(text))
    if code is None:
        return no_answer(check, count)
    with PythonProgram(code, check.preload) as program, Box(program.profile()) as box:
        command = program.command()

        def run_test(index: int, limits: Limits) -> Attempt:
            expected = check.outputs[index]
            limits = replace(limits, output_bytes=limits.output_bytes + 2 * len(expected))
            run = box.run(command, limits, stdin=check.inputs[index])
            box.empty()
            if failure := program.failure(run.outcome, run.stderr):
                return Attempt.of(*failure, run.outcome, run.stdout)
            fault = difference(expected, run.stdout, check.compare, check.float_tolerance)
            return Attempt.of(Verdict.WRONG if fault else Verdict.CORRECT, fault or "", run.outcome, run.stdout)

        return tally(check, count, run_test, code.text)
