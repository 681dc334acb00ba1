"""A reward function and a workflow for Trinity-RFT, to name in its config by their import paths."""

from __future__ import annotations

import importlib
import logging
from typing import Any

from rewardq.trainers._metrics import PeriodicLog
from rewardq.trainers._options import Options
from rewardq.trainers._origin import step_from
from rewardq.trainers._samples import read_problem
from rewardq.trainers._scoring import score

__all__ = ["RewardFn", "Workflow"]


def _from_trinity(module: str, name: str, otherwise: Any = object) -> Any:
    """A name from Trinity, which requires its own base classes, or `otherwise` if Trinity is not installed."""
    try:
        return getattr(importlib.import_module(f"trinity.{module}"), name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "trinity":
            raise
        return otherwise


# Trinity's logger is looked up for each line, as a runner sets its own after this module is imported.
_rates = PeriodicLog(lambda line: _from_trinity("utils.log", "get_logger", logging.getLogger)(__name__).info(line))


class RewardFn(_from_trinity("common.rewards.reward_fn", "RewardFn")):  # type: ignore[misc]
    """Scores one response for any of Trinity's workflows. Its options are `reward_fn_args`."""

    def __init__(self, **options: Any) -> None:
        self._options = Options.parse(options)

    def __call__(self, response: str, prompt: Any = None, truth: Any = None, **_: Any) -> dict[str, float]:
        """Trinity sums every value into the reward, so there is only `accuracy`, and what `shape` adds to it."""
        scored = score([read_problem(self._options, label=truth, prompt=prompt).sample(response)], self._options)
        _rates.add(scored.results[0], scored.seconds)
        shaping = {"shaping": scored.rewards[0] - scored.unshaped[0]} if self._options.shape else {}
        return {"accuracy": scored.unshaped[0], **shaping}


class Workflow(_from_trinity("common.workflows.workflow", "SimpleWorkflow")):  # type: ignore[misc]
    """Trinity's single-turn workflow, scoring a task's responses together and reporting verdicts as metrics.

    Its options are `reward_fn_args`. A task without a truth is graded by its row's columns.
    """

    def reset(self, task: Any) -> None:
        self._options = Options.parse(task.reward_fn_args or {})
        task.reward_fn = RewardFn  # Trinity's `reset` wants one, though `run` does not call it
        super().reset(task)
        self.task = task

    def run(self) -> list[Any]:
        messages = self.format_messages()
        responses = list(self.model.chat(messages, **self.rollout_args))
        # With `max_repeat_times_per_runner`, Trinity shares a task's responses among several runners.
        group = "task" if len(responses) >= (self.task.repeat_times or 0) else None
        templated = responses[0].prompt_text if responses else None
        problem = read_problem(self._options, row=self.raw_task, label=self.truth, prompt=messages, templated=templated)
        step = step_from(getattr(self.task, "batch_id", None))
        samples = [
            problem.sample(
                response.response_text, tokens=len(response.tokens) - response.prompt_length, group=group, step=step
            )
            for response in responses
        ]
        scored = score(samples, self._options)
        for at, response in enumerate(responses):
            response.reward = scored.rewards[at]
            response.metrics = {
                **(response.metrics or {}),
                "accuracy": scored.unshaped[at],
                **scored.metrics(at, "rewardq/"),
            }
            response.info = {**(response.info or {}), "rewardq_detail": scored.results[at].detail}
            response.eid.run = self.run_id_base + at
        return responses
