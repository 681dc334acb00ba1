"""What the confined process serves. No rule runs an answer as code, so one process can score many."""

from __future__ import annotations

import sys
from functools import lru_cache
from types import ModuleType

from workers.puzzles.confined import tasks
from workers.puzzles.confined.entries import BrokenEntry, Entry, Scorer


def prepare_runner() -> None:
    # Only generators use cellpylib, which would import matplotlib, and that builds a cache of the host's fonts.
    sys.modules["cellpylib"] = ModuleType("cellpylib")
    import reasoning_gym  # noqa: F401


def score(task: str, gold: str | None, metadata: str, answer: str | None) -> float | str:
    """The answer's reward, or what is wrong with the entry. That never depends on the answer."""
    scorer = _scorer_for(Entry(task, gold, metadata))
    if isinstance(scorer, str):
        return f"the {task:.60} entry {scorer}"
    return 0.0 if answer is None else _reward(scorer, answer)


@lru_cache(maxsize=256)
def _scorer_for(entry: Entry) -> Scorer | str:
    from reasoning_gym.factory import DATASETS

    if entry.task not in DATASETS or entry.task == "composite":
        return "is of no task that Reasoning Gym has"
    try:
        entry.metadata()
        scorer = tasks.RULES.get(entry.task, tasks.DEFAULT)(entry)
        if entry.answer and _reward(scorer, entry.gold) != 1:
            return f"fails its own gold {entry.answer!r:.60}"
    except BrokenEntry as error:
        return str(error)
    except (OSError, ImportError, MemoryError):
        raise
    except Exception as error:
        return f"cannot be read: {error!r:.200}"
    return scorer


def _reward(scorer: Scorer, answer: str) -> float:
    try:
        return float(scorer(answer))
    except Exception:  # the entry has been read, so it is the answer that cannot be
        return 0.0
