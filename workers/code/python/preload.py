"""The names that a dataset's own judge gives every program, as import statements for just those that it mentions.

Importing them all would cost more than most tests take, and numpy alone doubles the cost of a fork.
"""

from __future__ import annotations

import builtins
import importlib
from collections.abc import Set
from functools import cache

# Later modules win, so `pow` is the builtin, and `random`, `copy` and `datetime` are the modules.
_MODULES = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random", "statistics"),
    *("itertools", "functools", "operator", "io", "sys", "json"),
)
_APPS_ONLY = {
    "np": "import numpy as np",
    "numpy": "import numpy",
    "time": "import time",
    "fractions": "import fractions",
}
_RECURSION_LIMITS = {"apps": 600_000}
_RECURSION_LIMIT = 50_000


def imports(preload: str, words: Set[str]) -> str:
    statements = _statements(preload)
    return "".join(f"{statements[word]}\n" for word in sorted(statements.keys() & words))


def recursion_limit(preload: str) -> int:
    return _RECURSION_LIMITS.get(preload, _RECURSION_LIMIT)


@cache
def _statements(preload: str) -> dict[str, str]:
    if preload == "none":
        return {}
    statements = {}
    for module in (*_MODULES, "typing"):
        members = vars(importlib.import_module(module))
        for name in members.get("__all__") or [name for name in members if not name.startswith("_")]:
            # `typing` has its own Counter and OrderedDict, which make the real ones when called.
            if not hasattr(builtins, name) and not (module == "typing" and name in ("Counter", "OrderedDict")):
                statements[name] = f"from {module} import {name}"
    statements |= {module: f"import {module}" for module in _MODULES}
    return statements | _APPS_ONLY if preload == "apps" else statements
