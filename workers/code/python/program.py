"""A Python program, made ready to run in the sandbox many times."""

from __future__ import annotations

import marshal
import re
import textwrap
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rewardq.results import Verdict
from workers.code.extract import Code
from workers.code.program import Failure, last_line
from workers.code.python import preload as preloads
from workers.code.python.confined import program, script
from workers.code.python.confined.descriptors import COMPILED, SOURCE, in_order
from workers.code.python.profiles import profile_for
from workers.sandbox import Function, MemoryFile, Outcome, Profile

_WORD = re.compile(r"[A-Za-z_]\w*")
_DEFINITION = re.compile(r"^[ \t]{0,16}(?:async def|def|class)[ \t]+(\w+)|^(\w+)[ \t]*=(?!=)", re.MULTILINE)
_FINALIZERS = frozenset(("open", "fdopen", "io", "__del__", "finalize", "codecs"))


class PythonProgram:
    """A `Program` that its first run compiles, inside the sandbox, where the compiler is under limits too."""

    def __init__(
        self,
        code: Code,
        preload: str = "none",
        prelude: str = "",
        *,
        readings: Sequence[tuple[str, str]] = (),
        crash_status: int = 1,
    ) -> None:
        """`readings` are (prelude, source) pairs, of which the first that compiles is run. By default the code is."""
        self._crash_status = crash_status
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

    def close(self) -> None:
        self._source.close()
        self._compiled.close()

    def profile(self) -> Profile:
        return self._profile

    def command(self, *argv: str) -> Function:
        """Run it as `python main.py ARGV` would."""
        return self.function(script.__name__, argv, self._finalize, self._crash_status)

    def function(self, module: str, *args: Any) -> Function:
        """Call `main` of a module that loads the program with `confined.program.load`."""
        return Function(module, "main", args, in_order({SOURCE: self._source, COMPILED: self._compiled}))

    def failure(self, outcome: Outcome, stderr: bytes) -> Failure | None:
        if outcome.verdict is None:
            return None
        if (report := self._compiled.head(2000)).startswith(program.REJECTED):
            return Failure.of_compiling(last_line(report[1:]), fenced=self._fenced)
        if outcome.status == program.OUT_OF_MEMORY and not outcome.exceeded:
            return Failure(Verdict.MEMORY_LIMIT, f"ran out of memory: {last_line(stderr)}")
        return Failure.of_run(outcome.verdict, outcome, stderr)


def defines(names: Collection[str]) -> Callable[[str], bool]:
    """A test of whether a piece of code defines one of `names`, and is not just an example that uses them."""
    return lambda code: any((match[1] or match[2]) in names for match in _DEFINITION.finditer(code))
