"""The request bodies that the API page offers. In each group the first completion is right and the second is wrong."""

from __future__ import annotations

from typing import Any

from fastapi.openapi.models import Example

from rewardq.tool_calls import as_text

_DOUBLES = ["```python\ndef double(n):\n    return 2 * n\n```", "```python\ndef double(n):\n    return n + 2\n```"]
_CPP = '```cpp\n#include <cstdio>\nint main() { int n; scanf("%%d", &n); printf("%%d", %s); }\n```'


def _group(summary: str, check: dict[str, Any], completions: list[str]) -> Example:
    return {"summary": f"{check['kind']}: {summary}", "value": {"check": check, "completions": completions}}


GROUPS = {
    "math": _group("an answer against a gold", {"kind": "math", "gold": "1/2"}, ["So \\boxed{0.5}", "\\boxed{2}"]),
    "choice": _group("a multiple-choice letter", {"kind": "choice", "gold": "B"}, ["Answer: B", "Answer: C"]),
    "text": _group("a short answer in words", {"kind": "text", "gold": "The Hague"}, ["Answer: the Hague", "Delft"]),
    "constraints": _group(
        "verifiable instructions",
        {"kind": "constraints", "constraints": [{"type": "keywords:word_once", "keyword": "sun"}]},
        ["The sun is out.", "It is Sunday."],
    ),
    "asserts": _group("tests written in Python", {"kind": "asserts", "tests": ["assert double(3) == 6"]}, _DOUBLES),
    "call": _group(
        "a function's return values",
        {"kind": "call", "fn_name": "double", "inputs": [[2], [3]], "outputs": [4, 6]},
        _DOUBLES,
    ),
    "stdio": _group(
        "a program's output",
        {"kind": "stdio", "inputs": ["2\n", "3\n"], "outputs": ["4\n", "6\n"]},
        ["```python\nprint(2 * int(input()))\n```", "```python\nprint(4)\n```"],
    ),
    "contest": _group(
        "a C++ problem with subtasks",
        {
            "kind": "contest",
            "tests": {"small": ["3\n", "6\n"], "large": ["1000\n", "2000\n"]},
            "subtasks": [
                {"name": "small", "points": 30, "tests": ["small"]},
                {"name": "all", "points": 70, "tests": ["small", "large"]},
            ],
        },
        [_CPP % "2 * n", _CPP % "n"],
    ),
    "schema": _group(
        "JSON under a schema",
        {"kind": "schema", "schema": {"type": "object", "properties": {"age": {"type": "integer"}}}, "strict": True},
        ['{"age": 36}', '{"age": "old"}'],
    ),
    "tool_calls": _group(
        "the expected calls, and no others",
        {"kind": "tool_calls", "gold": [{"name": "weather", "arguments": {"city": "Oslo"}}]},
        [as_text("weather", {"city": city}) for city in ("Oslo", "Rome")],
    ),
    "puzzle": _group(
        "a Reasoning Gym entry, on workers that have rewardq[puzzles]",
        {"kind": "puzzle", "task": "countdown", "metadata": {"numbers": [2, 3, 4], "target": 14}},
        ["<answer>2 + 3 * 4</answer>", "<answer>2 * 7</answer>"],
    ),
    "sql": _group(
        "a query's rows, on workers whose REWARDQ_SQL_DATABASES holds shop.sqlite",
        {"kind": "sql", "database": "shop", "gold": "SELECT name FROM sqlite_master"},
        ["```sql\nSELECT m.name FROM sqlite_master m\n```", "```sql\nSELECT 'nothing'\n```"],
    ),
    "combined": _group(
        "several checks of one completion",
        {
            "kind": "combined",
            "parts": {
                "answer": {"kind": "math", "gold": "4"},
                "format": {"kind": "schema", "schema": {"type": "object", "required": ["answer"]}},
            },
            "rule": "all",
        },
        ['{"answer": 4}', "It is \\boxed{4}."],
    ),
    "llm_judge": _group(
        "a free-form answer, on workers started with REWARDQ_JUDGE_URL",
        {"kind": "llm_judge", "question": "Who wrote Middlemarch?", "gold": "George Eliot"},
        ["Mary Ann Evans, under a pen name.", "Jane Austen."],
    ),
    "custom": _group(
        "your own function, on workers started with REWARDQ_CUSTOM=short=rewards.py:short",
        {"kind": "custom", "name": "short", "params": {"limit": 10}},
        ["Yes.", "Yes, for several reasons."],
    ),
}
