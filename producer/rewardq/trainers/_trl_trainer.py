"""What a reward function needs to know that TRL does not pass to it: the groups, the chat template, the tokenizer."""

from __future__ import annotations

import queue
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from rewardq.completions import has_separate_reasoning, text_of
from rewardq.reasoning import split_reasoning
from rewardq.scoring.decoding import Decoder
from rewardq.scoring.metrics import warn_once
from rewardq.tool_calls import has_untyped_arguments
from rewardq.trainers._callers import callers, waiting

_LONGEST_MARK = 64


class TrainerView:
    """Reads the trainer that is calling the reward function. Each answer is None or a default if there is none.

    `AsyncGRPOTrainer` scores in a process of its own, where its rollout loop stands for it.
    """

    def __init__(self, kwargs: Mapping[str, Any]) -> None:
        self._log_metric = kwargs.get("log_metric")
        self._trainer = getattr(self._log_metric, "__self__", None) or _calling_trainer() or _rollout_loop()
        self._processor = self._setting("processing_class") or self._setting("tokenizer")
        self._tokenizer: Any = getattr(self._processor, "tokenizer", self._processor)
        state = kwargs.get("trainer_state") or self._setting("state")
        self.step: int = getattr(state, "global_step", 0)
        self.is_training_run = state is not None

    @property
    def group_size(self) -> int | None:
        training = getattr(self._setting("model"), "training", True)
        size: int | None = None if training else self._setting("num_generations_eval")
        return size or self._setting("num_generations")

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        if self._log_metric:
            for name, value in metrics.items():
                self._log_metric(name, value)
        elif (metrics_queue := self._setting("_metrics_queue")) is not None:
            with suppress(queue.Full):  # TRL drops its own metrics too, rather than hold up generation
                metrics_queue.put_nowait(dict(metrics))

    def templated(self, prompt: Any) -> str | None:
        """The prompt as the model saw it."""
        if isinstance(prompt, str):
            return prompt
        if not prompt or self._processor is None:
            return None
        if prompt[-1].get("role") == "assistant":  # the model continues this message
            return text_of(prompt[-1:])
        settings = {"chat_template": self._setting("chat_template"), **(self._setting("chat_template_kwargs") or {})}
        try:
            return str(
                self._processor.apply_chat_template(prompt, tokenize=False, add_generation_prompt=True, **settings)
            )
        except Exception as error:  # a template may raise anything, and may need inputs that only the trainer has
            warn_once(f"cannot tell whether the chat template opens <think> ({type(error).__name__}); set `thinking`")
            return None

    def hit_limit(self, ids: Sequence[int] | None) -> bool:
        limit = self._setting("max_completion_length") or self._setting("max_tokens")
        return ids is not None and self._decoder.hit_limit(ids, limit)

    def turns(self, at: int, completion: Any, ids: Sequence[int] | None) -> list[dict[str, str]] | None:
        """The turns of a completion that a `rollout_func` returned in one piece, with an `env_mask`."""
        if ids is None or at >= len(self._masks) or _has_several_turns(completion):
            return None
        turns = self._decoder.turns(ids, self._masks[at])
        return turns if turns and self._is_unedited(completion, ids) else None

    def with_special_tokens(self, completion: Any, ids: Sequence[int] | None, thinking: bool) -> Any:
        """The completion, with the reasoning marks and the end tokens in mid-text that TRL's decoding has dropped."""
        if ids is None or self._tokenizer is None or has_separate_reasoning(completion):
            return completion
        # TRL's parser leaves no trace of empty reasoning, which looks like reasoning that never ended.
        parsed = not isinstance(completion, str) and thinking and self._parses_responses
        if _has_several_turns(completion):
            return self._with_closing_mark(completion, ids) if parsed else completion
        if (parsed or self._decoder.has_inner_special_tokens(ids)) and self._is_unedited(completion, ids):
            return self._decoder.text(ids)
        return completion

    def with_typed_calls(self, completion: Any, ids: Sequence[int] | None) -> Any:
        """A completion whose calls TRL has parsed. It is decoded again if its form leaves their types to the tools.

        A trainer that has no tools makes text of every such argument, where the workers go by the check.
        """
        if ids is None or self._tokenizer is None or _has_several_turns(completion):
            return completion
        text = self._decoder.text(ids)
        return text if has_untyped_arguments(text) else completion

    def _with_closing_mark(self, messages: Sequence[Mapping[str, Any]], ids: Sequence[int]) -> Any:
        *earlier, last = messages
        content = text_of(messages).strip()
        before = self._decoder.text(ids).rpartition(content)[0].rstrip()[-_LONGEST_MARK:] if content else ""
        marks = split_reasoning(before, True).marks
        if last.get("role") == "assistant" and marks and not marks[-1].opens and before.endswith(marks[-1].text):
            return [*earlier, {**last, "content": marks[-1].text + content}]
        return messages

    def _is_unedited(self, completion: Any, ids: Sequence[int]) -> bool:
        """A reward function of the user's may change a completion before it calls ours."""
        return self._decoder.decode(ids, special=False).rstrip().endswith(text_of(completion).strip())

    def _setting(self, name: str) -> Any:
        return _setting_of(self._trainer, name)

    @property
    def _parses_responses(self) -> bool:
        return any(getattr(self._tokenizer, name, None) for name in ("response_template", "response_schema"))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._tokenizer, self._setting("eos_token_ids") or ())

    @cached_property
    def _masks(self) -> Sequence[Sequence[int]]:
        return next(callers("_generate_and_score_completions"), {}).get("tool_mask_list") or ()


def _setting_of(trainer: Any, name: str) -> Any:
    """The rollout loop keeps some settings in its `config`."""
    return getattr(trainer, name, getattr(getattr(trainer, "config", None), name, None))


def _has_several_turns(completion: Any) -> bool:
    return isinstance(completion, list | tuple) and len(completion) > 1


def _calling_trainer() -> Any:
    """The trainer on the stack. Older versions pass no `log_metric`, and a user's function may not pass it on."""
    return _first_trainer(callers())


def _rollout_loop() -> Any:
    return _first_trainer(waiting("trl", "_score_group", "run"))


def _first_trainer(calls: Iterable[Mapping[str, Any]]) -> Any:
    owners = (variables.get("self") for variables in calls)
    return next((one for one in owners if hasattr(one, "reward_funcs") and _setting_of(one, "num_generations")), None)
