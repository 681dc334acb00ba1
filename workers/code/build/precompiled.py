"""A language's precompiled header: built when first needed, and used only where it cannot change the program."""

from __future__ import annotations

import logging
import os
import re
import secrets
import time
from pathlib import Path

from rewardq.limits import MIB
from workers.code.build import cache
from workers.code.build.toolchain import Toolchain
from workers.sandbox import Limits

log = logging.getLogger("rewardq")

_NAME = "all.h"
_LIMITS = Limits(cpu_seconds=60, memory_bytes=4096 * MIB, output_bytes=512 * MIB, scratch_bytes=512 * MIB)
_MOST_KEPT = 4
_RETRY_SECONDS = 600
_OPENING_CHARACTERS = 8192
# A blank, a comment, or the inclusion of a standard header. A backslash could join a comment to the next line.
_HARMLESS = re.compile(
    r"[ \t\n]+|//[^\\\r\n]*\n|/\*[^\\]*?\*/"
    r"|\#[ \t]*include[ \t]*<(?P<header>[a-z_]+|bits/stdc\+\+\.h)>(?=[ \t]*(?:\n|//))"
)

_failed_at: dict[str, float] = {}


def header_for(toolchain: Toolchain, source: str) -> Path | None:
    """What to give `-include`, in a folder that holds nothing else. None to compile without."""
    if not toolchain.compiler.precompiled or not opens_with(source, toolchain.compiler.precompiled):
        return None
    key = cache.key_of(toolchain.identity, toolchain.compiler.precompiled)[:32]
    if key in _failed_at and time.monotonic() < _failed_at[key] + _RETRY_SECONDS:
        return None
    try:
        if not (folder := _find(key)):
            with cache.turn("headers"):
                folder = _find(key) or _build(toolchain, key)
        os.utime(folder)
    except OSError as error:
        _failed_at[key] = time.monotonic()
        log.warning("%s compiles without a precompiled header, more slowly: %s", toolchain.compiler.title, error)
        return None
    return folder / _NAME


def opens_with(source: str, header: str) -> bool:
    """Whether the source includes `header` before anything that could change its meaning, such as a macro.

    GCC's own test is laxer: it uses a precompiled header after `#define int long long`, where the real one fails.
    """
    position = 0
    while match := _HARMLESS.match(source, position, _OPENING_CHARACTERS):
        if match["header"] == header:
            return True
        position = match.end()
    return False


def discard(header: Path) -> None:
    cache.remove(header.parent)


def _find(key: str) -> Path | None:
    return min((file.parent for file in cache.folder("headers").glob(f"{key}-*/{_NAME}.gch")), default=None)


def _build(toolchain: Toolchain, key: str) -> Path:
    with toolchain.box() as box:
        box.put(f"made/{_NAME}", f"#include <{toolchain.compiler.precompiled}>\n")
        run = toolchain.run(box, [f"made/{_NAME}"], _LIMITS)
        if run.outcome.verdict:
            raise OSError(f"the compiler {run.outcome.detail}: {run.stderr[:300].decode(errors='replace')}")
        # With the source gone, a header that the compiler rejects is an error, and so gets replaced.
        (box.path / "made" / _NAME).unlink()
        with (box.path / "made" / f"{_NAME}.gch").open("rb") as file:
            os.fsync(file.fileno())
        # Never a name that was used before: a runner's right to read it is tied to the folder that had the name.
        folder = (box.path / "made").rename(cache.folder("headers") / f"{key}-{secrets.token_hex(4)}")
    cache.trim(folder.parent, _MOST_KEPT, lambda _: 1)
    return folder
