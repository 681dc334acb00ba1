"""Compile inside the sandbox, and tell a source's faults from the host's."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rewardq.limits import MIB
from rewardq.shortening import clipped
from workers.code.build import large_stack, moving, precompiled
from workers.code.build.cache import built_once, key_of
from workers.code.build.native import NativeProgram
from workers.code.build.toolchain import Compiler, NoToolchain, Toolchain, toolchain_for
from workers.sandbox import Box, Limits, stack_limit_is_low
from workers.sandbox.selection import can_move_files

SOLUTION_LIMITS = Limits(cpu_seconds=10, memory_bytes=1024 * MIB, output_bytes=128 * MIB, scratch_bytes=256 * MIB)
JUDGE_LIMITS = Limits(cpu_seconds=60, memory_bytes=2048 * MIB, output_bytes=128 * MIB, scratch_bytes=256 * MIB)

_OUTPUT = ".built"
# A damaged or vanished precompiled header, or a part of the compiler killed from outside, ends in one of these.
_SUSPECT = re.compile(r"fatal error|internal compiler error|\.gch")
_FIRST_FAULT = re.compile(r"^.*?(?:\berror\b|undefined reference|multiple definition)", re.MULTILINE | re.IGNORECASE)
_MESSAGE_LINES = 8
_LINE_CHARACTERS = 240


class Unit(Struct, frozen=True, kw_only=True):
    """One source file, and all that it is built with."""

    name: str
    source: str
    headers: Mapping[str, str] = {}
    macros: tuple[str, ...] = ()
    objects: Sequence[bytes] = ()
    makes: Literal["program", "object", "part"] = "program"
    """A part is linked, but may leave names undefined."""


class DoesNotCompile(Exception):
    """The source is at fault. The message is the start of the compiler's."""


class _OverLimit(DoesNotCompile):
    """The compiler used more time, memory or space than it may."""


def build(toolchain: Toolchain, unit: Unit, limits: Limits) -> bytes:
    """Raises `DoesNotCompile` only if the toolchain can, at that moment, build a good program."""
    try:
        return _build_by_either_standard(toolchain, unit, limits)
    except DoesNotCompile:
        self_test(toolchain)
        raise


def build_cached(toolchain: Toolchain, unit: Unit) -> bytes:
    """For what comes with a problem. A solution never enters the cache."""
    return built_once(key_of(toolchain.identity, unit), lambda: build(toolchain, unit, JUDGE_LIMITS))


def self_test(toolchain: Toolchain, *, cached: bool = False) -> None:
    """Build and run the language's trial program. Raises `NoToolchain` if it does not work."""
    compiler = toolchain.compiler
    unit = Unit(name=f"trial{compiler.suffix}", source=compiler.self_test)

    def build_trial() -> bytes:
        return _build(toolchain, unit, JUDGE_LIMITS, None)

    try:
        image = built_once(key_of(toolchain.identity, unit), build_trial) if cached else build_trial()
    except DoesNotCompile as error:
        raise NoToolchain(compiler, f"a trial program does not compile ({str(error).splitlines()[0]})") from None
    with closing(NativeProgram(image, toolchain)) as program, Box(program.profile()) as box:
        run = box.run(program.command(), Limits(cpu_seconds=10), stdin="2 40\n")
    if run.outcome.verdict or run.stdout.strip() != b"42":
        said = clipped((run.stderr or run.stdout).decode(errors="replace").strip(), _LINE_CHARACTERS)
        raise NoToolchain(compiler, f"a trial program {run.outcome.detail} and printed {said!r}")


@cache
def working_toolchain(compiler: Compiler) -> Toolchain:
    """A toolchain that has built and run a trial program here, so that a program that fails is itself at fault."""
    toolchain = toolchain_for(compiler)
    self_test(toolchain, cached=True)
    return toolchain


def _build_by_either_standard(toolchain: Toolchain, unit: Unit, limits: Limits) -> bytes:
    compiler = toolchain.compiler
    try:
        return _build_twice_if_suspect(toolchain, unit, limits)
    except DoesNotCompile as error:
        if not compiler.newer_flags or isinstance(error, _OverLimit):
            raise
    newer = toolchain_for(replace(compiler, flags=compiler.newer_flags))
    return _build_twice_if_suspect(newer, unit, limits)


def _build_twice_if_suspect(toolchain: Toolchain, unit: Unit, limits: Limits) -> bytes:
    header = precompiled.header_for(toolchain, unit.source)
    try:
        return _build(toolchain, unit, limits, header)
    except DoesNotCompile as error:
        if not _SUSPECT.search(str(error)):
            raise
    built = _build(toolchain, unit, limits, None)
    if header:
        precompiled.discard(header)
    return built


def _build(toolchain: Toolchain, unit: Unit, limits: Limits, header: Path | None) -> bytes:
    objects = {f".{index}.o": content for index, content in enumerate(unit.objects)}
    moves_stack = unit.makes == "program" and stack_limit_is_low()
    if moves_stack:
        objects[".stack.o"] = _own_object(toolchain, large_stack.SOURCE)
    if unit.makes == "program" and not can_move_files():
        objects[".moving.o"] = _own_object(toolchain, moving.SOURCE)
    files: dict[str, str | bytes] = {**unit.headers, **objects, unit.name: unit.source}
    # The problem's headers are searched last, so that none can stand in for one of the system's.
    arguments = ["-fmax-errors=3", "-idirafter", ".", *(f"-D{macro}" for macro in unit.macros)]
    arguments += ["-include", str(header)] if header else []
    arguments += ["-o", _OUTPUT, unit.name, *objects]
    if unit.makes == "program":
        rpaths = (f"-Wl,-rpath,{folder}" for folder in toolchain.runtime)
        arguments += ["-s", *rpaths, *toolchain.compiler.libraries]
        arguments += [large_stack.LINKER_FLAG] if moves_stack else []
    else:
        arguments += ["-c"] if unit.makes == "object" else ["-r", "-nostdlib"]
    with toolchain.box(*([str(header.parent)] if header else [])) as box:
        for name, content in files.items():
            box.put(name, content)
        run = toolchain.run(box, arguments, limits)
        built = None if run.outcome.verdict else box.get(_OUTPUT, limit=limits.output_bytes)
        message = run.stderr.decode(errors="replace").replace(f"{box.path}/", "")
    if built:
        return built
    opening = [f"the compiler {run.outcome.detail}"] if run.outcome.exceeded or not message.strip() else []
    raise (_OverLimit if run.outcome.exceeded else DoesNotCompile)("\n".join([*opening, *_first_lines(message)]))


@cache
def _own_object(toolchain: Toolchain, source: str) -> bytes:
    unit = Unit(name=f"own{toolchain.compiler.suffix}", source=source, makes="object")
    return _build(toolchain, unit, JUDGE_LIMITS, None)


def _first_lines(message: str) -> list[str]:
    """From the first fault on, as warnings can come before it."""
    fault = _FIRST_FAULT.search(message)
    lines = message[fault.start() if fault else 0 :].strip().splitlines()
    return [clipped(line, _LINE_CHARACTERS) for line in lines[:_MESSAGE_LINES]]
