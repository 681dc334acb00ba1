"""HumanEval+ and MBPP+ rows are graded on their extended tests."""

import pytest

from rewardq import InvalidInput, check_from
from workers.judges import judge

_HUMANEVAL_PLUS = {
    "prompt": 'def halves(xs):\n    """Half of each."""\n',
    "entry_point": "halves",
    "canonical_solution": "    return [xs.pop(0) / 2 for _ in list(xs)]\n",
    "test": "def check(candidate):\n    assert candidate([2]) == [1]\n",
    "base_input": [[[2]]],
    "plus_input": [[[]], [[0.3, float("inf")]], [[-3]]],
    "atol": 0,
}
_MBPP_PLUS = {
    "code": "def halves(xs): return [x / 2 for x in xs]",
    "test_list": ["assert halves([2]) == [1]"],
    "test": "for xs, want in ([], []), ([-3], [-1.5]):\n    assert abs(sum(halves(xs)) - sum(want)) < 1e-6",
}


@pytest.mark.parametrize("row", [_HUMANEVAL_PLUS, _MBPP_PLUS])
def test_a_program_that_passes_only_the_base_tests_fails(row):
    bodies = ["[x * 0.5 + 1e-9 * (x < 1) for x in xs]", "[x // 2 for x in xs]"]
    assert [judge(check_from(row), f"def halves(xs): return {body}").reward for body in bodies] == [1, 0]


@pytest.mark.parametrize(("column", "value"), [("plus_input", [1]), ("canonical_solution", ""), ("atol", "small")])
def test_extended_tests_that_cannot_be_run_are_refused(column, value):
    with pytest.raises(InvalidInput, match=column):
        check_from({**_HUMANEVAL_PLUS, column: value})
