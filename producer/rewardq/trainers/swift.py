"""ms-swift's reward function. Call `register` in a file for `--external_plugins`, and pass `--reward_funcs rewardq`."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from rewardq.scoring import PreparedSample, Problem, Scored
from rewardq.scoring.metrics import PeriodicLog, log
from rewardq.trainers._callers import callers
from rewardq.trainers._ranks import across_ranks, fingerprint, places, ranks
from rewardq.trainers._rows import Row, RowReader, Tests, first_of_each_run

__all__ = ["register", "reward"]

_OF_THE_ROLLOUT = ("request_id", "finish_reason", "is_truncated", "rollout_infos", "response_token_ids")

_rates = PeriodicLog(log.info)


def register(gold: str | None = None, *, name: str = "rewardq", tests: Tests = (), **options: Any) -> None:
    """Give ms-swift a `reward`, as `name` in `--reward_funcs` and in its logs."""
    from swift.rewards import orms

    function = reward(gold, name=name, tests=tests, **options)
    orms[name] = lambda args=None: function


def reward(
    gold: str | None = None, *, name: str | None = None, tests: Tests = (), **options: Any
) -> Callable[..., list[float | None]]:
    """A function for `reward_funcs`. The arguments are those of `rewardq.trainers.trl.reward`."""
    reader = RowReader(gold, name, tests, options)

    def function(completions: Sequence[Any], **columns: Any) -> list[float | None]:
        return score_batch(reader, completions, columns)

    function.__name__ = reader.name  # ms-swift logs any other callable under the name of its class
    return function


def score_batch(reader: RowReader, completions: Sequence[Any], columns: Mapping[str, Any]) -> list[float | None]:
    """The rewards for one rank's slice of a batch."""
    if not completions:
        return []
    trainer = _Trainer()
    rows = reader.rows(columns, len(completions))
    # A scheduler may make several samples of one rollout. ms-swift wants one reward for them all, that of the last.
    pieces = columns.get("trajectory_inputs") or {}
    requests = [row.get("request_id") or at for at, row in enumerate(rows)]
    rollouts = {
        request: _Rollout.of(pieces[request][-1], None, trainer)
        if len(pieces.get(request, ())) > 1
        else _Rollout.of(row, text, trainer)
        for request, row, text in zip(requests, rows, completions, strict=True)
    }
    step = getattr(columns.get("trainer_state"), "global_step", None)
    # ms-swift adds a None to other rewards as a 0. That is neutral only when the whole group gets it.
    scored = reader.scorer.score(_samples(reader, rollouts, trainer, step), no_mean=math.nan)
    trainer.log(scored, f"{reader.name}/")
    nothing = 0.0 if pieces else None  # its warning about a None fails on `trajectory_inputs`
    rewards = dict(zip(rollouts, scored.rewards, strict=True))
    return [nothing if math.isnan(rewards[request]) else rewards[request] for request in requests]


class _Trainer:
    """The trainer that is calling. It passes neither the size of a group nor a place for metrics."""

    def __init__(self) -> None:
        owners = (variables.get("self") for variables in callers())
        self._own: Any = next((one for one in owners if hasattr(one, "num_generations")), None)
        model = getattr(self._own, "unwrapped_models", [getattr(self._own, "model", None)])[0]  # Megatron has a list
        self._mode = "train" if getattr(model, "training", True) else "eval"
        size = getattr(self._own, "num_generations_eval", None) if self._mode == "eval" else None
        self.group_size: int | None = size or getattr(self._own, "num_generations", None)
        self.has_uneven_groups = bool(getattr(self._own, "dynamic_num_samples", False))

    def text(self, content: Any) -> Any:
        """A scheduler may leave token ids in place of a message's text."""
        ids = content.get("token_ids") if isinstance(content, Mapping) else content
        tokenizer = getattr(self._own, "processing_class", None)
        are_ids = isinstance(ids, list) and all(isinstance(token, int) for token in ids)
        return tokenizer.decode(ids) if are_ids and tokenizer is not None else content

    def log(self, scored: Scored, prefix: str) -> None:
        if (metrics := getattr(self._own, "_metrics", None)) is None:
            for result in scored.results:
                _rates.add(result, scored.seconds)
            return
        for name, value in scored.metrics(prefix=prefix, same_keys=bool(ranks())).items():
            metrics[self._mode][name].append(value)


class _Rollout(NamedTuple):
    row: Row
    """The dataset's columns. Its `messages` are the prompt."""
    completion: Any
    cut_off: bool
    tokens: int | None

    @classmethod
    def of(cls, theirs: Row, text: Any, trainer: _Trainer) -> _Rollout:
        """Their `messages` end with the model's turns. `text` stands for the last, which a user's function may edit."""
        ids = theirs.get("response_token_ids") or []
        ids_by_turn = [ids] if ids and isinstance(ids[0], int) else ids
        chat = theirs.get("messages") or []
        replies = [at for at, message in enumerate(chat) if message.get("role") == "assistant"]
        if replies[-1:] != [len(chat) - 1]:
            prompt, turns = chat, [{"role": "assistant", "content": text}] if isinstance(text, str) else text
        else:
            start = replies[-max(len(ids_by_turn), 1) :][0]
            prompt, turns = chat[:start], [*chat[start:-1], chat[-1] if text is None else {**chat[-1], "content": text}]
        turns = [{**turn, "content": trainer.text(turn.get("content"))} for turn in turns]
        row = {name: value for name, value in theirs.items() if name not in _OF_THE_ROLLOUT}
        return cls(
            row | {"messages": prompt or None},
            turns,
            bool(theirs.get("is_truncated")),
            sum(map(len, ids_by_turn)) or None,
        )


def _samples(
    reader: RowReader, rollouts: Mapping[Any, _Rollout], trainer: _Trainer, step: int | None
) -> list[PreparedSample]:
    rows = [rollout.row for rollout in rollouts.values()]
    firsts = first_of_each_run(rows)
    # ms-swift puts a `<think>` that the template wrote at the start of the reply, so the template itself says nothing.
    read = {
        at: reader.problem(rows[at], rows[at]["messages"], "", f"row {at} of the batch") for at in dict.fromkeys(firsts)
    }
    problems = [read[first] for first in firsts]
    prompts = [row.get("prompt_id") or first for row, first in zip(rows, firsts, strict=True)]
    groups = _groups(reader, problems, prompts, list(rollouts), trainer, step)
    return [
        problem.sample(rollout.completion, cut_off=rollout.cut_off, tokens=rollout.tokens, group=group, step=step)
        for problem, rollout, group in zip(problems, rollouts.values(), groups, strict=True)
    ]


def _groups(
    reader: RowReader,
    problems: Sequence[Problem],
    prompts: Sequence[Hashable],
    requests: Sequence[Any],
    trainer: _Trainer,
    step: int | None,
) -> Sequence[Hashable]:
    """ms-swift groups samples by their places, or by their prompts if a rollout may give several samples."""
    is_alone = os.environ.get("WORLD_SIZE", "1") == "1" and not ranks()
    if not (size := trainer.group_size) or not (is_alone or ranks()):
        return prompts if is_alone else [None] * len(prompts)
    members = requests if trainer.has_uneven_groups else places(len(prompts))
    numbers = prompts if trainer.has_uneven_groups else [place // size for place in members]

    def name_of(at: int) -> str:
        problem = fingerprint(reader.scorer.options, reader.name, reader.gold, problems[at].origin.prompt_id)
        return f"swift/{step}/{numbers[at]}-{problem}"

    return across_ranks(list(zip(prompts, numbers, strict=True)), members, size, name_of)
