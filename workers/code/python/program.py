"""A Python program, made ready to run in the sandbox many times."""

from __future__ import annotations

import marshal
import re
import textwrap
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rewardq.results import Verdict
from workers.code.extract import Code
from workers.code.python import preload as preloads
from workers.code.python.confined import program, script
from workers.code.python.profiles import profile_for
from workers.code.tally import shorten
from workers.sandbox import Function, MemoryFile, Outcome, Profile

_WORD = re.compile(r"[A-Za-z_]\w*")
_DEFINITION = re.compile(r"^[ \t]{0,16}(?:async def|def|class)[ \t]+(\w+)|^(\w+)[ \t]*=(?!=)", re.MULTILINE)
_FINALIZERS = frozenset(("open", "fdopen", "io", "__del__", "finalize", "codecs"))


class PythonProgram:
    """Compiled by its first run, inside the sandbox, where the compiler is under limits too. Close it after use."""

    def __init__(
        self, code: Code, preload: str = "none", prelude: str = "", *, readings: Sequence[tuple[str, str]] = ()
    ) -> None:
        """`readings` are (prelude, source) pairs, of which the first that compiles is run. By default the code is."""
        self._fenced = code.fenced
        readings = readings or [("", textwrap.dedent(code.text) if code.text.lstrip("\n")[:1] in " \t" else code.text)]
        text = "\n".join([prelude, *(part for reading in readings for part in reading)])
        words = set(_WORD.findall(text))
        imports = preloads.imports(preload, words)
        self._profile = profile_for(imports, text)
        self._finalize = not words.isdisjoint(_FINALIZERS)
        given = (imports + preloads.definitions(preload, words), prelude)
        source = (given, list(readings), preload != "none", preloads.recursion_limit(preload))
        self._source = MemoryFile(marshal.dumps(source))
        self._compiled = MemoryFile()

    def __enter__(self) -> PythonProgram:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()
        self._compiled.close()

    def profile(self) -> Profile:
        """The profile of the box to run it in."""
        return self._profile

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
        if (report := self._compiled.head(2000)).startswith(program.REJECTED):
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


def defines(names: Collection[str]) -> Callable[[str], bool]:
    """A test of whether a piece of code defines one of `names`, and is not just an example that uses them."""
    return lambda code: any((match[1] or match[2]) in names for match in _DEFINITION.finditer(code))


def _text(message: bytes) -> str:
    return shorten(message[:2000].decode(errors="replace"), 300)
