"""The numbers that reach a trainer's logs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from rewardq.results import Result, Verdict

_VERDICTS = [verdict for verdict in Verdict if verdict != Verdict.SKIPPED]


def summary(results: Sequence[Result], seconds: float | None = None, prefix: str = "") -> dict[str, float]:
    """Each verdict's share, mean CPU time and latency. The keys never depend on the results: trainers stack by key."""
    counts = Counter(result.verdict for result in results)
    total = len(results) or 1
    metrics = {f"verdict/{verdict}": counts[verdict] / total for verdict in _VERDICTS}
    metrics["cpu_seconds"] = math.fsum(result.cpu_seconds for result in results) / total
    if seconds is not None:
        metrics["latency_seconds"] = seconds
    return {prefix + name: value for name, value in metrics.items()}
