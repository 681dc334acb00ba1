"""What every deployment must be able to score, and how to ask which workers it has."""

from contextlib import closing
from pathlib import Path

import rewardq
from rewardq.store.address import Address
from rewardq.store.connection import Link
from rewardq.store.inspection import Inspector

ROOT = Path(__file__).parents[2]

_MATH = rewardq.Math(gold="1/2"), [r"\boxed{0.5}", r"\boxed{2}"]
_PYTHON = rewardq.Stdio(inputs=["2\n"], outputs=["4\n"]), ["print(int(input()) ** 2)", "print(5)"]
_CPP = (
    rewardq.Stdio(inputs=["2\n"], outputs=["4\n"], language="cpp"),
    [f"#include <bits/stdc++.h>\nint main() {{ int n; std::cin >> n; std::cout << n * {k}; }}" for k in (2, 3)],
)
_PUZZLE = rewardq.Puzzle(task="prime_factorization", gold="2 × 3", metadata={"number": 6}), ["3 × 2", "2 × 2"]


def assert_scores(url, *, in_image=False):
    with rewardq.connect(url) as client:
        ids = client.submit_many([_MATH, _PYTHON, _CPP, _PUZZLE] if in_image else [_MATH, _PYTHON])
        for group in client.gather(ids, timeout=200):
            assert [result.verdict for result in group.results] == ["correct", "wrong"], group.results


def workers_at(url):
    with closing(Link(Address.parse(url))) as link:
        return Inspector(link).workers()
