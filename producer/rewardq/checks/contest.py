"""The check for a contest problem with subtasks."""

from __future__ import annotations

from rewardq.checks.programs import CodeCheck


class Contest(CodeCheck, frozen=True, kw_only=True, tag="contest"):
    """A problem in the manner of the IOI."""
