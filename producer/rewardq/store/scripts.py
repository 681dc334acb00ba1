"""Put the store's Lua scripts together from their files."""

from __future__ import annotations

import hashlib
from functools import cache
from importlib import resources
from typing import NamedTuple

from rewardq.store.records import FORMAT, QUEUES

# Each file may use what those before it define.
_LIBRARY = ("layout", "accounts", "checks", "delivery", "workers", "groups", "tasks", "leases", "history")


class Script(NamedTuple):
    source: str
    digest: str


@cache
def script_named(name: str) -> Script:
    folder = resources.files(__package__) / "lua"
    files = [*(folder / "lib" / f"{part}.lua" for part in _LIBRARY), folder / f"{name}.lua"]
    constants = f"local FORMAT, QUEUES = {FORMAT}, {{ {', '.join(map(repr, QUEUES))} }}"
    source = "\n".join([constants, *(file.read_text("utf-8") for file in files)])
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())
