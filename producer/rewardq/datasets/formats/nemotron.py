"""The Nemotron RL blends, and NeMo Gym's other rows. `agent_ref` names the server that grades a row."""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.datasets import columns, instructions, labels, program_tests
from rewardq.datasets.columns import Row
from rewardq.datasets.formats import reasoning_gym

_TESTS = "verifier_metadata.unit_tests"
_SERVER_OF = {
    "schema_str": "structured_outputs",
    "expected_action": "single_step_tool_use_with_argument_comparison",
    "expected_answers": "xlam_fc",
}
"""Columns of ground truths that only one server has."""
_TIME_LIMIT = 10.0
_WORDS = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{4}|^[^\W\d]{2}[^\d\\()^]*$")  # and not a LaTeX command


def code(tests: Any) -> Check:
    return replace(program_tests.read(tests, _TESTS, as_livecodebench=True), time_limit=_TIME_LIMIT)


def choice(gold: Any, row: Row) -> Check:
    """The letter must be boxed, unless the row asks for an answer line or has a pattern of its own."""
    has_pattern = columns.look_up(row, "template_metadata.output_regex")
    boxed = columns.text(row, "grading_mode", "boxed").endswith("boxed") and not has_pattern
    return replace(labels.choice_check(gold), answer="boxed" if boxed else "auto")


WITHOUT_A_CHECK = ("*",)  # an agent's name is that of a verifier, not of a dataset


def recognises(row: Row) -> bool:
    return "responses_create_params" in row or "agent_ref" in row


def source(row: Row) -> str:
    """The agent's name. A server's own files have none, and their fields must then leave no doubt."""
    if name := columns.look_up(row, "agent_ref.name") or row.get("agent_ref"):
        return str(name)
    if columns.look_up(row, _TESTS) is not None:
        return "code_gen"
    if reasoning_gym.recognises(row):
        return reasoning_gym.NAME
    if column := _own_column(row):
        return _SERVER_OF[column]
    if instructions.ids_in(row) is not None:
        return "instruction_following"
    if "expected_answer" in row and "options" in row:
        return "mcqa"
    # Servers that ask a judge model have the same two fields as the math server, but words for an answer, or tools.
    if "expected_answer" in row and "question" in row and not columns.look_up(row, "responses_create_params.tools"):
        return "nemo_gym" if _WORDS.search(str(row["expected_answer"])) else "math_with_judge"
    return "nemo_gym"


def ground_truth(row: Row) -> Any:
    if (ids := instructions.ids_in(row)) is not None:
        return ids
    tests = columns.look_up(row, _TESTS)
    return row.get(_own_column(row) or "expected_answer", row.get("answer")) if tests is None else tests


def _own_column(row: Row) -> str | None:
    return next((column for column in _SERVER_OF if column in row), None)
