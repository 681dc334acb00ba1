"""Adapters, a module for each trainer: `trl`, `verl`, `trinity`, `openrlhf`, `slime`, and `loop` for one's own.

None needs its trainer installed in order to be imported.
"""

from rewardq import _lazy
from rewardq.trainers._scoring import Ungraded

__all__ = ["Ungraded"]

__getattr__ = _lazy.submodules(__name__, "loop", "openrlhf", "slime", "trinity", "trl", "verl")
