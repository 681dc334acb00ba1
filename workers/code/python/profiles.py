"""The runners that Python programs and tests are forked from."""

from __future__ import annotations

import re

from workers.sandbox import Profile

_SHIPPED = tuple(
    f"workers.code.python.confined.{name}"
    for name in (
        *(
            "descriptors",
            "program",
            "script",
            "call",
            "bridge.values",
            "bridge.links",
            "bridge.proxies",
            "bridge.encoding",
        ),
        *("bridge.peer", "solution", "bridge.guard", "names", "tester", "warm_up"),
    )
)
# Every page that a runner holds makes each fork dearer, so a program gets the smallest runner that has its imports.
_TIERS = (
    ("atexit", "bisect", "collections", "functools", "heapq", "itertools", "json", "math", "operator", "re", "typing"),
    ("array", "copy", "datetime", "decimal", "fractions", "queue", "random", "statistics", "string", "threading"),
    ("dataclasses", "hashlib", "sortedcontainers", "unittest"),
    ("numpy",),
)
_PROFILES = [Profile(preload=sum(_TIERS[: index + 1], ()), ship=_SHIPPED) for index in range(len(_TIERS))]
_IMPORT = re.compile(r"(?:import|from)[ \t]([^\n;#]{1,200})")
_WORD = re.compile(r"\w+")

PYTEST = Profile(preload=_PROFILES[2].preload, ship=(*_SHIPPED, "workers.code.python.confined.under_pytest"))


def profile_for(*sources: str) -> Profile:
    imported = {word for source in sources for line in _IMPORT.findall(source) for word in _WORD.findall(line)}
    return _PROFILES[max((index for index, tier in enumerate(_TIERS) if imported.intersection(tier)), default=0)]
