"""Tulu 3 RLVR and Dolci: `dataset` names the verifier of `ground_truth`. Both may be lists, an item a verifier."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.datasets import columns, labels, program_tests
from rewardq.datasets.columns import Row
from rewardq.errors import InvalidInput


def _code(tests: Any) -> Check:
    return replace(program_tests.read(tests, "ground_truth"), scoring="fraction")


ROUTES = {"math": labels.math_check, "gsm8k": labels.math_check, "code": _code, "code_stdio": _code}


def recognises(row: Row) -> bool:
    return "dataset" in row and "ground_truth" in row


def source(row: Row) -> str:
    """Several verifiers, whose scores the mix adds up, are one source with no route, as in `math+ifeval`."""
    names = labels.decoded(row["dataset"], "dataset")
    names = names if isinstance(names, list) else [names]
    if not names or not all(isinstance(name, str) for name in names):
        raise InvalidInput(f"`dataset` must be a name or a list of names, not {row['dataset']!r:.60}")
    return "+".join(names).lower()


def ground_truth(row: Row) -> Any:
    value = columns.plain(row["ground_truth"])
    if isinstance(row["dataset"], str) and row["dataset"].startswith("["):  # a CSV file has both lists as text
        value = columns.structured(value, "ground_truth")
    is_list_of_one = isinstance(value, list | tuple) and len(value) == 1 and not isinstance(value[0], dict)
    return value[0] if is_list_of_one else value
