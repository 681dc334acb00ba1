"""Reward functions for TRL's `GRPOTrainer` and `AsyncGRPOTrainer`, and for open-r1, which builds on them."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

from rewardq.checks.validation import require_one_of
from rewardq.completions import EMPTY_REASONING, has_separate_reasoning, has_tool_calls, text_of
from rewardq.reasoning import opens_reasoning
from rewardq.scoring import PreparedSample
from rewardq.trainers import swift
from rewardq.trainers._format import ANSWER_STYLES, is_well_formed
from rewardq.trainers._ranks import across_ranks, fingerprint, places, ranks
from rewardq.trainers._rows import Row, RowReader, Tests, first_of_each_run
from rewardq.trainers._trl_trainer import TrainerView

__all__ = ["Reward", "format_reward", "math_reward", "reward", "row_reward"]

_NOT_COLUMNS = ("completion_ids", "environments")


def reward(gold: str | None = None, *, name: str | None = None, tests: Tests = (), **options: Any) -> Reward:
    """A function for `reward_funcs`. It grades against the column `gold`, or without one by the row's own columns.

    `name` is its name in TRL's logs. `tests` is where IOI and Codeforces rows have their tests, as for `SideTables`.
    docs/trainers/options.md lists the `options`.
    """
    return Reward(RowReader(gold, name, tests, options))


class Reward:
    """What `reward` returns. It holds no connection, and can be pickled and shared by threads."""

    def __init__(self, reader: RowReader) -> None:
        self._reader = reader
        self.__name__ = reader.name

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **kwargs: Any
    ) -> list[float | None]:
        if prompts and completions == ():  # ms-swift passes the completions first, and no prompts
            return swift.score_batch(self._reader, prompts, kwargs)
        if not completions:
            return []
        trainer = TrainerView(kwargs)
        samples = self._samples(prompts, completions, kwargs, trainer)
        # TRL adds a None to other rewards as a 0. That is neutral only when the whole group gets it.
        scored = self._reader.scorer.score(samples, no_mean=math.nan)
        # Some versions of TRL gather each key from every rank.
        trainer.log_metrics(scored.metrics(prefix=f"{self.__name__}/", same_keys=bool(ranks())))
        if log_extra := kwargs.get("log_extra"):
            log_extra(f"{self.__name__}/verdict", [str(result.verdict) for result in scored.results])
            log_extra(f"{self.__name__}/detail", [result.detail for result in scored.results])
        return [None if math.isnan(value) else value for value in scored.rewards]

    def _samples(
        self, prompts: Sequence[Any] | None, completions: Sequence[Any], kwargs: Mapping[str, Any], trainer: TrainerView
    ) -> list[PreparedSample]:
        columns = {name: values for name, values in {"prompt": prompts, **kwargs}.items() if name not in _NOT_COLUMNS}
        rows = self._reader.rows(columns, len(completions))
        firsts = first_of_each_run(rows)
        problems = {}
        for at in dict.fromkeys(firsts):
            prompt = rows[at].get("prompt")
            problems[at] = self._reader.problem(rows[at], prompt, trainer.templated(prompt), f"row {at} of the batch")
        groups = self._groups(rows, firsts, trainer)
        step = trainer.step if trainer.is_training_run else None
        samples = []
        for at, (completion, ids) in enumerate(zip(completions, _token_ids(kwargs, len(rows)), strict=True)):
            problem, turns = problems[firsts[at]], trainer.turns(at, completion, ids)
            if problem.check.reads_calls and has_tool_calls(completion):
                completion, turns = trainer.with_typed_calls(completion, ids), None
            elif turns:
                completion = text_of(completion)
            elif problem.check.reads_reasoning:
                completion = trainer.with_special_tokens(completion, ids, problem.check.expects_thinking)
            cut_off, tokens = trainer.hit_limit(ids), None if ids is None else len(ids)
            samples.append(
                problem.sample(completion, turns=turns, cut_off=cut_off, tokens=tokens, group=groups[at], step=step)
            )
        return samples

    def _groups(self, rows: list[Row], firsts: list[int], trainer: TrainerView) -> list[Hashable]:
        size, reader = trainer.group_size, self._reader
        if not ranks():
            if trainer.is_training_run and os.environ.get("WORLD_SIZE", "1") != "1":
                return [None] * len(rows)
            return [(first, (at - first) // (size or len(rows))) for at, first in enumerate(firsts)]
        if not size:
            return [None] * len(rows)
        members = places(len(rows))
        keys = [(first, place // size) for first, place in zip(firsts, members, strict=True)]

        def name_of(at: int) -> str:
            problem = fingerprint(reader.scorer.options, self.__name__, reader.gold, rows[at].get("prompt"))
            return f"trl/{trainer.step}/{keys[at][1]}-{problem}"

        return across_ranks(keys, members, size, name_of)


def _token_ids(kwargs: Mapping[str, Any], count: int) -> Sequence[Sequence[int] | None]:
    ids = kwargs.get("completion_ids")
    return ids if ids is not None and len(ids) == count else [None] * count


def format_reward(
    prompts: Sequence[Any] | None = None,
    completions: Sequence[Any] = (),
    *,
    thinking: bool = False,
    ends_with: Literal["tags", "boxed"] = "tags",
    **kwargs: Any,
) -> list[float]:
    """1 for `<think>...</think><answer>...</answer>` with an answer in it and only white space outside, else 0.

    With `ends_with="boxed"`, the reasoning must be followed by text with one `\\boxed{...}` in place of the tags.
    The prompt may open the reasoning. `thinking` says that it does, where the chat template cannot be seen.
    """
    require_one_of("ends_with", ends_with, ANSWER_STYLES)
    thinking = bool(thinking) and not isinstance(thinking, list)  # TRL passes a column of that name as a list
    if prompts and completions == ():  # ms-swift's texts keep their special tokens and the template's `<think>`
        return [float(is_well_formed(text_of(completion), thinking, ends_with)) for completion in prompts]
    trainer = TrainerView(kwargs)
    rows = [{"prompt": prompt} for prompt in prompts or [None] * len(completions)]
    firsts = first_of_each_run(rows)
    opened = {at: thinking or opens_reasoning(trainer.templated(rows[at]["prompt"]) or "") for at in set(firsts)}
    rewards = []
    for first, completion, ids in zip(firsts, completions, _token_ids(kwargs, len(rows)), strict=True):
        text = text_of(trainer.with_special_tokens(completion, ids, opened[first]))
        start = EMPTY_REASONING if has_separate_reasoning(completion) else ""
        rewards.append(float(is_well_formed(start + text, opened[first], ends_with)))
    return rewards


# For `trl grpo --reward_funcs`, which takes import paths.
math_reward = reward(gold="solution")
row_reward = reward()
