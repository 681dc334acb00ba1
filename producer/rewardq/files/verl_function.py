"""Keeps `REWARDQ_CUSTOM=NAME=rewardq.files.verl_function:call` working, as users were told to set it."""

from rewardq.offline.verl_function import __getattr__

__all__ = ["__getattr__"]
