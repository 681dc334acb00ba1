"""From what a trainer passes with a completion to a sample: the completion's text and its check."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

from msgspec import Struct

from rewardq.checks import Check
from rewardq.completions import expects_thinking, reads_reasoning, text_of
from rewardq.datasets import labels
from rewardq.datasets.errors import NoCheck
from rewardq.datasets.resolve import format_of, resolve, verl_arguments
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput
from rewardq.reasoning import opens_reasoning, split_reasoning
from rewardq.trainers._metrics import warn_once
from rewardq.trainers._options import Options
from rewardq.trainers._origin import Origin
from rewardq.trainers._sharing import SharedCheck


class Sample(Struct, frozen=True):
    """One completion as an adapter scores it, and as a `shape` function sees it."""

    check: Check
    completion: str
    tokens: int | None = None
    """The completion's length in tokens, if the trainer gives it."""
    prompt: Any = None
    """Text or chat messages, if the trainer gives them."""
    row: Mapping[str, Any] = {}
    """The dataset's columns that the trainer gives."""
    group: Hashable = None
    """A key that the samples of a whole group in this call share, or a `SplitGroup`, or None if it is unknown."""
    step: int | None = None
    """The training step, if the trainer gives it."""


class NamedSample(Sample, frozen=True, kw_only=True):
    """A sample with what only rewardq needs to know of it."""

    origin: Origin
    group_number: int | None = None
    """The group's number in the run, from a trainer that gives this in place of the step."""

    @property
    def name(self) -> str:
        """Its group's name in Flower and in the log, as in `step7/q3`."""
        if self.step is not None:
            return f"step{self.step}/{self.origin.prompt_id}"
        return ("" if self.group_number is None else f"group{self.group_number}/") + self.origin.prompt_id


class Problem(Struct, frozen=True):
    """What the samples of one prompt share."""

    check: Check
    prompt: Any
    row: Mapping[str, Any]
    origin: Origin
    template_unseen: bool = False
    """The check reads reasoning, and nothing has told us whether the chat template opens it."""

    def sample(
        self,
        completion: Any,
        *,
        tokens: int | None = None,
        group: Hashable = None,
        step: int | None = None,
        group_number: int | None = None,
    ) -> NamedSample:
        text = text_of(completion, self.check)
        if self.template_unseen and any(not mark.opens for mark in split_reasoning(text, False).marks[:1]):
            warn_once(
                "a completion closes reasoning that it did not open, and this adapter cannot see the chat template."
                " If the template ends the prompt with <think>, set thinking=True, or a completion that is cut off"
                " while reasoning is graded on its drafts"
            )
        return NamedSample(
            self.check, text, tokens, self.prompt, self.row, group, step, origin=self.origin, group_number=group_number
        )


def read_problem(
    options: Options,
    *,
    row: Mapping[str, Any] | None = None,
    label: Any = None,
    prompt: Any = None,
    templated: str | None = None,
    tests: SideTables | None = None,
) -> Problem:
    """The problem for a label, or without one for a row. `templated` is the prompt's text as the model saw it.

    It reads and encodes the tests, so it must not run on an event loop.
    """
    if row is None and label is None:
        raise InvalidInput("the label is null")
    row = row or {}
    if label is not None and (options.routes or options.fallback) and (sourced := _row_with_source(row, label)):
        row, label = sourced, None
    seen = templated if templated is not None else prompt if isinstance(prompt, str) else None
    # One at a time, or the samples of a prompt that arrive together would each parse its tests.
    with _reading_lock(os.getpid()):
        check = _resolve(options, row, label, prompt, tests)
        shared = SharedCheck.of(options.fit(check, thinking=opens_reasoning(seen or _prefill(prompt))))
    check = shared.check
    undecided = reads_reasoning(check) and not expects_thinking(check) and "thinking" not in options.check_fields
    return Problem(check, prompt, row, Origin.of(shared, row, label, prompt), undecided and seen is None)


def _resolve(options: Options, row: Mapping[str, Any], label: Any, prompt: Any, tests: SideTables | None) -> Check:
    try:
        return resolve(
            row,
            label=label,
            prompt=prompt,
            route=options.route,
            routes=options.routes,
            tests=tests,
            padded=True,
            remember=True,
        )
    except NoCheck:
        if options.fallback is None:
            raise
        return options.fallback.check(verl_arguments(row, label), local=options.local)


@cache
def _reading_lock(_process_id: int) -> threading.RLock:
    """A forked child needs its own, since another thread may have held the parent's."""
    return threading.RLock()


def _row_with_source(row: Mapping[str, Any], label: Any) -> Mapping[str, Any] | None:
    """A row that names its source, which `routes` and `fallback` go by: the label's row, or the label itself."""
    if row.get("data_source") is not None:
        return {**row, "reward_model": {"ground_truth": label}}
    rows = (row, labels.decoded(label))
    return next((one for one in rows if isinstance(one, Mapping) and hasattr(format_of(one), "source")), None)


def _prefill(messages: Any) -> str:
    """The start of the reply, if the prompt's last message is one that the model continues."""
    last = messages[-1] if hasattr(messages, "__len__") and len(messages) else None
    return text_of([last]) if isinstance(last, Mapping) and last.get("role") == "assistant" else ""
