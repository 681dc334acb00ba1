"""Model-labelled cases that graders of code get wrong."""

import json
from pathlib import Path

import pytest

from rewardq import check_from
from workers.judges import judge

pytestmark = pytest.mark.slow

_FILES = [Path(__file__).parents[1] / "cases" / name for name in ("code.jsonl", "code_training.jsonl")]
_CASES = [json.loads(line) for file in _FILES for line in file.read_text().splitlines()]


@pytest.mark.parametrize("row", _CASES, ids=[row["id"] for row in _CASES])
def test_the_reward_agrees_with_the_label(row):
    results = [judge(check_from(row), completion) for completion in row["completions"]]
    assert [result.reward for result in results] == row["labels"], results[0].detail
