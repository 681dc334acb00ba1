"""The dataset formats, and which of them a row, or a label that holds a row, is in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

from rewardq import plugins
from rewardq.checks import Check
from rewardq.datasets import columns, labels
from rewardq.datasets.columns import Row
from rewardq.datasets.compressed_tests import is_wrapped
from rewardq.datasets.formats import (
    apps,
    bfcl,
    code_contests,
    codeforces,
    deepcoder,
    deepscaler,
    dolci,
    flat,
    humaneval,
    ifeval,
    intellect,
    ioi,
    leetcode,
    livecodebench,
    mbpp,
    nemotron,
    open_r1_python,
    own,
    pytest_style,
    reasoning_gym,
    revid,
    sourced,
    text_to_sql,
    verl,
)
from rewardq.errors import InvalidInput

ENTRY_POINTS = "rewardq.formats"
FORMATS: tuple[ModuleType, ...] = (
    # These wrap another dataset's row, and often keep its columns.
    *(revid, text_to_sql, verl),
    *(ioi, codeforces, code_contests, livecodebench, leetcode, apps, mbpp, humaneval, open_r1_python, bfcl),
    flat,
    # These go by columns with common names.
    *(pytest_style, nemotron, reasoning_gym, dolci, ifeval, deepcoder, intellect, deepscaler, sourced),
)
"""A row is read by the first format that recognises it. `own` and then other packages' formats come before these."""


def format_of(row: Row) -> ModuleType | None:
    row = columns.present(row)
    if own.recognises(row):
        return own
    return next((dataset for dataset in _formats() if dataset.recognises(row)), None)


@cache
def _formats() -> tuple[ModuleType, ...]:
    return *_from_packages(), *FORMATS


def _from_packages() -> Iterator[ModuleType]:
    """A broken format is an error. Were it left out, a format that goes by common columns might misread its rows."""
    for entry in plugins.entry_points(ENTRY_POINTS).values():
        dataset = plugins.load(entry)
        if not (hasattr(dataset, "recognises") and (hasattr(dataset, "read") or hasattr(dataset, "ground_truth"))):
            raise plugins.BrokenPlugin.at(entry, "needs `recognises`, and `read` or `ground_truth`")
        yield dataset


def row_in(label: Any) -> Row | None:
    """The check or the row of a known dataset that the label holds, as a row."""
    if isinstance(label, Check):
        return {"check": label}
    if is_wrapped(label):  # only tests are compressed
        return None
    return _row_in_text(label) if isinstance(label, str) else _decoded_row(label)


def _decoded_row(label: Any) -> Row | None:
    with suppress(InvalidInput):
        if isinstance(value := labels.decoded(label), Mapping) and format_of(value):
            return columns.present(value)
    return None


_row_in_text = lru_cache(maxsize=8)(_decoded_row)
