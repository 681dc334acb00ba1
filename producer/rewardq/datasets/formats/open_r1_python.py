"""The `verification_info` of open-r1's verifiable coding problems."""

from __future__ import annotations

from msgspec.structs import replace

from rewardq.checks import Check, Stdio
from rewardq.datasets import columns, row_language
from rewardq.datasets.columns import Row
from rewardq.datasets.formats import apps
from rewardq.errors import InvalidInput


def recognises(row: Row) -> bool:
    return "verification_info" in row


def read(row: Row) -> Check:
    """The reward is the share of tests passed, as in open-r1."""
    info = columns.mapping(row["verification_info"], "verification_info")
    language = row_language.named(columns.text(info, "language", "python"))
    cases = columns.structured(info.get("test_cases"), "test_cases")
    if not isinstance(cases, list):
        raise InvalidInput("`verification_info` must have a list of `test_cases`")
    tests = [columns.mapping(case, "test_cases") for case in cases]
    inputs, outputs = ([test.get(field) for test in tests] for field in ("input", "output"))
    if tests and tests[0].get("fn_name"):
        return _call(columns.text(tests[0], "fn_name"), inputs, outputs)
    return Stdio(
        inputs=[columns.stream(text, "input") for text in inputs],
        outputs=[columns.stream(text, "output") for text in outputs],
        language=language,
        compare="lines",
        scoring="fraction",
    )


def solutions(row: Row) -> list[str]:
    solution = columns.text(row, "gold_standard_solution", "")
    return [solution] if solution.strip() else []


def _call(name: str, inputs: list[object], outputs: list[object]) -> Check:
    """Tests that call a function come from APPS, and keep its rules."""
    check = apps.read({"input_output": {"fn_name": name, "inputs": inputs, "outputs": outputs}})
    return replace(check, scoring="fraction")
