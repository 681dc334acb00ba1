"""Put the store's Lua scripts together from their files."""

from __future__ import annotations

import hashlib
import re
from functools import cache
from importlib import resources
from typing import NamedTuple

from rewardq import settings
from rewardq.store import constants, keys

# Each file may use what those before it define.
_LIBRARY = ("layout", "accounts", "checks", "delivery", "workers", "groups", "tasks", "leases", "history")
# The names that Lua takes from Python.
_CONSTANTS = {
    constants: """FORMAT GROUP_FORMAT QUEUES SOFT_MARGIN HARD_MARGIN SMALL_CHECK_BYTES POINTER UNSCORED_MARK FAILED_MARK
        UNGRADED HISTORY_INTERVAL_SECONDS HISTORY_INTERVALS""",
    keys: "PREFIX VERSIONED_PREFIX TASKS WAKEUP_PREFIX CHECK_PREFIX DIRECT_PREFIX ALIVE_PREFIX INBOX_PREFIX",
    settings: "DEAD_AFTER_SECONDS SHORTEST_DEAD_AFTER_SECONDS",
}
# A function at the top level, on one line or on several.
_FUNCTION = re.compile(r"^local function (\w+)\((?:.* end|(?s:.*?)^end)$", re.MULTILINE)
_COMMENT = re.compile(r"(?s:--\[\[.*?\]\])|^ *-- .*", re.MULTILINE)


class Script(NamedTuple):
    source: str
    digest: str


@cache
def script_named(name: str) -> Script:
    folder = resources.files(__package__) / "lua"
    files = [*(folder / "lib" / f"{part}.lua" for part in _LIBRARY), folder / f"{name}.lua"]
    shared = {name: getattr(module, name) for module, names in _CONSTANTS.items() for name in names.split()}
    header = f"local {', '.join(shared)} = {', '.join(map(_literal, shared.values()))}"
    source = _without_unused_functions("\n".join([header, *(file.read_text("utf-8") for file in files)]))
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())


def _without_unused_functions(source: str) -> str:
    """Redis defines a script's functions again in every call, and Lua allows it only 200 local names."""
    source = _COMMENT.sub("", source)
    used, end, kept = set[str](), len(source), []
    for function in reversed(list(_FUNCTION.finditer(source))):
        kept.append(source[function.end() : end])
        used.update(re.findall(r"\w+", kept[-1]))
        if function[1] in used:
            kept.append(function[0])
            used.update(re.findall(r"\w+", function[0]))
        end = function.start()
    return source[:end] + "".join(reversed(kept))


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"{{{', '.join(map(_literal, value))}}}"
    if isinstance(value, bytes):
        return "'" + "".join(f"\\{byte}" for byte in value) + "'"
    return repr(value)
