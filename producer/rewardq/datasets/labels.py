"""Tell a gold answer from tests and from other structures, so that neither is ever graded as math."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from rewardq.checks import Choice, LLMJudge, Math
from rewardq.datasets import columns
from rewardq.datasets.compressed_tests import unwrap
from rewardq.datasets.errors import NoCheck

# Brackets around numbers, as in `[0, 1]` and `{1, 2}`, are math. Brackets around quoted text are JSON or Python.
_STRUCTURE = re.compile(r"""[\s\ufeff]*(?:[\[{][\[{\s]*['"]|\[[\[\s]*\])""")
_OBJECT_WITHOUT_BRACES = re.compile(r'\s*"\w+"\s*:')
_STATEMENT = (
    r"(?:assert[ \t(]|(?:async )?def \w+\(|class \w+(?:\(|:\r?\n)|import [\w.]+(?: as |[,;\r\n])|from [\w.]+ import )"
)
_STARTS_AS_CODE = re.compile(rf"\s*(?:#[^\n]*\n\s*)*{_STATEMENT}")
_HAS_CODE = re.compile(rf"(?:^|;)[ \t]{{0,64}}{_STATEMENT}", re.MULTILINE)


def decoded(label: Any, name: str = "label") -> Any:
    """The list, object or text that a label holds as JSON, as Python prints it, or compressed, however deeply."""
    label = unwrap(columns.plain(label), name)
    if isinstance(label, str) and (_STRUCTURE.match(label) or _is_json_string(label)):
        return decoded(columns.structured(label, name), name)
    if not isinstance(label, list | tuple):
        return label
    # Dolci keeps each ground truth, as text, in a list of one.
    if len(label) == 1 and isinstance(label[0], str) and not isinstance(inner := decoded(label[0], name), str):
        return inner
    return list(label)


def starts_as_code(value: Any) -> bool:
    return isinstance(value, str) and _STARTS_AS_CODE.match(value) is not None


def is_code(value: Any) -> bool:
    """Whether `value` is Python source. A worked solution that quotes code and then boxes an answer is not."""
    return starts_as_code(value) or (
        isinstance(value, str) and "\\boxed" not in value and bool(_HAS_CODE.search(value))
    )


def math_check(label: Any) -> Math:
    return Math(gold=_gold(label))


def choice_check(label: Any) -> Choice:
    return Choice(gold=_gold(label))


def llm_judge_check(label: Any) -> LLMJudge:
    """Text is the gold as it stands, even if it looks like code or JSON."""
    return LLMJudge(gold=label)


def _gold(label: Any) -> Any:
    gold = decoded(label)
    return [_answer(decoded(one)) for one in gold] if isinstance(gold, list) else _answer(gold)


def _answer(value: Any) -> Any:
    if is_code(value):
        raise NoCheck(f"the gold is code, not an answer: {value!r:.60}")
    if isinstance(value, Mapping | list) or (isinstance(value, str) and _OBJECT_WITHOUT_BRACES.match(value)):
        raise NoCheck(f"the gold is a structure, not an answer: {value!r:.60}")
    return f"{value:f}" if isinstance(value, Decimal) else value  # a Parquet decimal would print as 1E-7


def _is_json_string(text: str) -> bool:
    """Whether `text` is JSON text or code that was encoded as a JSON string. Other text in quotes is a gold."""
    is_quoted = text.startswith('"') and text.endswith('"') and not _OBJECT_WITHOUT_BRACES.match(text)
    return is_quoted and any(mark in text for mark in ('\\"', "assert", "def "))
