"""Keep a test that loads a pickle, which the solution may have written, from running the solution's code."""

from __future__ import annotations

import re
import sys
from typing import Any

_UNPICKLING = frozenset(("pickle", "_pickle", "shelve", "joblib", "read_pickle", "allow_pickle", "dill", "cloudpickle"))
_DATA = (
    r"(?:builtins|__builtin__) (?:bool|bytearray|bytes|complex|dict|float|frozenset|int|list|object|range|set|slice|str"
    r"|tuple)|_codecs encode|copyreg (?:_reconstructor|__newobj__)|array (?:array|_array_reconstructor)"
    r"|collections (?:Counter|OrderedDict|defaultdict|deque)|datetime (?:date|datetime|time|timedelta|timezone)"
    r"|decimal Decimal|fractions Fraction|uuid UUID|pathlib[\w.]* (?:Pure)?PosixPath"
    r"|numpy[\w.]* (?:ndarray|dtype|scalar|_reconstruct|_frombuffer)"
    r"|pandas[\w.]* (?:DataFrame|Series|\w*(?:Index|BlockManager|Array|Dtype)|Categorical|NA|_\w*unpickle\w*)"
    r"|(?:__main__|test_solution) [A-Z]\w*"
)


def restrict_unpickling(words: frozenset[str]) -> None:
    """Let pickles name only the types of plain data. It slows the process, so it is for tests that mention pickles."""
    if words.isdisjoint(_UNPICKLING):
        return
    allowed = re.compile(_DATA).fullmatch

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and not allowed(" ".join(arguments)):
            raise TypeError(f"a test may not unpickle {'.'.join(arguments)}")

    sys.addaudithook(audit)
