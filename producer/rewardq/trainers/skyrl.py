"""SkyRL: add `trainer.override_entrypoint=rewardq.trainers.skyrl` to its command, or wrap a generator."""

from __future__ import annotations

import asyncio
import copy
import importlib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from rewardq.datasets.resolve import format_of
from rewardq.errors import InvalidInput
from rewardq.scoring import PreparedSample, Problem, Scored, Scorer
from rewardq.scoring.decoding import Decoder
from rewardq.trainers._rows import RowReader, Tests, first_of_each_run

__all__ = ["Generator", "main"]

_ONE_TURN = "rewardq"
_ONLY_GRADING = (_ONE_TURN, "aime", "gsm8k", "lcb")
"""These environments do nothing but grade one reply, so they need not run."""
_PREFIX = "rewardq/mean/"  # when SkyRL joins batches, it adds up each metric that has no "mean" in its name


def main() -> None:
    """SkyRL's own training, with a `Generator`. Its options are the arguments such as `rewardq.answer=boxed`."""
    importlib.import_module("rewardq.trainers._skyrl_main").main()


class Generator:
    """Wraps SkyRL's generator, and grades the rows whose `env_class` is one of `envs`. Others keep their rewards.

    An environment with tools still runs, and only its rewards are replaced. `tests` and the `options` are those of
    `rewardq.trainers.trl.reward`.
    """

    def __init__(
        self, generator: Any, *, envs: Sequence[str] = _ONLY_GRADING, tests: Tests = (), **options: Any
    ) -> None:
        import skyrl_gym

        if _ONE_TURN not in skyrl_gym.registry:
            skyrl_gym.register(_ONE_TURN, "rewardq.trainers._skyrl_env:OneTurn")
        self._envs = {_ONE_TURN, *([envs] if isinstance(envs, str) else envs)}
        if unknown := self._envs.difference(skyrl_gym.registry):
            raise InvalidInput(f"`envs` names an environment that SkyRL does not have: {unknown.pop()!r:.60}")
        if generator.generator_cfg.zero_reward_on_non_stop:
            options = _with_zero_if_cut_off(options)
        # This filter clears the masks that tell the model's tokens from a tool's, so it must come after the grading.
        self._masks_overlong = generator.generator_cfg.apply_overlong_filtering
        generator.generator_cfg = copy.copy(generator.generator_cfg)
        generator.generator_cfg.apply_overlong_filtering = False
        self._generator = generator
        self._decoder = Decoder(generator.tokenizer)
        self._reader = RowReader(None, None, tests, options)

    async def generate(self, input_batch: Mapping[str, Any], disable_tqdm: bool = False) -> dict[str, Any]:
        envs = input_batch["env_classes"]
        graded = [at for at, env in enumerate(envs) if env in self._envs]
        rows = self._rows(input_batch, graded)
        to_run = [_ONE_TURN if env in self._envs and env in _ONLY_GRADING else env for env in envs]
        quiet = disable_tqdm and "disable_tqdm" in inspect.signature(self._generator.generate).parameters
        output: dict[str, Any] = await self._generator.generate(
            {**input_batch, "env_classes": to_run}, **({"disable_tqdm": True} if quiet else {})
        )
        if graded:
            steps = _steps_of_each_trajectory(output)
            samples = await asyncio.to_thread(self._samples, input_batch, rows, output, steps)
            scored = await self._reader.scorer.score_async(samples, can_drop=True)
            _write(scored, output, [steps[at] for at in graded])
        if self._masks_overlong:
            endings = zip(output["loss_masks"], output["stop_reasons"], strict=True)
            output["loss_masks"] = [mask if reason == "stop" else [0] * len(mask) for mask, reason in endings]
        return output

    def _rows(self, batch: Mapping[str, Any], graded: Sequence[int]) -> dict[int, dict[str, Any]]:
        """The dataset's rows, with the columns that SkyRL took out of them."""
        extras = batch.get("env_extras") or [{}] * len(batch["prompts"])
        rows = {
            at: {**extras[at], "prompt": batch["prompts"][at], "env_class": batch["env_classes"][at]} for at in graded
        }
        # SkyRL's `reward_spec` is verl's `reward_model` under another name.
        return {
            at: row | {"reward_model": row["reward_spec"]} if row.get("reward_spec") and not format_of(row) else row
            for at, row in rows.items()
        }

    def _samples(
        self,
        batch: Mapping[str, Any],
        rows: Mapping[int, dict[str, Any]],
        output: Mapping[str, Any],
        steps: list[range],
    ) -> list[PreparedSample]:
        ids = batch.get("trajectory_ids")
        step = getattr(batch.get("batch_metadata"), "global_step", None)
        problems: dict[int, Problem] = {}
        samples = []
        for (at, row), first in zip(rows.items(), first_of_each_run(list(rows.values())), strict=True):
            last = steps[at][-1]
            if first not in problems:
                templated = self._decoder.prompt_ending(output["prompt_token_ids"][steps[at][0]])
                where = f"row {ids[at].instance_id} of the dataset" if ids else f"row {at} of the batch"
                problems[first] = self._reader.problem(row, row["prompt"], templated, where)
            problem, response = problems[first], output["response_ids"][last]
            sample = problem.sample(
                self._decoder.completion(response, problem.check),
                turns=self._decoder.turns(response, output["loss_masks"][last]),
                cut_off=output["stop_reasons"][last] != "stop",
                tokens=sum(len(output["response_ids"][each]) for each in steps[at]),
                group=ids[at].instance_id if ids else first,
                step=step,
            )
            samples.append(sample)
        return samples


def _with_zero_if_cut_off(options: Mapping[str, Any]) -> dict[str, Any]:
    """SkyRL's `zero_reward_on_non_stop` as a `shape`, so that a group's mean is that of the final rewards."""
    shape = Scorer(**options).options.shape or (lambda result, _: result.reward or 0.0)
    return {**options, "shape": lambda result, sample: 0.0 if sample.cut_off else shape(result, sample)}


def _steps_of_each_trajectory(output: Mapping[str, Any]) -> list[range]:
    """Each trajectory's places in the output. It has one, or in step-wise training one for each turn."""
    are_last = output.get("is_last_step") or [True] * len(output["response_ids"])
    ends = [at + 1 for at, is_last in enumerate(are_last) if is_last]
    return list(map(range, [0, *ends], ends))


def _write(scored: Scored, output: dict[str, Any], trajectories: Sequence[range]) -> None:
    """Put each reward on its trajectory's last token, and mask what was not graded."""
    from skyrl.train.generators.utils import get_rollout_metrics

    rewards, masks = output["rewards"], output["loss_masks"]
    for steps, reward, result, dropped in zip(
        trajectories, scored.rewards, scored.results, scored.dropped, strict=True
    ):
        for at in steps:
            its = reward if at == steps[-1] else 0.0
            if not isinstance(rewards[at], list):
                rewards[at] = its
            elif rewards[at]:
                rewards[at] = [0.0] * (len(rewards[at]) - 1) + [its]
            if dropped:
                masks[at] = [0] * len(masks[at])
        if notes := output.get("env_metrics"):  # an evaluation saves these beside each response
            notes[steps[-1]] = notes[steps[-1]] | {"rewardq": {"verdict": str(result.verdict), "detail": result.detail}}
    lengths_by_reward = get_rollout_metrics(output["response_ids"], rewards)
    output["rollout_metrics"] = (output["rollout_metrics"] or {}) | lengths_by_reward | scored.metrics(prefix=_PREFIX)
