"""The public name of the reader for a whole IOI task."""

from rewardq.datasets.formats.ioi import read_task

__all__ = ["read_task"]
