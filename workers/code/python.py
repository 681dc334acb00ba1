"""A Python program, made ready to run in the sandbox many times."""

from __future__ import annotations

import marshal
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from rewardq.results import Verdict
from workers.code import preload as preloads
from workers.code.extract import Code
from workers.code.inside import program, script
from workers.code.tally import shorten
from workers.sandbox import Function, MemoryFile, Outcome, Profile

# Every page that a runner holds makes each fork dearer, so a program gets the smallest runner that has its imports.
_COMMON = ("atexit", "bisect", "collections", "functools", "heapq", "itertools", "math", "operator", "re", "typing")
_FURTHER = (
    *("array", "copy", "dataclasses", "datetime", "decimal", "fractions", "hashlib", "json", "queue", "random"),
    *("sortedcontainers", "statistics", "string", "threading"),
)
_TIERS = (_COMMON, _FURTHER, ("numpy",))
_WORD = re.compile(r"[A-Za-z_]\w*")
_IMPORT = re.compile(r"\b(?:import|from)[ \t]([^\n;#]{1,200})")
_FINALIZERS = frozenset(("open", "fdopen", "io", "__del__", "finalize", "codecs"))
_SCRIPT = (program.__name__, script.__name__)


class PythonProgram:
    """Compiled by its first run, inside the sandbox, where the compiler is under limits too. Close it after use."""

    def __init__(self, code: Code, preload: str = "none", *, readings: Sequence[tuple[str, str]] = ()) -> None:
        """`readings` are (prelude, source) pairs, of which the first that compiles is run. By default the code is."""
        self._fenced = code.fenced
        readings = readings or [("", textwrap.dedent(code.text) if code.text.lstrip("\n")[:1] in " \t" else code.text)]
        text = "\n".join(part for reading in readings for part in reading)
        words = set(_WORD.findall(text))
        imports = preloads.imports(preload, words)
        self._imported = set(_WORD.findall(" ".join(_IMPORT.findall(f"{imports}\n{text}"))))
        self._finalize = not words.isdisjoint(_FINALIZERS)
        source = (imports, list(readings), preload != "none", preloads.recursion_limit(preload))
        self._source = MemoryFile(marshal.dumps(source))
        self._compiled = MemoryFile()

    def __enter__(self) -> PythonProgram:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()
        self._compiled.close()

    def profile(self, ship: tuple[str, ...] = _SCRIPT) -> Profile:
        """The profile of the box to run it in."""
        last = max(index for index, tier in enumerate(_TIERS) if not index or self._imported.intersection(tier))
        return Profile(preload=sum(_TIERS[: last + 1], ()), ship=ship)

    def command(self, *argv: str) -> Function:
        """Run it as `python main.py ARGV` would."""
        return self.function(script.__name__, argv, self._finalize)

    def function(self, module: str, *args: Any) -> Function:
        """Call `main` of a module that loads the program with `inside.program`. Other descriptors start at 5."""
        return Function(module, "main", args, (self._source, self._compiled))

    def failure(self, outcome: Outcome, stderr: bytes) -> tuple[Verdict, str] | None:
        """The verdict and the reason for a run that did not end well."""
        if outcome.verdict is None:
            return None
        if self._compiled.size and (report := self._compiled.read()).startswith(program.REJECTED):
            if not self._fenced:
                return (
                    Verdict.NO_ANSWER,
                    f"the completion has no code block, and is not a program ({_text(report[1:])})",
                )
            return Verdict.COMPILE_ERROR, _text(report[1:])
        if outcome.exceeded:
            return outcome.verdict, f"the program {outcome.detail}"
        said = _text(stderr.strip().rpartition(b"\n")[2])
        if outcome.status == program.OUT_OF_MEMORY:
            return Verdict.MEMORY_LIMIT, f"the program ran out of memory: {said}"
        return outcome.verdict, f"the program {outcome.detail}{': ' if said else ''}{said}"


def _text(message: bytes) -> str:
    return shorten(message[:2000].decode(errors="replace"), 300)
