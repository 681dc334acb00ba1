"""Adapters, a module for each trainer, and `loop` for your own loop.

Each can be imported without its trainer. All but `loop` are built on `Scorer`, as an adapter of your own can be.
"""

from rewardq import _lazy
from rewardq.scoring import OverlongPenalty, Problem, Sample, Scored, Scorer, SplitGroup, Ungraded

__all__ = ["OverlongPenalty", "Problem", "Sample", "Scored", "Scorer", "SplitGroup", "Ungraded"]

__getattr__ = _lazy.submodules(
    __name__, "loop", "openrlhf", "skyrl", "slime", "swift", "trinity", "trl", "verifiers", "verl"
)
