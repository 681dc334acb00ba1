"""Adapters, a module for each trainer: `trl`, `verl`, `trinity`, `openrlhf`, `slime`, and `loop` for your own loop.

Each can be imported without its trainer.
"""

from rewardq import _lazy
from rewardq.trainers._samples import Sample
from rewardq.trainers._scoring import Ungraded
from rewardq.trainers._shaping import OverlongPenalty

__all__ = ["OverlongPenalty", "Sample", "Ungraded"]

__getattr__ = _lazy.submodules(__name__, "loop", "openrlhf", "slime", "trinity", "trl", "verl")
