"""The languages that programs may be written in. The workers have a module of the same name for each."""

from __future__ import annotations

from msgspec import Struct


class Language(Struct, frozen=True, kw_only=True):
    """What the producer knows of a language."""

    title: str
    aliases: tuple[str, ...] = ()
    """Other names that datasets use for it, in lower case."""
    compiled: bool = True
    has_headers: bool = False
    """Its programs can include headers and be linked with graders."""
    empty_program: str
    """A valid program that does nothing."""
    printing_program: str
    """One that prints `TEXT`, which stands for a string literal in double quotes."""


_C_PRINTS = "#include <stdio.h>\nint main(void) { return puts(TEXT) < 0; }"

LANGUAGES = {
    "python": Language(
        title="Python",
        aliases=("python3", "py", "pypy"),
        compiled=False,
        empty_program="pass",
        printing_program="print(TEXT)",
    ),
    "cpp": Language(
        title="C++", aliases=("c++",), has_headers=True, empty_program="int main() {}", printing_program=_C_PRINTS
    ),
    "c": Language(
        title="C", has_headers=True, empty_program="int main(void) { return 0; }", printing_program=_C_PRINTS
    ),
}
BY_ALIAS = {alias: name for name, language in LANGUAGES.items() for alias in (name, *language.aliases)}
"""Maps every name of a language to its key in `LANGUAGES`."""
