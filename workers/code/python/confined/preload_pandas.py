"""Import pandas in the runner, which takes most of a second, so that no test has to."""

from __future__ import annotations

import sys
from typing import Any

_OPTIONAL = ("pyarrow", "numexpr", "bottleneck")


def prepare_runner() -> None:
    """The runner can read packages that its children cannot. pandas must not come to rely on those."""
    modules: dict[str, Any] = sys.modules
    hidden = [name for name in _OPTIONAL if name not in modules]
    modules.update(dict.fromkeys(hidden))
    try:
        __import__("pandas.testing")
    except ImportError:
        pass
    finally:
        for name in hidden:
            del modules[name]
