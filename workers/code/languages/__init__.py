"""A module for each key of `rewardq.checks.languages.LANGUAGES`. It defines `SUPPORT`, a `LanguageSupport`."""

from __future__ import annotations

import importlib

from rewardq.checks import CodeCheck
from rewardq.checks.languages import LANGUAGES
from rewardq.checks.problem_programs import ProblemProgram
from rewardq.checks.run import Run
from workers.code.build import cache
from workers.code.build.toolchain import NoToolchain
from workers.code.languages.base import BuildOptions, LanguageSupport
from workers.code.program import Program, Submission
from workers.code.snippets.base import Snippet
from workers.sandbox import NoSandbox

__all__ = ["BuildOptions", "problem_program", "self_test", "snippet", "submission", "survey"]

_SUPPORT: dict[str, LanguageSupport] = {
    name: importlib.import_module(f"{__name__}.{name}").SUPPORT for name in LANGUAGES
}


def submission(check: CodeCheck, completion: str, options: BuildOptions) -> Submission[Program]:
    return _SUPPORT[check.solution_language].submission(check, completion, options)


def problem_program(spec: ProblemProgram, role: str) -> Program:
    return _SUPPORT[spec.language].problem_program(spec, role)


def snippet(run: Run, code: str) -> Snippet:
    return _SUPPORT[run.language].snippet(run, code)


def survey() -> tuple[dict[str, str], list[str]]:
    """Each language's version or why it is missing, and the problems with their remedies.

    It compiles nothing, and leaves no process, descriptor or file behind.
    """
    found, problems = {}, []
    for name, support in _SUPPORT.items():
        try:
            found[name] = support.version()
        except NoToolchain as error:
            found[name] = f"missing: {error.reason}"
            problems.append(f"{LANGUAGES[name].title} checks will be unscored. {error}")
    try:
        cache.require_private()
    except OSError as error:
        problems.append(
            f"Compiled languages will be slow, as nothing that is built can be kept: {error}."
            " Remove that folder, or set REWARDQ_SANDBOX_SCRATCH to another place."
        )
    return found, problems


def self_test() -> dict[str, str | None]:
    """Build and run a trial program in each language: None where it works, and otherwise why not.

    It starts runners, which `workers.sandbox.close_runners` ends.
    """
    faults: dict[str, str | None] = dict.fromkeys(_SUPPORT)
    for name, support in _SUPPORT.items():
        try:
            support.self_test()
        except NoSandbox as error:
            faults[name] = str(error)
    return faults
