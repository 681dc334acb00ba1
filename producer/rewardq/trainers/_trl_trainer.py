"""What a reward function needs to know that TRL does not pass to it: the groups, the chat template, the tokenizer."""

from __future__ import annotations

import inspect
import sys
import uuid
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from rewardq.completions import has_separate_reasoning, text_of
from rewardq.trainers._decoding import hides_reasoning_marks
from rewardq.trainers._metrics import warn_once


class TrainerView:
    """Reads the trainer that is calling the reward function. Each answer is None or a default if there is none."""

    def __init__(self, kwargs: Mapping[str, Any]) -> None:
        self._trainer = getattr(kwargs.get("log_metric"), "__self__", None) or _calling_trainer()
        self._processor = getattr(self._trainer, "processing_class", None)
        self._tokenizer: Any = getattr(self._processor, "tokenizer", self._processor)
        state = kwargs.get("trainer_state") or getattr(self._trainer, "state", None)
        self.step: int = getattr(state, "global_step", 0)
        self.is_training_run = state is not None

    @property
    def group_size(self) -> int | None:
        training = getattr(getattr(self._trainer, "model", None), "training", True)
        size = None if training else getattr(self._trainer, "num_generations_eval", None)
        return size or getattr(self._trainer, "num_generations", None)

    def templated(self, prompt: Any) -> str | None:
        """The prompt as the model saw it."""
        if isinstance(prompt, str):
            return prompt
        if not prompt or self._processor is None:
            return None
        if prompt[-1].get("role") == "assistant":  # the model continues this message
            return text_of(prompt[-1:])
        settings = {
            "chat_template": getattr(self._trainer, "chat_template", None),
            **(getattr(self._trainer, "chat_template_kwargs", None) or {}),
        }
        try:
            return str(
                self._processor.apply_chat_template(prompt, tokenize=False, add_generation_prompt=True, **settings)
            )
        except Exception as error:  # a template may raise anything, and may need inputs that only the trainer has
            warn_once(f"cannot tell whether the chat template opens <think> ({type(error).__name__}); set `thinking`")
            return None

    def with_reasoning_marks(self, completion: Any, ids: Sequence[int] | None, thinking: bool) -> Any:
        """The completion, decoded again if TRL's decoding has dropped its reasoning marks."""
        if ids is None or self._tokenizer is None or has_separate_reasoning(completion):
            return completion
        # TRL's parser leaves no trace of empty reasoning, which looks like reasoning that never ended.
        parsed = not isinstance(completion, str) and thinking and self._parses_responses
        if not (parsed or self._hides_marks):
            return completion
        decoded = self._tokenizer.decode(ids, skip_special_tokens=True)
        unchanged = decoded.rstrip().endswith(text_of(completion).strip())  # a wrapper may have edited the completion
        return self._tokenizer.decode(ids, skip_special_tokens=False) if unchanged else completion

    @property
    def _parses_responses(self) -> bool:
        return any(getattr(self._tokenizer, name, None) for name in ("response_template", "response_schema"))

    @cached_property
    def _hides_marks(self) -> bool:
        return hides_reasoning_marks(self._tokenizer)


def _calling_trainer() -> Any:
    """Before TRL 1.0, no argument leads to the trainer, but one of its methods is on the stack."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        caller = frame.f_locals.get("self") if frame.f_code.co_varnames[:1] == ("self",) else None
        if hasattr(caller, "num_generations") and hasattr(caller, "reward_funcs"):
            return caller
    return None


def ranks() -> Any:
    """`torch.distributed`, if this process is one of several ranks."""
    module = sys.modules.get("torch.distributed")
    several = module and module.is_available() and module.is_initialized() and module.get_world_size() > 1
    return module if several else None


def run_id(distributed: Any) -> str:
    """An id that all ranks of this run share. Unlike a broadcast, the store's compare-and-set waits for no rank."""
    store = distributed.distributed_c10d._get_default_store()
    return str(store.compare_set("rewardq/run", "", uuid.uuid4().hex[:16]).decode())
