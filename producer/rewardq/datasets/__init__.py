"""Turn a dataset's row, or a trainer's label, into a check. `resolve.py` is the way in."""

from rewardq.datasets.columns import Row
from rewardq.datasets.columns import present as _present
from rewardq.datasets.resolve import check_from, solutions_from
from rewardq.datasets.resolve import format_of as _format_of

__all__ = ["Row", "_format_of", "_present", "check_from", "solutions_from"]
