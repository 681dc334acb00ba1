"""What a worker's slot offers the judge of one completion, beyond the sandbox."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from workers.code.group_memory import GroupMemory

Borrow = Callable[[int], int]
"""Takes the number of idle slots wanted, and returns the number that may be used until the next call."""


class Slot(Struct, frozen=True, kw_only=True):
    group: GroupMemory | None = None
    borrow: Borrow = lambda _: 0
    is_last_attempt: bool = False
    """The task has been interrupted so often that it is given up if its process dies once more."""


NO_SLOT = Slot()
"""Outside a worker, a program learns nothing from others, and its tests run in a row."""
