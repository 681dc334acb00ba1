"""Several checks of one completion, and the function that folds their results."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, Literal

import msgspec
from msgspec.structs import force_setattr

from rewardq.checks.base import Check, Execution, NonSolution
from rewardq.checks.reply import ReplyCheck
from rewardq.checks.validation import require_one_of
from rewardq.errors import InvalidInput
from rewardq.results import Flag, Result, SubtaskResult, Verdict

Rule = Literal["sum", "all"]

_MOST_PARTS = 32
_NAME = re.compile(r"\w[\w./+-]{0,63}")
_OUTLINE_FLAG = "outline"
_OF_THE_COMPLETION = (Flag.RAN_ON, Flag.CUT_OFF)


class Combined(ReplyCheck, frozen=True, kw_only=True, tag="combined"):
    """Each part grades the whole completion. `Result.extras` has each part's reward under its name.

    `thinking`, `question` and `stop` go to each part that has the field and leaves it unset.
    """

    parts: dict[str, Any]
    """Checks by name. Each may also be given as an object with a `kind`."""
    weights: dict[str, Any] | None = None
    """A number from 0 for each part. By default the parts have equal shares of 1."""
    rule: Rule = "sum"
    """The reward is the weighted sum of the parts' rewards, or with `all` it is 1 only if all of them are correct."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_of("rule", self.rule, ("sum", "all"))
        if not isinstance(self.parts, Mapping) or not 0 < len(_present(self.parts)) <= _MOST_PARTS:
            raise InvalidInput(f"`parts` must map 1 to {_MOST_PARTS} names to checks, not {self.parts!r:.60}")
        force_setattr(self, "parts", {name: _part(name, part) for name, part in _present(self.parts).items()})
        if self.weights is not None:
            force_setattr(self, "weights", _weights(self.weights, list(self.parts)))

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return all(part.deterministic for part in self.parts.values())

    @property
    def needs_solution(self) -> bool:  # type: ignore[override]
        return any(part.needs_solution for part in self.parts.values())

    @property
    def cpu_limit(self) -> float:
        return float(max(part.cpu_limit for part in self.parts.values()))

    @property
    def reads_calls(self) -> bool:
        return any(part.reads_calls for part in self.parts.values())

    @property
    def named_parts(self) -> dict[str, Check]:
        return {name: self._handed_down(part) for name, part in self.parts.items()}

    @property
    def outline(self) -> Outline:
        return Outline(names=list(self.parts), weights=self.weights, rule=self.rule)

    def with_each_part(self, change: Callable[[Check], Check]) -> Check:
        return self.with_fields(parts={name: change(part) for name, part in self.parts.items()})

    def non_solutions(self) -> Iterator[NonSolution]:
        for name, part in self.named_parts.items():
            yield from (one._replace(description=f"in `{name}`, {one.description}") for one in part.non_solutions())

    def _handed_down(self, part: Check) -> Check:
        shared = ("thinking", "stop") * part.reads_reasoning + ("question",) * part.reads_question
        unset = (field for field in shared if getattr(self, field) and not getattr(part, field))
        return part.with_fields(**{field: getattr(self, field) for field in unset})


class Outline(Check, frozen=True, kw_only=True, tag="outline"):
    """A combined check without its parts' checks. Its result holds it, so that any client can fold the parts."""

    execution: ClassVar[Execution] = Execution.BATCHED
    is_reward: ClassVar[bool] = False

    names: list[str]
    weights: dict[str, float] | None = None
    rule: Rule = "sum"

    def as_result(self) -> Result:
        detail = f"The results are in a group for each part: {', '.join(self.names)}."
        answer = msgspec.json.encode(self).decode()
        return Result(verdict=Verdict.SKIPPED, reward=0.0, answer=answer, detail=detail, flags=(_OUTLINE_FLAG,))

    @classmethod
    def in_result(cls, result: Result) -> Outline | None:
        return msgspec.json.decode(result.answer or "", type=cls) if _OUTLINE_FLAG in result.flags else None

    def fold(self, results: Sequence[Result]) -> Result:
        """One completion's result, from those of its parts. If any part has no reward, neither has the whole."""
        parts = dict(zip(self.names, results, strict=True))
        weights, divisor = (self.weights, 1) if self.weights else (dict.fromkeys(parts, 1.0), len(parts))
        shares = {name: weights[name] / divisor * (self.rule == "sum") for name in parts}
        rewards = {name: result.reward for name, result in parts.items() if result.reward is not None}
        flags = {flag for result in results for flag in result.flags if flag in _OF_THE_COMPLETION}
        reward: float | None
        if ungraded := {name: result for name, result in parts.items() if name not in rewards}:
            is_bad = any(result.verdict is Verdict.BAD_CHECK for result in ungraded.values())
            verdict, reward, explained = Verdict.BAD_CHECK if is_bad else Verdict.UNSCORED, None, ungraded
            flags |= set.intersection(*(set(result.flags) for result in ungraded.values()))
        else:
            counted = {name: result for name, result in parts.items() if weights[name]}
            failed = {name: result for name, result in counted.items() if result.verdict is not Verdict.CORRECT}
            total = math.fsum(weights[name] * rewards[name] for name in counted) / divisor
            reward = float(not failed) if self.rule == "all" else total
            verdict, explained = _verdict(reward, list(failed.values())), failed or counted
            flags.update(*(result.flags for result in results))
        answered = next((result for result in results if result.answer is not None), results[0])
        more = {f"{name}/{key}": value for name, result in parts.items() for key, value in result.extras.items()}
        return Result(
            verdict=verdict,
            reward=reward,
            answer=answered.answer,
            found_in=answered.found_in,
            value=answered.value,
            detail="; ".join(f"{name}: {result.detail or result.verdict}" for name, result in explained.items()),
            cpu_seconds=sum(result.cpu_seconds for result in results),
            subtasks=tuple(
                SubtaskResult(name=name, verdict=result.verdict, score=result.reward or 0.0, points=shares[name])
                for name, result in parts.items()
            ),
            flags=tuple(sorted(flags)),
            extras=more | rewards,
        )


def _verdict(reward: float, failed: Sequence[Result]) -> Verdict:
    if not failed:
        return Verdict.CORRECT
    if reward > 0:
        return Verdict.PARTIAL
    verdict, *others = {result.verdict for result in failed}
    return Verdict.WRONG if others or verdict is Verdict.PARTIAL else verdict


def _present(values: Mapping[str, Any]) -> dict[str, Any]:
    """A table pads an object with the keys of other rows' objects, as nulls."""
    return {name: value for name, value in values.items() if value is not None}


def _part(name: object, given: Any) -> Check:
    from rewardq.checks.kinds import from_fields  # which lists this kind

    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InvalidInput(f"a part's name is up to 64 letters, digits and `_./+-`, not {name!r:.60}")
    try:
        part = from_fields(given) if isinstance(given, Mapping) else given
    except InvalidInput as error:
        raise InvalidInput(f"the part `{name}`: {error}") from None
    if not isinstance(part, Check) or part.named_parts or not part.is_reward:
        raise InvalidInput(f"the part `{name}` must be a check that is not itself combined, not {given!r:.60}")
    return part


def _weights(given: Any, names: list[str]) -> dict[str, float]:
    weights = _present(given) if isinstance(given, Mapping) else {}
    if weights.keys() != set(names):
        raise InvalidInput(f"`weights` must have a number for each of {', '.join(names)}, and is {given!r:.60}")
    numbers = [float(weight) for weight in weights.values() if isinstance(weight, Real)]
    if len(numbers) < len(names) or not (min(numbers) >= 0 and 0 < sum(numbers) < math.inf):
        raise InvalidInput(f"`weights` must be finite numbers from 0, and not all 0; they are {given!r:.60}")
    return dict(zip(weights, numbers, strict=True))
