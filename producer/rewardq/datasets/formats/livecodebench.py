"""LiveCodeBench: its own rows, and the ground truths that verl makes of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rewardq.checks import Call, Check, Stdio
from rewardq.datasets import columns
from rewardq.datasets.columns import Row
from rewardq.datasets.compressed_tests import unwrap
from rewardq.errors import InvalidInput

_COLUMNS = ("public_test_cases", "private_test_cases")
_TIME_LIMIT = 6.0


def recognises(row: Row) -> bool:
    return any(column in row for column in _COLUMNS)


def read(row: Row) -> Check:
    tests = [test for column in _COLUMNS for test in _tests(row, column)]
    name = columns.mapping(row.get("metadata") or {}, "metadata").get("func_name")
    if not name and any(test.get("testtype") == "functional" for test in tests):
        raise InvalidInput("the tests are functional, but `metadata` has no `func_name`")
    return _check([test["input"] for test in tests], [test["output"] for test in tests], name)


def from_ground_truth(ground_truth: Any) -> Check:
    """The check for `inputs`, `outputs` and `fn_name`: as an object, as JSON text, or wrapped in base64."""
    fields = columns.mapping(unwrap(ground_truth, "ground_truth"), "ground_truth")
    return _check(*parallel_tests(fields), fields.get("fn_name"))


def parallel_tests(fields: Row) -> tuple[list[Any], list[Any]]:
    inputs, outputs = (columns.structured(fields.get(name), name) for name in ("inputs", "outputs"))
    if not isinstance(inputs, list) or not isinstance(outputs, list):
        raise InvalidInput("the tests must have the lists `inputs` and `outputs`")
    return inputs, outputs


def decode_calls(inputs: list[Any], outputs: list[Any]) -> tuple[list[list[Any]], list[Any]]:
    """An input has one JSON value on each line, one line for each argument. An output is one JSON value."""
    if not all(isinstance(text, str) for text in (*inputs, *outputs)):
        raise InvalidInput("the inputs and outputs of a functional test must be text")
    arguments = [
        [columns.from_json(line, f"input of test {number}") for line in text.split("\n") if line.strip()]
        for number, text in enumerate(inputs, 1)
    ]
    return arguments, [columns.from_json(text, f"output of test {number}") for number, text in enumerate(outputs, 1)]


def _tests(row: Row, column: str) -> list[Row]:
    tests = columns.structured(unwrap(row.get(column, ""), column), column)
    if tests is None:
        return []
    if not isinstance(tests, list) or not all(
        isinstance(test, Mapping) and {"input", "output"} <= test.keys() for test in tests
    ):
        raise InvalidInput(f"`{column}` must be a list of objects with `input` and `output`")
    return tests


def _check(inputs: list[Any], outputs: list[Any], name: Any) -> Check:
    if name:
        arguments, values = decode_calls(inputs, outputs)
        return Call(
            fn_name=str(name), inputs=arguments, outputs=values, time_limit=_TIME_LIMIT, preload="livecodebench"
        )
    return Stdio(
        inputs=[columns.stream(text, "input") for text in inputs],
        outputs=[columns.stream(text, "output") for text in outputs],
        compare="lines",
        float_tolerance=0.0,
        time_limit=_TIME_LIMIT,
        preload="livecodebench",
    )
