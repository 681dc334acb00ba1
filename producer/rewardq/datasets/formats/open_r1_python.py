"""The `verification_info` of open-r1's verifiable coding problems."""

from __future__ import annotations

from msgspec.structs import replace

from rewardq.checks import Check, Stdio, languages
from rewardq.datasets import Row, columns
from rewardq.datasets.formats import apps
from rewardq.errors import InvalidInput

__all__ = ["read", "recognises", "solutions"]


def recognises(row: Row) -> bool:
    return "verification_info" in row and not row.keys() & {"input_output", "official_tests"}


def read(row: Row) -> Check:
    """The reward is the share of tests passed, as in open-r1."""
    info = columns.mapping(row["verification_info"], "verification_info")
    language = columns.text(info, "language", "python").lower()
    if language not in languages.BY_ALIAS:
        raise InvalidInput(f"`language` must be one of {', '.join(languages.BY_ALIAS)}, not {language!r:.60}")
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
        language=languages.BY_ALIAS[language],
        compare="lines",
        scoring="fraction",
    )


def solutions(row: Row) -> list[str]:
    solution = columns.text(row, "gold_standard_solution", "")
    return [solution] if solution.strip() else []


def _call(name: str, inputs: list[object], outputs: list[object]) -> Check:
    """Such tests come from APPS, and keep its rules."""
    check = apps.read({"input_output": {"fn_name": name, "inputs": inputs, "outputs": outputs}})
    return replace(check, scoring="fraction")
