"""What the workers need to know of a language."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from rewardq.checks import CodeCheck
from rewardq.checks.problem_programs import ProblemProgram
from rewardq.checks.run import Run
from workers.code.program import Program, Submission
from workers.code.snippets.base import Snippet


class BuildOptions(Struct, frozen=True, kw_only=True):
    """What a problem says about how its solutions are built. A language uses the parts that apply to it."""

    name: str = "solution"
    macros: tuple[str, ...] = ()
    headers: Mapping[str, str] = {}
    graders: Mapping[str, str] = {}
    add_includes: bool = False


class LanguageSupport(Protocol):
    """Finds and builds the programs of one language. Each `Program` then says how it runs in the sandbox."""

    @property
    def fences(self) -> tuple[str, ...]:
        """The tags of the code blocks that hold it."""

    def version(self) -> str:
        """Of its compiler or interpreter on this host. Raises `NoToolchain` if there is none."""

    def self_test(self) -> None:
        """Build and run a trial program. Raises `NoSandbox` if that does not work."""

    def submission(self, check: CodeCheck, completion: str, options: BuildOptions) -> Submission[Program]:
        """Faults of the host and of the check are raised whatever the completion, so that a group shares them."""

    def problem_program(self, spec: ProblemProgram, role: str) -> Program:
        """A checker or a manager, which `role` names in messages. Raises `BadCheck` if it does not compile."""

    def snippet(self, run: Run, code: str) -> Snippet:
        """`code` as it is, to be run once. It may raise `DoesNotCompile`."""
