"""Run a small program in the runner, on /dev/null, before it forks.

Every child would otherwise fill the same caches and specialise the same bytecode, and pay for a copy of each page.
"""

from __future__ import annotations

import os
import sys

from workers.code.python.confined.program import flush, new_module

WARM_UP_RUNS = 12  # Python specialises a function after eight calls
_PROGRAM = """
import bisect, functools, heapq, itertools, math, sys
from collections import Counter, defaultdict, deque
from typing import List
try:
    input()
except EOFError:
    words = (sys.stdin.read() + sys.stdin.readline()).strip().split() + sys.stdin.buffer.read().split()
numbers = sorted(map(int, words))
numbers.append(len(Counter([1])))
print(" ".join(map(str, numbers)), *numbers)
sys.stdout.write("")
def function(items: List[int], *rest): return [items, rest]
"""


def prepare_runner() -> None:
    with open(os.devnull, "r+") as null:  # noqa: PTH123
        sys.stdin = sys.stdout = null
        for _ in range(WARM_UP_RUNS):
            exec(compile(_PROGRAM, "warm_up", "exec", dont_inherit=True), new_module("warm_up"))
            flush(null)
    sys.stdin, sys.stdout = sys.__stdin__, sys.__stdout__
    del sys.modules["warm_up"]
