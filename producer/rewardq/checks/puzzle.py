"""The check of an answer to a Reasoning Gym entry."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, ClassVar

from msgspec.structs import force_setattr, replace

from rewardq.checks.answer import AnswerCheck
from rewardq.checks.base import Execution, NonSolution
from rewardq.errors import InvalidInput
from rewardq.results import Result

# A scorer may load its word list on first need, which a tiny `time_limit` must not cut short.
_LEAST_SECONDS = 2.0
_SECONDS_TO_START = 30
_WITHOUT_A_GOLD = ("boxnet", "graph_color", "propositional_logic", "rubiks_cube", "rush_hour")
"""A table may hold an empty text, or "None", in place of their null."""
_EXAMPLES = {
    "graph_color": "possible_answer",
    "propositional_logic": "example_answer",
    "rubiks_cube": "example_correct_answer",
}
"""For some of those tasks, the key of the metadata that holds a right answer."""


class Puzzle(AnswerCheck, frozen=True, kw_only=True, tag="puzzle"):
    """The completion's final answer must solve an entry of Reasoning Gym. Workers need `rewardq[puzzles]`.

    If it marks no answer, its whole reply is the answer.
    """

    execution: ClassVar[Execution] = Execution.SANDBOXED
    is_quick: ClassVar[bool] = True
    worker_needs: ClassVar[Mapping[str, str]] = {"reasoning_gym": "rewardq[puzzles]"}

    task: str
    """The entry's `metadata["source_dataset"]`, such as `countdown`."""
    gold: str | None = None
    """The entry's `answer`, which some tasks leave out."""
    metadata: dict[str, Any] | str = "{}"
    """The entry's `metadata`. It is kept as JSON text."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.task, str) and self.task):
            raise InvalidInput(f"`task` must name a task of Reasoning Gym, not {self.task!r:.60}")
        gold: object = self.gold
        if not isinstance(gold, str | Real | None):
            raise InvalidInput(f"`gold` must be text or null, not {gold!r:.60}")
        force_setattr(self, "gold", None if gold is None or self.task in _WITHOUT_A_GOLD else str(gold))
        if not isinstance(self.metadata, str):
            force_setattr(self, "metadata", _json_text(self.metadata))

    @property
    def cpu_limit(self) -> float:
        return max(self.time_limit, _LEAST_SECONDS)

    @property
    def wall_limit(self) -> float:
        """The sandbox enforces the scorer's limits. This one allows for its start, a repeat and a control."""
        return _SECONDS_TO_START + 3 * super().wall_limit

    def own_solutions(self) -> Iterator[str]:
        """Whatever `answer` says, the judge itself makes sure that a gold passes."""
        if (solution := self._solution()) is not None and self.answer in ("auto", "marked", "tags"):
            yield "</think>" * self.thinking + f"<answer>{solution}</answer>"

    def non_solutions(self) -> Iterator[NonSolution]:
        check = replace(self, answer="tags", thinking=False, stop=())
        yield NonSolution(check, "", "an empty completion")
        if (solution := self._solution()) != "":
            yield NonSolution(check, "<answer></answer>", "an empty answer")
        yield NonSolution(check, "<answer>ground_truth</answer>", "an arbitrary answer")
        if solution:
            yield NonSolution(check, f"<answer>ground_truth or {solution}</answer>", "the gold as one of two guesses")

    def describe_failure(self, result: Result) -> dict[str, str]:
        return {"expected": self._solution() or f"a solution of the {self.task} puzzle", "actual": result.answer or ""}

    def _solution(self) -> str | None:
        if self.task not in _EXAMPLES:
            return self.gold
        try:
            example = json.loads(str(self.metadata))[_EXAMPLES[self.task]]
        except (ValueError, LookupError, TypeError):
            return None
        return (example or None) if isinstance(example, str | None) else json.dumps(example)


def _json_text(metadata: object) -> str:
    if not isinstance(metadata, Mapping):
        raise InvalidInput(f"`metadata` must be an object or its JSON text, not {metadata!r:.60}")
    try:
        return json.dumps(_plain(metadata), separators=(",", ":"), default=str)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"`metadata` is not JSON data: {error}") from None


def _plain(value: Any) -> Any:
    """Lists in place of arrays, and objects without the nulls with which a table pads them to a common shape."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
