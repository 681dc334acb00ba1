"""A problem: what the samples of one prompt share, read from what the trainer passes."""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from rewardq.checks import Check, Math
from rewardq.completions import as_messages, text_of
from rewardq.datasets.resolve import resolve
from rewardq.datasets.side_tables import SideTables
from rewardq.datasets.sources import source_of
from rewardq.errors import InvalidInput
from rewardq.graded_text import graded_text
from rewardq.reasoning import opens_reasoning
from rewardq.scoring.metrics import warn_once
from rewardq.scoring.options import Options
from rewardq.scoring.origin import Origin
from rewardq.scoring.samples import PreparedSample
from rewardq.scoring.sharing import SharedCheck, one_at_a_time

DOES_NOT_APPLY = Math(gold="")
"""A bad check, whose reward is None. It stands for a reward that does not apply to a row."""


class Problem(Struct, frozen=True):
    """One prompt with its check, from `Scorer.problem`."""

    check: Check
    prompt: Any
    row: Mapping[str, Any]
    origin: Origin
    calls_fallback: bool = False
    template_unseen: bool = False

    @property
    def applies(self) -> bool:
        """False for a row that has no gold for this reward, or lacks its `part`."""
        return self.check is not DOES_NOT_APPLY

    def sample(
        self,
        completion: Any,
        *,
        turns: Sequence[Mapping[str, Any]] | None = None,
        cut_off: bool = False,
        tokens: int | None = None,
        group: Hashable = None,
        step: int | None = None,
        group_number: int | None = None,
    ) -> PreparedSample:
        """`completion` is text or chat messages. `turns` are the messages of a text, as its loss mask divides it.

        `Sample` describes the other arguments. `group_number` names the group where the trainer gives no `step`.
        """
        text = text_of(completion)
        if not isinstance(completion, str):
            turns = as_messages(completion)
            if self.calls_fallback and len(turns) > 1:
                text = _transcript(turns)
        return PreparedSample(
            *(self.check, text, tokens, self.prompt, self.row, group, step, turns, cut_off),
            origin=self.origin,
            graded_text=graded_text(self.check, text, turns, cut_off),
            group_number=group_number,
            template_unseen=self.template_unseen,
        )


def read_problem(
    options: Options,
    row: Mapping[str, Any] | None,
    label: Any,
    check: Check | None,
    prompt: Any,
    templated: str | None,
    tests: SideTables | None,
) -> Problem:
    if row is None and label is None and check is None:
        raise InvalidInput("the label is null")
    row = row or {}
    seen = templated if templated is not None else prompt if isinstance(prompt, str) else None
    with one_at_a_time():  # or the samples of a prompt that arrive together would each parse its tests
        check = check or resolve(
            row,
            label=label,
            prompt=prompt,
            route=options.route,
            routes=options.routes,
            fallback=options.fallback,
            tests=tests,
            remember=True,
        )
        if check is not DOES_NOT_APPLY:
            check = options.fit(check, thinking=opens_reasoning(seen or _prefill(prompt)))
            check = _part(check, options.part, row) if options.part else check
        shared = SharedCheck.of(check)
    check = shared.check
    undecided = check.reads_reasoning and not check.expects_thinking and not options.fields.sets("thinking", check)
    calls_fallback = options.fallback is not None and options.fallback.is_called_by(check)
    return Problem(
        check, prompt, row, Origin.of(shared, row, label, prompt), calls_fallback, undecided and seen is None
    )


def _part(check: Check, name: str, row: Mapping[str, Any]) -> Check:
    """A check that is not combined counts as one part, which has the name of its kind and that of its row's source."""
    parts = check.named_parts or dict.fromkeys((check.kind, (source_of(row) or check.kind).lower()), check)
    if name not in parts:
        warn_once(f"a row has no part {name!r:.60}, so that reward does not apply to it; it has {', '.join(parts)}")
    return parts.get(name, DOES_NOT_APPLY)


def _transcript(turns: Sequence[Mapping[str, Any]]) -> str:
    """Every turn in one text, as verl gives it to a scorer: each but the first follows a line that names its role."""
    parts = []
    for turn in turns:
        parts += [str(turn.get("role") or "assistant"), text_of([{"content": turn.get("content")}])]
        if calls := turn.get("tool_calls"):
            texts = (json.dumps(call.get("function", call), ensure_ascii=False, default=str) for call in calls)
            parts += [f"<tool_call>\n{text}\n</tool_call>" for text in texts]
    return "\n".join(filter(None, parts[1:]))


def _prefill(messages: Any) -> str:
    """The start of the reply, if the prompt's last message is one that the model continues."""
    last = messages[-1] if hasattr(messages, "__len__") and len(messages) else None
    return text_of([last]) if isinstance(last, Mapping) and last.get("role") == "assistant" else ""
