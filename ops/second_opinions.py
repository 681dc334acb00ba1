"""Count the math answers that `second_opinion=True` would send to a judge model. No model is asked.

Each FILE has JSONL rows for `rewardq score`, with `labels` beside `completions`.
"""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from rewardq import Math
from rewardq.datasets.resolve import resolve
from workers.grading import Waiting
from workers.judges import judge_until_waiting


def outcomes(path: Path) -> Iterator[tuple[bool, bool]]:
    """For each math answer, whether it would be sent, and whether the rules reject it against its label."""
    for row in map(json.loads, path.read_text("utf-8").splitlines()):
        if isinstance(check := resolve(row), Math):
            for completion, label in zip(row["completions"], row["labels"], strict=True):
                outcome = judge_until_waiting(replace(check, second_opinion=True), completion)
                rejected = isinstance(outcome, Waiting) or not outcome.reward
                yield isinstance(outcome, Waiting), rejected and bool(label)


def summary(found: list[tuple[bool, bool]]) -> str:
    sent, false_rejects = sum(is_sent for is_sent, _ in found), [is_sent for is_sent, is_false in found if is_false]
    return (
        f"{sent:,} of {len(found):,} answers sent ({sent / len(found):.1%}),"
        f" with {sum(false_rejects)} of {len(false_rejects)} false rejects"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.second_opinions", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    # Without a judge model nothing would wait. No request is made.
    os.environ.update(REWARDQ_JUDGE_URL="http://never.invalid/v1", REWARDQ_JUDGE_MODEL="none")
    everything = []
    for path in parser.parse_args().files:
        if found := list(outcomes(path)):
            print(f"{path.name}: {summary(found)}")
            everything += found
    print(f"In all: {summary(everything)}" if everything else "The files have no math answers.")


if __name__ == "__main__":
    main()
