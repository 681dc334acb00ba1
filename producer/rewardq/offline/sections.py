"""What `rewardq report` and `rewardq compare` say, in a form that both a terminal and a page can show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct

from rewardq.shortening import clipped, excerpt

_LINE_LENGTH = 160
_COMPLETION_LENGTH = 600


class Section(Struct, frozen=True):
    """A titled table. Its text may be a model's, so whatever shows it must escape it."""

    title: str
    note: str = ""
    head: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    examples: Sequence[tuple[str, Mapping[str, str]]] = ()
    """Each is a caption, and labelled texts."""


def one_line(text: str) -> str:
    return clipped(" ".join(text[: 8 * _LINE_LENGTH].split()), _LINE_LENGTH)


def both_ends(completion: str) -> str:
    return excerpt(completion, _COMPLETION_LENGTH)


def percent(share: float | None) -> str:
    return "-" if share is None else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
