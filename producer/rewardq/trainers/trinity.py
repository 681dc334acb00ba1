"""A reward function and a workflow for Trinity-RFT, to name in its config by their import paths."""

from __future__ import annotations

import importlib
import logging
from typing import Any

from rewardq.datasets import check_from
from rewardq.trainers._labels import check_for
from rewardq.trainers._metrics import Digest
from rewardq.trainers._options import Options
from rewardq.trainers._scoring import Sample, score

__all__ = ["RewardFn", "Workflow"]


def _trinitys(module: str, name: str, otherwise: Any = object) -> Any:
    """Trinity insists on its own base classes. Where it is not installed, nothing does."""
    try:
        return getattr(importlib.import_module(f"trinity.{module}"), name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "trinity":
            raise
        return otherwise


# Trinity's logger is looked up for each line, as a runner sets its own after this module is imported.
_digest = Digest(lambda line: _trinitys("utils.log", "get_logger", logging.getLogger)(__name__).info(line))


class RewardFn(_trinitys("common.rewards.reward_fn", "RewardFn")):  # type: ignore[misc]
    """Scores one response for any of Trinity's workflows. Its options are `reward_fn_args`."""

    def __init__(self, **options: Any) -> None:
        self._options = Options.parse(options)

    def __call__(self, response: str, prompt: Any = None, truth: Any = None, **_: Any) -> dict[str, float]:
        """Trinity sums every value into the reward, so there is only one."""
        scored = score([Sample(check_for(truth, self._options, prompt), response)], self._options)
        _digest.add(scored.results[0], scored.seconds)
        return {"accuracy": scored.rewards[0]}


class Workflow(_trinitys("common.workflows.workflow", "SimpleWorkflow")):  # type: ignore[misc]
    """Trinity's single-turn workflow, scoring a task's responses together and reporting verdicts as metrics.

    Its options are `reward_fn_args`. A task without a truth is graded by `check_from(raw_task)`.
    """

    def reset(self, task: Any) -> None:
        self._options = Options.parse(task.reward_fn_args or {})
        task.reward_fn = RewardFn  # Trinity's `reset` wants one, though `run` does not call it
        super().reset(task)
        self.task = task

    def run(self) -> list[Any]:
        messages = self.format_messages()
        if self.truth is None:
            check = self._options.fit(check_from(self.raw_task), self.reply_prefix)
        else:
            check = check_for(self.truth, self._options, self.reply_prefix)
        responses = list(self.model.chat(messages, **self.rollout_args))
        # With `max_repeat_times_per_runner`, Trinity shares a task's responses among several runners.
        group = "task" if len(responses) >= (self.task.repeat_times or 0) else None
        scored = score([Sample(check, response.response_text, group) for response in responses], self._options)
        for at, response in enumerate(responses):
            response.reward = scored.rewards[at]
            response.metrics = {
                **(response.metrics or {}),
                "accuracy": response.reward,
                **scored.metrics(at, "rewardq/"),
            }
            response.eid.run = self.run_id_base + at
        return responses
