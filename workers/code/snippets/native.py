"""A snippet in a compiled language."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath

from rewardq.checks.run import Run
from workers.code.build.compiler import SOLUTION_LIMITS, Unit, build, build_cached
from workers.code.build.native import NativeProgram
from workers.code.build.toolchain import Toolchain
from workers.code.snippets.base import unused_name

_INCLUDED = (".h", ".hh", ".hpp", ".hxx", ".inc", ".c", ".cc", ".cpp")
# It runs before the snippet's own constructors. `cout` keeps the flag when `sync_with_stdio(false)` gives it a buffer.
_UNBUFFERED = """\
#include <stdio.h>
#ifdef __cplusplus
#include <iostream>
#endif
__attribute__((constructor(101))) static void unbuffer(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
#ifdef __cplusplus
    static std::ios_base::Init streams;
    std::cout << std::unitbuf;
#endif
}
"""


class NativeSnippet(NativeProgram):
    """A `Snippet` that may include the run's headers and sources. Raises `DoesNotCompile`."""

    def __init__(self, toolchain: Toolchain, run: Run, code: str) -> None:
        suffix = toolchain.compiler.suffix
        unbuffered = Unit(name=f"unbuffered{suffix}", source=_UNBUFFERED, makes="object")
        objects = [] if run.buffered else [build_cached(toolchain, unbuffered)]
        headers = {name: content.decode(errors="replace") for name, content in run.files.items() if _is_source(name)}
        unit = Unit(name=unused_name(f"main{suffix}", headers), source=code, headers=headers, objects=objects)
        super().__init__(build(toolchain, unit, SOLUTION_LIMITS), toolchain)
        self.files: Mapping[str, str] = {}


def _is_source(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix in _INCLUDED and not path.parts[0].startswith(".")  # the compiler's own files start with a dot
