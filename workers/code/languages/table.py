"""The compiled languages, by the name that a check gives. To add one, declare it beside `cpp.py` and list it here."""

from workers.code.languages.c import C
from workers.code.languages.cpp import CPP

COMPILED = {"cpp": CPP, "c": C}
