"""The commonest reasons for which samples were not correct, each with examples."""

from __future__ import annotations

import heapq
import re
from collections import Counter, defaultdict

from msgspec import Struct
from msgspec.structs import replace

from rewardq.offline.report.lines import Line
from rewardq.offline.report.problems import Problems
from rewardq.offline.sections import both_ends, one_line
from rewardq.results import Verdict

_WORDINGS_KEPT = 200
_WORDINGS_SHOWN = 3
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")

_Key = tuple[Verdict, tuple[str, ...]]


class Example(Struct, kw_only=True):
    group: str
    question: str
    gold: str | None
    answer: str | None
    detail: str
    completion: str
    alike: int = 0
    """At least this many samples have its detail, numbers aside."""


class Reason(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    flags: tuple[str, ...]
    samples: int
    examples: list[Example]


class Failures:
    """Counts by verdict and flags. The wording of `detail` only picks the examples."""

    def __init__(self) -> None:
        self._counts: Counter[_Key] = Counter()
        self._examples: defaultdict[_Key, dict[str, Example]] = defaultdict(dict)

    def add(self, line: Line) -> None:
        for at, result in enumerate(line.results):
            if result.verdict is Verdict.CORRECT:
                continue
            key = result.verdict, result.flags
            self._counts[key] += 1
            examples, wording = self._examples[key], _NUMBER.sub("0", result.detail[:200])
            if wording not in examples:
                if len(examples) == _WORDINGS_KEPT:
                    examples = self._examples[key] = dict(_commonest(examples, _WORDINGS_KEPT // 2))
                examples[wording] = Example(
                    group=line.id,
                    question=line.question,
                    gold=line.gold,
                    answer=one_line(result.answer) if result.found_in and result.answer else None,
                    detail=both_ends(result.detail),
                    completion=both_ends(line.completion(at)),
                )
            examples[wording].alike += 1

    def reasons(self, problems: Problems) -> list[Reason]:
        return [
            Reason(
                verdict=key[0],
                flags=key[1],
                samples=count,
                examples=[
                    replace(example, question=problems.problem_in(example.question))
                    for _, example in _commonest(self._examples[key], _WORDINGS_SHOWN)
                ],
            )
            for key, count in self._counts.most_common()
        ]


def _commonest(examples: dict[str, Example], count: int) -> list[tuple[str, Example]]:
    return heapq.nlargest(count, examples.items(), key=lambda item: item[1].alike)
