"""Judge a program by tests written in Python. Test and solution each run in a confined process of their own."""

from __future__ import annotations

import builtins
import marshal
import os
import re
import textwrap
from contextlib import ExitStack, closing

from msgspec.structs import replace

from rewardq.checks import Asserts
from rewardq.limits import MIB
from rewardq.results import Result, Verdict
from rewardq.shortening import clipped
from workers.code.attempts import KEPT_OUTPUT_BYTES, Attempt, count_tests, run_tests
from workers.code.extract import extract
from workers.code.languages import python
from workers.code.program import NO_PROGRAM, Failure, Submission
from workers.code.python import preload, prompt
from workers.code.python.confined import solution, tester
from workers.code.python.confined.program import OUT_OF_MEMORY
from workers.code.python.profiles import PYTEST, profile_for
from workers.code.python.program import PythonProgram, defines
from workers.code.scorers.numbered import scorer_for
from workers.grading import BadCheck
from workers.sandbox import Box, Function, Limits, MemoryFile, Outcome, wait

# The test has its own work to do, such as starting pytest, and it is not the solution's to pay for.
_TESTER_SECONDS = 3.0
_TESTER_BYTES = 256 * MIB
_CALLED = re.compile(r"(?<![\w.])([A-Za-z_]\w{0,100})\(")
_PYTEST_TEST = re.compile(r"\bdef test")
_TOP_LEVEL_TEST = re.compile(r"^(?:def (test\w*)|class (Test\w*|\w+(?=\(unittest)))", re.MULTILINE)
_RUNS_TESTS = re.compile(r"unittest\.main\(|\bglobals\(|TextTestRunner|^(?:assert|check)\b", re.MULTILINE)
_VERDICTS = {
    tester.PASSED: Verdict.CORRECT,
    tester.FAILED: Verdict.WRONG,
    tester.RAISED: Verdict.RUNTIME_ERROR,
    tester.SOLUTION_GARBLED: Verdict.RUNTIME_ERROR,
    OUT_OF_MEMORY: Verdict.MEMORY_LIMIT,
}


def judge(check: Asserts, completion: str) -> Result:
    scorer = scorer_for(check, _count(check))
    wanted = check.entry_points or set(_CALLED.findall(check.tests[0][:10_000])) - vars(builtins).keys()
    code = extract(
        completion, python.SUPPORT.fences, thinking=check.thinking, suitable=defines(wanted), join=check.fences == "all"
    )
    if code is None:
        return Submission(NO_PROGRAM).run(check, scorer, lambda *_: Attempt(verdict=Verdict.NO_ANSWER))
    helpers = prompt.helpers(check.prompt, check.entry_points) if check.prompt else ""
    words = set(re.findall(r"\w+", "\n".join([check.setup, *check.tests])))
    if classes := preload.definitions(check.preload, words):
        classes = preload.imports(check.preload, words) + classes
    helpers = "\n".join([classes, check.prelude, helpers])
    readings = prompt.readings(check.prompt, code.text, check.entry_points, wanted) if check.prompt else ()
    framework = "pytest" if all(map(_only_defines_tests, check.tests)) else check.framework
    tester_profile = PYTEST if framework == "pytest" else profile_for(helpers, check.setup, *check.tests)
    with (
        closing(PythonProgram(code, check.preload, check.prelude, readings=readings)) as program,
        Box(program.profile()) as solution_box,
        Box(tester_profile) as tester_box,
    ):

        def run_test(index: int, limits: Limits) -> Attempt:
            sources = map(_tidy, (helpers, check.setup, check.tests[index]))
            with MemoryFile(marshal.dumps((*sources, tuple(check.entry_points), framework))) as test:
                try:
                    return _run(program, solution_box, test, tester_box, limits)
                except BadCheck as fault:
                    raise BadCheck(f"Test {index + 1} {fault}.") from None

        return run_tests(check, scorer, run_test, code.text)


def _count(check: Asserts) -> int:
    for number, test in enumerate(check.tests, 1):
        if not test.strip() or (check.framework == "pytest" and not _PYTEST_TEST.search(test)):
            raise BadCheck(f"Test {number} tests nothing.")
    return count_tests(len(check.tests), len(check.tests))


def _only_defines_tests(source: str) -> bool:
    """Run plainly, such a module would execute no test, and every program would pass."""
    names = [function or cls for function, cls in _TOP_LEVEL_TEST.findall(source)]
    unused = all(len(re.findall(rf"\b{name}\b", source)) == 1 for name in names[:20])
    return bool(names and _PYTEST_TEST.search(source)) and unused and not _RUNS_TESTS.search(source)


def _tidy(source: str) -> str:
    source = source.replace("\r\n", "\n")
    return textwrap.dedent(source) if source.lstrip("\n")[:1] in (" ", "\t") else source


def _run(program: PythonProgram, solution_box: Box, test: MemoryFile, tester_box: Box, limits: Limits) -> Attempt:
    tester_limits = replace(
        limits,
        cpu_seconds=limits.cpu_seconds + _TESTER_SECONDS,
        wall_seconds=limits.wall + _TESTER_SECONDS,
        memory_bytes=limits.memory_bytes + _TESTER_BYTES,
    )
    with MemoryFile() as stdin, MemoryFile() as stdout, MemoryFile() as stderr, MemoryFile() as report:
        with ExitStack() as ends:  # closed at once, so that each process sees the other's exit
            asks, answers, null = os.pipe(), os.pipe(), os.open(os.devnull, os.O_RDWR)
            for fd in (*asks, *answers, null):
                ends.callback(os.close, fd)
            streams = (stdin.fileno(), stdout.fileno(), stderr.fileno())
            solving = solution_box.start(program.function(solution.__name__), limits, (*streams, asks[0], answers[1]))
            command = Function(tester.__name__, "main")
            testing = tester_box.start(
                command, tester_limits, (null, null, null, answers[0], asks[1], test.fileno(), report.fileno())
            )
        wait(solving, testing, first=True)
        if solving.outcome and solving.outcome.exceeded:
            testing.stop()
        elif testing.outcome and testing.outcome.status != tester.SOLUTION_GONE:
            solving.stop()
        wait(solving, testing)
        solution_box.empty()
        tester_box.empty()
        assert solving.outcome
        assert testing.outcome
        said = clipped(report.tail(2000).decode(errors="replace"), 600)
        verdict, detail = _verdict(program, solving.outcome, stderr.tail(2000), testing.outcome, said)
        return Attempt(
            verdict=verdict,
            detail=detail,
            cpu_seconds=solving.outcome.cpu_seconds + testing.outcome.cpu_seconds,
            wall_seconds=solving.outcome.wall_seconds + testing.outcome.cpu_seconds,
            output=stdout.head(KEPT_OUTPUT_BYTES),
        )


def _verdict(program: PythonProgram, solved: Outcome, stderr: bytes, tested: Outcome, said: str) -> tuple[Verdict, str]:
    if tested.status == tester.BAD_TEST:
        raise BadCheck(said)
    if solved.exceeded or tested.status == tester.SOLUTION_GONE:
        failure = program.failure(solved, stderr) or Failure(Verdict.RUNTIME_ERROR, "exited before the test was over")
        return failure.verdict, failure.detail
    if tested.exceeded or tested.status not in _VERDICTS:
        return tested.verdict or Verdict.RUNTIME_ERROR, f"with what the program returned, the test {tested.detail}"
    return _VERDICTS[tested.status], said
