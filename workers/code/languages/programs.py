"""Make programs ready to run, in any language: a completion's solution, and a problem's checker or manager."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks import CodeCheck, Contest, Stdio
from rewardq.checks.problem_programs import ProblemProgram
from rewardq.results import Result, Verdict
from workers.code.build import compiler
from workers.code.build.compiler import DoesNotCompile, Unit, build, build_cached, working_toolchain
from workers.code.build.native import NativeProgram
from workers.code.build.toolchain import Toolchain
from workers.code.extract import Code, extract
from workers.code.languages.table import COMPILED
from workers.code.python.program import PythonProgram
from workers.code.tally import Attempt, tally
from workers.grading import BadCheck
from workers.sandbox import Limits

Program = PythonProgram | NativeProgram

_READS = re.compile(r"\b(?:input|stdin|open|read|fileinput)\b")
_WRITES = re.compile(r"\b(?:print|stdout|write)\b")
_MAIN = re.compile(r"\bmain\s*\(")


class Solution(Struct, frozen=True):
    program: Program | Attempt
    """Or, with nothing to run, how every test ends."""
    text: str | None = None

    def tally(self, check: CodeCheck, count: int, run_test: Callable[[Program, int, Limits], Attempt]) -> Result:
        """Run the tests, and then close the program."""
        program = self.program
        if isinstance(program, Attempt):
            return tally(check, count, lambda *_: program, self.text)
        with program:
            return tally(check, count, partial(run_test, program), self.text)


_NONE = Solution(Attempt(verdict=Verdict.NO_ANSWER, detail="the completion holds no program"))


def solution_of(check: Stdio | Contest, completion: str) -> Solution:
    """The faults of the host and of the check are raised whatever the completion, so that a group shares them."""
    if check.language == "python":
        code = extract(
            completion, thinking=check.thinking, suitable=lambda text: _READS.search(text) and _WRITES.search(text)
        )
        return Solution(PythonProgram(code, check.preload, check.prelude), code.text) if code else _NONE
    toolchain = working_toolchain(COMPILED[check.language])
    blank = _blank_unit(check, toolchain)
    code = extract(
        completion,
        toolchain.language.tags,
        thinking=check.thinking,
        suitable=_has_body if blank.objects else _MAIN.search,
    )
    if code is None or not (code.fenced or _has_body(code.text)):
        return _NONE
    source = _with_includes(code.text, check) if isinstance(check, Contest) else code.text
    source = f"{check.prelude}\n#line 1\n{source}" if check.prelude else source
    try:
        image = build(toolchain, replace(blank, source=source), compiler.SOLUTION_LIMITS)
    except DoesNotCompile as error:
        if code.fenced:
            verdict, detail = Verdict.COMPILE_ERROR, f"the program does not compile: {error}"
        else:
            verdict, detail = Verdict.NO_ANSWER, f"the completion has no code block, and is not a program: {error}"
        return Solution(Attempt(verdict=verdict, detail=detail), code.text)
    return Solution(NativeProgram(image, toolchain), code.text)


def program_of(judge: ProblemProgram, role: str) -> Program:
    """Raises `BadCheck` if it does not compile."""
    if judge.language == "python":
        return PythonProgram(Code(judge.source, fenced=True))
    toolchain = working_toolchain(COMPILED[judge.language])
    # No macro is defined: testlib changes its exit statuses under several.
    unit = Unit(name=f"{role}{toolchain.language.suffix}", source=judge.source, headers=judge.headers)
    return NativeProgram(_built_for_the_check(toolchain, unit, role), toolchain)


def _blank_unit(check: Stdio | Contest, toolchain: Toolchain) -> Unit:
    """All that a solution is built with. It gets the graders as objects, and so cannot include their sources."""
    suffix = toolchain.language.suffix
    if isinstance(check, Stdio):
        return Unit(name=f"solution{suffix}", source="", macros=("ONLINE_JUDGE",))
    blank = Unit(name=f"{check.name}{suffix}", source="", headers=check.headers, macros=("EVAL",))
    graders = [replace(blank, name=name, source=source, makes="object") for name, source in check.graders.items()]
    blank = replace(blank, objects=[_built_for_the_check(toolchain, grader, "grader") for grader in graders])
    if len(graders) > 1:  # if they clash with each other, no solution could link
        _built_for_the_check(toolchain, replace(blank, makes="part"), "grader")
    return blank


def _with_includes(text: str, check: Contest) -> str:
    if not check.add_includes or check.language != "cpp":
        return text
    lines, header = ["#include <bits/stdc++.h>"], f"{check.name}.h"
    if header in check.headers and not re.search(rf'(?m)^[ \t]*#[ \t]*include[ \t]*["<]{re.escape(header)}', text):
        lines.append(f'#include "{header}"')
    if "using namespace std;" not in text and "std::" not in text:
        lines.append("using namespace std;")
    return "\n".join([*lines, "#line 1", text])


def _built_for_the_check(toolchain: Toolchain, unit: Unit, role: str) -> bytes:
    try:
        return build_cached(toolchain, unit)
    except DoesNotCompile as error:
        raise BadCheck(f"The {role} does not compile: {error}") from None


def _has_body(text: str) -> bool:
    return "{" in text
