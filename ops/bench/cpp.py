"""A C++ solution on 20 small tests, against plain `g++ -O2`: `python -m ops.bench.cpp`."""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import rewardq
from rewardq.offline.summary import table

TESTS = 20
GOAL = 2.0
# The length of the longest increasing subsequence, and the number of distinct values.
SOLUTION = """\
#include <bits/stdc++.h>
using namespace std;

int main() {
    ios::sync_with_stdio(false);
    cin.tie(nullptr);
    int n;
    cin >> n;
    vector<long long> values(n), tails;
    map<long long, int> counts;
    for (auto &value : values) {
        cin >> value;
        counts[value]++;
        auto place = lower_bound(tails.begin(), tails.end(), value);
        if (place == tails.end()) tails.push_back(value);
        else *place = value;
    }
    cout << tails.size() << " " << counts.size() << "\\n";
}
"""


def problem() -> rewardq.Stdio:
    noise, inputs, outputs = random.Random(0), [], []
    for _ in range(TESTS):
        values = [noise.randrange(100) for _ in range(100)]
        longest = [0] * 100
        for value in values:
            longest[value] = 1 + max(longest[:value], default=0)
        inputs.append(f"{len(values)}\n{' '.join(map(str, values))}\n")
        outputs.append(f"{max(longest)} {len(set(values))}\n")
    return rewardq.Stdio(inputs=inputs, outputs=outputs, language="cpp")


def judged(client: rewardq.Client, check: rewardq.Stdio) -> None:
    # No two completions are the same, so nothing can be reused.
    result = client.score(check, [f"```cpp\n{SOLUTION}// {time.time_ns()}\n```"]).results[0]
    if result.verdict != "correct":
        raise SystemExit(f"the solution was judged {result.verdict}: {result.detail}")


def plain(folder: Path, check: rewardq.Stdio, *, for_each_test: bool) -> None:
    (folder / "main.cpp").write_text(SOLUTION)
    for index, (given, expected) in enumerate(zip(check.inputs, check.outputs, strict=True)):
        if for_each_test or not index:
            subprocess.run(["g++", "-O2", "main.cpp", "-o", "main"], cwd=folder, check=True)
        if subprocess.run([folder / "main"], input=given, capture_output=True, text=True).stdout != expected:
            raise SystemExit(f"the solution fails test {index + 1} outside the sandbox")


def seconds(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="how many times the two are timed, in turn")
    rounds = max(parser.parse_args().rounds, 1)
    check = problem()
    with tempfile.TemporaryDirectory() as folder:
        # A local cluster of its own, whose build cache starts empty.
        os.environ.pop("REWARDQ_URL", None)
        os.environ["REWARDQ_SANDBOX_SCRATCH"] = folder
        once = partial(plain, Path(folder), check, for_each_test=False)
        with rewardq.connect() as client:
            ours = partial(judged, client, check)
            client.score(rewardq.Math(gold="1"), ["1"])
            first = seconds(ours)
            pairs = [(seconds(ours), seconds(once)) for _ in range(rounds)]
        each = seconds(partial(plain, Path(folder), check, for_each_test=True))
    warm, baseline = map(statistics.median, zip(*pairs, strict=True))
    rows = {
        f"rewardq, through Redis and a worker (median of {rounds})": warm,
        f"one compile, {TESTS} unsandboxed runs (median of {rounds})": baseline,
        "a compile for each test, unsandboxed": each,
        "rewardq's first on a host, which builds the header": first,
    }
    print(
        table(["", "seconds", "ratio"], [[name, f"{took:.2f}", f"{took / warm:.1f}x"] for name, took in rows.items()])
    )
    ratios = [theirs / own for own, theirs in pairs]
    print(f"Against one compile, by round: {min(ratios):.1f}x to {max(ratios):.1f}x. Load: {os.getloadavg()[0]:.1f}.")
    if baseline / warm < GOAL:
        raise SystemExit(f"that is short of the goal of {GOAL:g}x")


if __name__ == "__main__":
    main()
