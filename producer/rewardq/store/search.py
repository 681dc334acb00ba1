"""What operators type or paste to find a group."""

from __future__ import annotations

import re

from msgspec import Struct

_LABEL = re.compile(r"(.+)\[([0-9]{1,9})\](?: and [0-9,]+ more)?")


class Search(Struct, frozen=True):
    """Any part of a group's id, or a completion's label as the pages and commands print it: `step7/q3[4]`.

    Case does not matter.
    """

    text: str
    name: str
    """The id in a label, or else the text. It may lack the id's start, or the `/` and random ending of an adapter's."""
    index: int | None = None

    @classmethod
    def of(cls, text: str) -> Search:
        label = _LABEL.fullmatch(text)
        return cls(text, label[1], int(label[2])) if label else cls(text, text)

    def finds(self, group: str) -> bool:
        return _lower(self.text) in _lower(group) or _lower(f"{self.name}/") in _lower(f"{group}/")

    def is_exactly(self, group: str) -> bool:
        return _lower(f"{group}/").startswith(_lower(f"{self.name}/"))

    def index_in(self, group: str) -> int | None:
        """The completion that it names in a group that it finds. None if the brackets are part of the id."""
        return None if _lower(self.text) in _lower(group) else self.index

    def for_lua(self) -> dict[str, object]:
        """Lua can lower only ASCII, so `lower` maps the other letters that could match."""
        forms = {form for each in self.text for form in (each, each.upper(), each.lower()) if len(form) == 1}
        lower = {form: _lower(form) for form in forms if not form.isascii()}
        return {"text": _lower(self.text), "name": _lower(self.name), **({"lower": lower} if lower else {})}


def _lower(text: str) -> str:
    """Letter by letter, as in Lua. A Greek word's last letter would otherwise depend on what follows it."""
    return "".join(map(str.lower, text))
