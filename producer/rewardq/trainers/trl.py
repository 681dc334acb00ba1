"""Reward functions for TRL's `GRPOTrainer`, and for open-r1, which is built on it."""

from __future__ import annotations

import json
import math
import os
import re
import sys
import uuid
import zlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from rewardq.checks import Check, Custom, Math
from rewardq.completions import text_of
from rewardq.datasets import _format_of, _present, check_from
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput
from rewardq.trainers._labels import check_for
from rewardq.trainers._metrics import summary
from rewardq.trainers._options import Options
from rewardq.trainers._scoring import Sample, Seat, score

__all__ = ["Reward", "format_reward", "math_reward", "reward", "row_reward"]

_Path = str | os.PathLike[str]
_NOT_COLUMNS = ("completion_ids", "environments")
_TAG = re.compile("(</?think>|</?answer>)")
_TAGS = ["<think>", "</think>", "<answer>", "</answer>"]


def reward(
    gold: str | None = None, *, name: str | None = None, tests: _Path | Sequence[_Path] = (), **options: Any
) -> Reward:
    """A function for `reward_funcs`. It grades against the column `gold`, or without one by `check_from(row)`.

    `name` is its name in TRL's logs. `tests` is where IOI and Codeforces rows have their tests, as for `SideTables`.
    docs/trainers/options.md lists the `options`.
    """
    paths = [tests] if isinstance(tests, str | os.PathLike) else tests
    name = name or (f"rewardq_{gold}" if gold else "rewardq")
    return Reward(gold, name, SideTables(*paths) if paths else None, Options.parse(options))


class Reward:
    """What `reward` returns. It holds no connection, and can be pickled and shared by threads."""

    def __init__(self, gold: str | None, name: str, join: SideTables | None, options: Options) -> None:
        self._join = join
        self._gold = gold
        self._options = options
        self.__name__ = name

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **kwargs: Any
    ) -> list[float | None]:
        if not completions:
            return []
        rows = self._rows(prompts, len(completions), kwargs)
        firsts = _first_of_each_run(rows)
        checks = {first: self._check(rows[first], first) for first in dict.fromkeys(firsts)}
        groups = self._groups(rows, firsts, kwargs)
        samples = [Sample(checks[firsts[at]], completions[at], groups[at]) for at in range(len(rows))]
        # TRL adds a None to other rewards as a 0. That is neutral only when the whole group gets it.
        scored = score(samples, self._options, no_mean=math.nan)
        if log_metric := kwargs.get("log_metric"):
            for metric, value in summary(scored.results, scored.seconds, f"{self.__name__}/").items():
                log_metric(metric, value)
        if log_extra := kwargs.get("log_extra"):
            log_extra(f"{self.__name__}/verdict", [str(result.verdict) for result in scored.results])
        return [None if math.isnan(value) else value for value in scored.rewards]

    def _rows(self, prompts: Sequence[Any] | None, count: int, kwargs: Mapping[str, Any]) -> list[dict[str, Any]]:
        columns = {
            name: values
            for name, values in {"prompt": prompts, **kwargs}.items()
            if isinstance(values, list | tuple) and len(values) == count and name not in _NOT_COLUMNS
        }
        if self._gold and self._gold not in columns:
            raise InvalidInput(
                f"no column {self._gold!r} has a value for each completion; those that do: {', '.join(columns):.200}"
            )
        return [{name: values[at] for name, values in columns.items()} for at in range(count)]

    def _check(self, row: dict[str, Any], at: int) -> Check:
        prompt = row.get("prompt")
        try:
            if self._gold and row[self._gold] is not None:
                return check_for(row[self._gold], self._options, prompt)
            if self._gold and row.get("check") is None and not _format_of(_present(row)):
                return Math(gold="")  # a bad check: in TRL a null gold means that the reward does not apply
            return self._options.fit(_row_check(self._join(row) if self._join else row), prompt)
        except InvalidInput as error:
            name = next((f" ({key} {row[key]!r:.60})" for key in ("id", "task_id") if row.get(key) is not None), "")
            raise InvalidInput(f"row {at} of the batch{name}: {error}") from None

    def _groups(self, rows: list[dict[str, Any]], firsts: list[int], kwargs: Mapping[str, Any]) -> list[Hashable]:
        """Each sample's group. TRL lays groups end to end, and then cuts the line into an equal batch for each rank."""
        size = _group_size(kwargs.get("log_metric"))
        distributed = _distributed()
        if not distributed:
            if "trainer_state" in kwargs and os.environ.get("WORLD_SIZE", "1") != "1":
                return [None] * len(rows)
            return [(first, (at - first) // (size or len(rows))) for at, first in enumerate(firsts)]
        if not size:
            return [None] * len(rows)
        offset = distributed.get_rank() * len(rows)
        keys = [(first, (offset + at) // size) for at, first in enumerate(firsts)]
        counts = Counter(keys)
        step = getattr(kwargs.get("trainer_state"), "global_step", 0)
        split = {
            key: f"trl/{_run_id(distributed)}/{step}/{key[1]}-{self._fingerprint(rows[key[0]])}"
            for key, count in counts.items()
            if count < size
        }
        return [Seat(split[key], (offset + at) % size, size) if key in split else key for at, key in enumerate(keys)]

    def _fingerprint(self, row: dict[str, Any]) -> str:
        """Equal on every rank. It tells apart the reward functions of one step, and the batches of one evaluation."""
        facts = [self.__name__, self._gold, self._options.check_fields, self._options.scoring_mode, row.get("prompt")]
        text = json.dumps(facts, sort_keys=True, default=lambda value: type(value).__name__)
        return f"{zlib.crc32(text.encode()):08x}"


def _row_check(row: Mapping[str, Any]) -> Check:
    # HumanEval's `prompt` is code to continue. Chat messages in its place are not.
    check = check_from(row if isinstance(row.get("prompt"), str) else {**row, "prompt": None})
    if isinstance(check, Custom):  # a table pads each row's object with the other rows' keys
        return replace(check, params={name: value for name, value in check.params.items() if value is not None})
    return check


def _first_of_each_run(rows: list[dict[str, Any]]) -> list[int]:
    """For each row, where its run of equal rows starts, so that a check is built once for a group."""
    firsts = [0]
    for at in range(1, len(rows)):
        firsts.append(firsts[-1] if _same(rows[at], rows[at - 1]) else at)
    return firsts


def _same(one: Any, other: Any) -> bool:
    """Equality that holds for two copies of a row that has a NaN or an array in it."""
    if one is other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if hasattr(one, "tolist") and hasattr(other, "tolist"):
        return _same(one.tolist(), other.tolist())
    return type(one) is type(other) and bool(one == other or (one != one and other != other))


def _group_size(log_metric: Any) -> int | None:
    """TRL does not pass `num_generations`, but `log_metric` is a method of the trainer."""
    trainer = getattr(log_metric, "__self__", None)
    training = getattr(getattr(trainer, "model", None), "training", True)
    size = None if training else getattr(trainer, "num_generations_eval", None)
    return size or getattr(trainer, "num_generations", None)


def _distributed() -> Any:
    """`torch.distributed`, if this process is one of several ranks."""
    module = sys.modules.get("torch.distributed")
    several = module and module.is_available() and module.is_initialized() and module.get_world_size() > 1
    return module if several else None


def _run_id(distributed: Any) -> str:
    """An id that all ranks of this run share. Unlike a broadcast, the store's compare-and-set waits for no rank."""
    store = distributed.distributed_c10d._get_default_store()
    return str(store.compare_set("rewardq/run", "", uuid.uuid4().hex[:16]).decode())


def format_reward(
    prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), *, thinking: bool = False, **_: Any
) -> list[float]:
    """1 for `<think>...</think><answer>...</answer>` with an answer in it and only blank space outside, else 0.

    The completion leaves out `<think>` when a text prompt ends with it. Set `thinking` if a chat template adds it.
    """
    prompts = prompts or [None] * len(completions)
    opened = [thinking or (isinstance(prompt, str) and prompt.rstrip().endswith("<think>")) for prompt in prompts]
    return [float(_well_formed(*pair)) for pair in zip(completions, opened, strict=True)]


def _well_formed(completion: Any, opened: bool) -> bool:
    text = text_of(completion)
    # With a tokenizer that has a response schema, TRL has already moved the reasoning out of the content.
    if not isinstance(completion, str) and any(message.get("reasoning_content") for message in completion[-1:]):
        text = "<think></think>" + text
    if opened and not text.lstrip().startswith("<think>"):
        text = "<think>" + text
    parts = _TAG.split(text, maxsplit=len(_TAGS) + 1)
    if parts[1::2] != _TAGS:
        return False
    before, _, between, answer, after = parts[::2]
    return bool(answer.strip()) and not (before + between + after).strip()


# For `trl grpo --reward_funcs`, which takes import paths.
math_reward = reward(gold="solution")
row_reward = reward()
