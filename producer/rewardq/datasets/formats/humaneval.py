"""HumanEval, HumanEval+, and the datasets that borrow its columns."""

from __future__ import annotations

import json
import re

from rewardq.checks import Asserts, Check
from rewardq.datasets import columns
from rewardq.datasets.columns import Row
from rewardq.errors import InvalidInput

__all__ = ["read", "recognises", "solutions"]

_TIME_LIMIT = 3.0
# HumanEval's `test` has a few cases. HumanEval+ has hundreds, and BigCodeBench a whole unittest suite.
_LONG_TEST, _LONG_TIME_LIMIT = 10_000, 20.0
_DEFINES_CHECK = re.compile(r"^def check\(", re.MULTILINE)
_RUNS_CHECK = re.compile(r"^(?:test_)?check\(", re.MULTILINE)
_ENTRY_POINT = re.compile(r"(\w+)(?:\(\)\.\w+)?")  # a function, or `Solution().method`
# As in EvalPlus, floats match within 1e-6 by default, and `find_zero` may return any root of its polynomial.
_COMPARE_WITH_REFERENCE = """\
def _compare_with_reference(candidate):
    import copy, json, math

    def same(got, want, atol):
        if isinstance(want, float) and isinstance(got, (int, float)):
            return math.isclose(got, want, rel_tol=1e-7, abs_tol=atol) or (got != got and want != want)
        if isinstance(want, (list, tuple)) and isinstance(got, type(want)) and len(got) == len(want):
            return got == want or all(same(a, b, atol) for a, b in zip(got, want))
        return got == want

    reference, atol = {{"__name__": "reference"}}, {atol!r} or 1e-6
    exec({reference!r}, reference)
    for arguments in json.loads({inputs!r}):
        want = reference[{function!r}](*copy.deepcopy(arguments))
        got = candidate(*copy.deepcopy(arguments))
        is_root = {function!r} == "find_zero" and abs(reference["poly"](*arguments, got)) <= atol
        assert is_root or same(got, want, atol)

_compare_with_reference({function})
"""


def recognises(row: Row) -> bool:
    return "entry_point" in row and "test" in row


def read(row: Row) -> Check:
    entry_point, test = columns.text(row, "entry_point").strip(), columns.text(row, "test")
    name = _ENTRY_POINT.fullmatch(entry_point)
    if not name:
        raise InvalidInput(f"`entry_point` must be a name, not {entry_point!r:.60}")
    if _DEFINES_CHECK.search(test) and not _RUNS_CHECK.search(test):
        test = f"{test}\n\ncheck({entry_point})\n"
    tests = [test, *_extended_tests(row, name[1])]
    is_long = len(tests) > 1 or len(test) >= _LONG_TEST or "unittest" in test
    return Asserts(
        tests=tests,
        prompt=_prompt(row),
        entry_points=(name[1],),
        time_limit=_LONG_TIME_LIMIT if is_long else _TIME_LIMIT,
    )


def solutions(row: Row) -> list[str]:
    body = columns.text(row, "canonical_solution", "")
    return [_prompt(row) + body] if body.strip() else []


def _prompt(row: Row) -> str:
    """A trainer's row may have chat messages there, which are not the start of a program."""
    prompt = row.get("prompt")
    return prompt if isinstance(prompt, str) else ""


def _extended_tests(row: Row, function: str) -> list[str]:
    """HumanEval+'s own release lists inputs only. The reference solution gives their expected values."""
    inputs = []
    for column in ("base_input", "plus_input"):
        cases = columns.structured(row.get(column, ""), column) or []
        if not isinstance(cases, list) or not all(isinstance(case, list) for case in cases):
            raise InvalidInput(f"`{column}` must be a list that has a list of arguments for each case")
        inputs += cases
    if not inputs:
        return []
    if not (references := solutions(row)):
        raise InvalidInput("the row has `plus_input`, but no `canonical_solution` to give the expected values")
    try:
        values = {"inputs": json.dumps(inputs), "reference": references[0], "atol": float(row.get("atol") or 0)}
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"`plus_input` must be plain data and `atol` a number: {error}") from None
    return [_COMPARE_WITH_REFERENCE.format(function=function, **values)]
