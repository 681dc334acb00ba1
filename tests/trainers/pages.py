"""The fenced blocks of the README and the docs."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Block(NamedTuple):
    language: str
    title: str | None
    """The name of the file that the block shows, from ```python title="name.py"."""
    line: int
    text: str


def blocks(page, language=None):
    found = []
    for token in MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8")):
        if token.type == "fence":
            title = re.search(r'title="([^"]+)"', token.info)
            found.append(Block(token.info.partition(" ")[0], title and title[1], token.map[0] + 1, token.content))
    return [block for block in found if language in (None, block.language)]


def save_files(page, folder):
    for block in blocks(page):
        if block.title:
            (folder / block.title).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.title).write_text(block.text, encoding="utf-8")
