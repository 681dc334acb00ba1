"""The speed-ups as a bar chart."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ops.bench.harness import CORES, Comparison


def draw(comparisons: Sequence[Comparison], path: Path) -> None:
    from matplotlib.figure import Figure

    bars = sorted((each for each in comparisons if not each.at_most and each.target > 1), key=lambda each: each.ratio)
    figure = Figure(figsize=(10, 0.9 + 0.55 * len(bars)), layout="constrained", facecolor="white")
    axes = figure.subplots()
    spread = [[bar.ratio - min(bar.ratios) for bar in bars], [max(bar.ratios) - bar.ratio for bar in bars]]
    labels = [bar.title.replace(", against", "\nagainst") for bar in bars]
    drawn = axes.barh(labels, [bar.ratio for bar in bars], xerr=spread, color="#2b6cb0", ecolor="#999", height=0.6)
    axes.bar_label(drawn, [f"{bar.ratio:.1f}×" for bar in bars], padding=4)
    axes.set_xlabel(f"Times as fast, through Redis and a worker, on the same {CORES} cores")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.1)
    figure.savefig(path, dpi=130, metadata={"Software": None} if path.suffix == ".png" else None)
