"""The languages that programs may be written in: Python, and those that `table` lists."""

from __future__ import annotations

import platform

from workers.code.build import cache, compiler
from workers.code.build.toolchain import NoToolchain, toolchain_for
from workers.code.languages.programs import Program, program_of, solution_of
from workers.code.languages.table import COMPILED
from workers.sandbox import NoSandbox

__all__ = ["Program", "program_of", "self_test", "solution_of", "survey"]


def survey() -> tuple[dict[str, str], list[str]]:
    """Each language's toolchain or why it has none, and the problems with their remedies.

    It compiles nothing, and leaves no process, descriptor or file behind.
    """
    found, problems = {"python": f"Python {platform.python_version()}"}, []
    for name, language in COMPILED.items():
        try:
            found[name] = toolchain_for(language).version
        except NoToolchain as error:
            found[name] = f"missing: {error.reason}"
            problems.append(f"{language.title} checks will be unscored. {error}")
    try:
        cache.require_private()
    except OSError as error:
        problems.append(
            f"C and C++ will be slow, as nothing that is built can be kept: {error}."
            " Remove that folder, or set REWARDQ_SANDBOX_SCRATCH to another place."
        )
    return found, problems


def self_test() -> dict[str, str | None]:
    """Build and run a trial program in each compiled language: None where it works, and otherwise why not.

    It starts runners, which `workers.sandbox.close_runners` ends.
    """
    faults: dict[str, str | None] = dict.fromkeys(COMPILED)
    for name, language in COMPILED.items():
        try:
            compiler.self_test(toolchain_for(language))
        except NoSandbox as error:
            faults[name] = str(error)
    return faults
