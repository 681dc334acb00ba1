"""Go through the motions of a test in the runner, on /dev/null, before it forks.

Every child would otherwise fill the same caches and specialise the same bytecode, and pay for a copy of each page.
"""

from __future__ import annotations

import os
import sys

from workers.code.python.confined.bridge.guard import Guard
from workers.code.python.confined.program import flush, new_module
from workers.code.python.confined.solution import Solution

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
_TIMES = 12  # Python specialises a function after eight calls


def prepare_runner() -> None:
    asks, answers = os.pipe(), os.pipe()
    with open(os.devnull, "r+") as null:  # noqa: PTH123
        sys.stdin = sys.stdout = null
        for _ in range(_TIMES):
            namespace = new_module("rehearsal")
            exec(compile(_PROGRAM, "rehearsal", "exec", dont_inherit=True), namespace)
            flush(null)
            solution = Solution(asks[0], answers[1], namespace)
            _Understudy(answers[0], asks[1], solution).fetch("function", function=True)([1], "a", {1: 0.5})
    sys.stdin, sys.stdout = sys.__stdin__, sys.__stdout__
    del sys.modules["rehearsal"]
    for fd in (*asks, *answers):
        os.close(fd)


class _Understudy(Guard):
    """Has the solution, which is in the same process, take its turn after each request."""

    def __init__(self, reader: int, writer: int, solution: Solution) -> None:
        super().__init__(reader, writer, expects_stop=False, hang_up=lambda error: sys.exit(repr(error)))
        self._solution = solution

    def _receive(self) -> tuple[str, list[object]]:
        self._solution.serve_one()
        return super()._receive()
