"""Keeps users' copies of an earlier Slurm script working, as it imports `Link` from here."""

from rewardq.store.connection import Link

__all__ = ["Link"]
