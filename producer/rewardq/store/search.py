"""What operators type or paste to find a group."""

from __future__ import annotations

import re

from msgspec import Struct

_LABEL = re.compile(r"(.+)\[([0-9]{1,9})\](?: and [0-9,]+ more)?")


class Search(Struct, frozen=True):
    """Any part of a group's id, or a completion's label as the pages and commands print it: `step7/q3[4]`."""

    text: str
    name: str
    """The id in a label, or else the text. It may lack the id's start, or the `/` and random ending of an adapter's."""
    index: int | None = None

    @classmethod
    def of(cls, text: str) -> Search:
        label = _LABEL.fullmatch(text)
        return cls(text, label[1], int(label[2])) if label else cls(text, text)

    def finds(self, group: str) -> bool:
        return self.text in group or f"{self.name}/" in f"{group}/"

    def is_exactly(self, group: str) -> bool:
        return f"{group}/".startswith(f"{self.name}/")

    def index_in(self, group: str) -> int | None:
        """The completion that it names in a group that it finds. None if the brackets are part of the id."""
        return None if self.text in group else self.index
