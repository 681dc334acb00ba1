"""Print the sections of `rewardq report` and `rewardq compare`."""

from __future__ import annotations

from collections.abc import Iterable

from rich.console import RenderableType

from rewardq.cli import views
from rewardq.offline.sections import Section


def show(summary: str, sections: Iterable[Section]) -> None:
    parts: list[RenderableType] = [views.line(summary)]
    for section in sections:
        parts += views.heading(section.title, section.note), views.table(section.head, section.rows)
        for caption, fields in section.examples:
            parts += "", views.line(f"  {caption}", "italic"), views.fields(fields)
    views.show(*parts)
