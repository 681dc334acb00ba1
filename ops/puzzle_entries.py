"""Entries of every task of Reasoning Gym, as they are once they have been through JSON."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from typing import Any

from rewardq.datasets.puzzle_tasks import TASKS

# The default puzzles of these tasks take up to seconds each to make.
_SMALLER: dict[str, dict[str, int]] = {
    "futoshiki": {"max_board_size": 5},
    "knight_swap": {"max_nodes": 7, "max_steps": 8},
    "sokoban": {"max_w": 7, "max_h": 7, "min_boxes": 2, "max_boxes": 2},
    "zebra_puzzles": {"num_people": 3, "num_characteristics": 2},
}


def generate(count: int, seed: int = 100) -> dict[str, list[dict[str, Any]]]:
    """They are made in another process, since generators change the precision of decimals and numpy's seed.

    With the default seed, the first 60 of `tsumego` have no wrong gold.
    """
    command = [sys.executable, __file__, str(count), str(seed)]
    made = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | {"PYTHONHASHSEED": "0"})
    entries: dict[str, list[dict[str, Any]]] = json.loads(made.stdout)
    return entries


def _main(count: int, seed: int) -> None:
    import reasoning_gym

    with redirect_stdout(sys.stderr):
        entries = {
            task: list(reasoning_gym.create_dataset(task, size=count, seed=seed, **_SMALLER.get(task, {})))
            for task in sorted(TASKS)
        }
    json.dump(entries, sys.stdout)


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
