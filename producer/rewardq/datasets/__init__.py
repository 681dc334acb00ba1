"""Turn a dataset's row, or a trainer's label, into a check. `resolve.py` is the way in."""

from rewardq.datasets.resolve import check_from, solutions_from

__all__ = ["check_from", "solutions_from"]
