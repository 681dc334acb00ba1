"""The groups of a trainer that lists its samples group by group, and gives each rank an equal slice of the list."""

from __future__ import annotations

import json
import sys
import uuid
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from rewardq.scoring import SplitGroup
from rewardq.scoring.options import Options


def ranks() -> Any:
    """`torch.distributed`, if this process is one of several ranks."""
    module = sys.modules.get("torch.distributed")
    several = module and module.is_available() and module.is_initialized() and module.get_world_size() > 1
    return module if several else None


def places(count: int) -> range:
    """Where this rank's samples are in the list of all."""
    start = distributed.get_rank() * count if (distributed := ranks()) else 0
    return range(start, start + count)


def across_ranks(
    keys: Sequence[Hashable], members: Sequence[Any], size: int, name_of: Callable[[int], str]
) -> list[Hashable]:
    """Each sample's key, or a `SplitGroup` if other ranks have the rest of the `size` samples with that key.

    `name_of` takes a sample's index, and gives what every rank calls its group.
    """
    if not (distributed := ranks()):
        return list(keys)
    counts, examples = Counter(keys), {key: at for at, key in enumerate(keys)}
    split = {key: f"{_run_id(distributed)}/{name_of(at)}" for key, at in examples.items() if counts[key] < size}
    return [
        SplitGroup(split[key], str(member), size) if key in split else key
        for key, member in zip(keys, members, strict=True)
    ]


def fingerprint(options: Options, *more: Any) -> str:
    """A hash that is equal on every rank, and tells apart a step's reward functions and an evaluation's batches."""
    facts = [options.part, options.fields.values, options.scoring_mode, options.reward_range, options.shape, *more]
    text = json.dumps(facts, sort_keys=True, default=lambda value: type(value).__name__)
    return f"{zlib.crc32(text.encode()):08x}"


def _run_id(distributed: Any) -> str:
    """An id that all ranks of this run share. Unlike a broadcast, the store's compare-and-set waits for no rank."""
    store = distributed.distributed_c10d._get_default_store()
    return str(store.compare_set("rewardq/run", "", uuid.uuid4().hex[:16]).decode())
