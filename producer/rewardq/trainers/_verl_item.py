"""One sample of a verl batch: its prompt, its response and how the response ended."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from rewardq.scoring import PreparedSample, Problem, Scorer
from rewardq.scoring.decoding import Decoder
from rewardq.scoring.origin import step_from
from rewardq.trainers._callers import waiting

_decoders: dict[int, Decoder] = {}
"""By the id of the tokenizer, which each keeps alive. Listing a tokenizer's special tokens can take milliseconds."""


class Item:
    """Reads a `DataProtoItem`, with the config and the tokenizer of the reward manager that got it."""

    def __init__(self, item: Any, config: Any, tokenizer: Any) -> None:
        self.columns: Mapping[str, Any] = item.non_tensor_batch
        self._decoder = _decoders.get(id(tokenizer)) or _decoders.setdefault(id(tokenizer), Decoder(tokenizer))
        self._limit = rollout_setting(config, "response_length")
        attended, response = item.batch["attention_mask"].tolist(), item.batch["responses"].tolist()
        self._response = response[: sum(attended[len(attended) - len(response) :])]
        mask, prompt = item.batch.get("response_mask"), item.batch.get("prompts")
        self._mask = None if mask is None else mask.tolist()[: len(self._response)]
        padded = [] if prompt is None else prompt.tolist()  # verl pads prompts on either side
        self._prompt = [token for token, real in zip(padded, attended, strict=False) if real]

    def problem(self, scorer: Scorer, row: Mapping[str, Any]) -> Problem:
        prompt, templated = self.columns.get("raw_prompt"), None
        if self._prompt:
            templated = self._decoder.prompt_ending(self._prompt)
            prompt = self._decoder.decode(self._prompt, special=False) if prompt is None else prompt
        return scorer.problem(row, prompt=prompt, templated=templated)

    def sample(self, problem: Problem, group: Hashable = None) -> PreparedSample:
        return problem.sample(
            self._decoder.completion(self._response, problem.check),
            turns=self._decoder.turns(self._response, self._mask),
            cut_off=self._decoder.hit_limit(self._response, self._limit),
            tokens=len(self._response),
            group=group,
            step=step_from(self.columns.get("global_steps")),
        )


def find_item(arguments: Mapping[str, Any]) -> tuple[Item, bool] | None:
    """The item for which one of verl's managers is calling the reward function, and whether its text came unedited."""
    response, extra_info, found = arguments["solution_str"], arguments.get("extra_info"), None
    for variables in waiting("verl", "run_single"):
        if "response_str" in variables and variables.get("extra_info") is extra_info:
            found = variables  # a group's samples may share this object, and then share their prompt too
            if variables["response_str"] is response:
                break
    if found is None:
        return None
    try:
        item = Item(found["data_item"], found["self"].config, found["self"].tokenizer)
    except (KeyError, AttributeError):  # a manager of the user's own
        return None
    return item, found["response_str"] is response


def rollout_setting(config: Any, name: str) -> Any:
    return ((config.get("actor_rollout_ref") or {}).get("rollout") or {}).get(name)
