"""A reward for a `Task` of the verifiers library, and so for prime-rl."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from rewardq.client.operations import in_time_for
from rewardq.errors import InvalidInput
from rewardq.scoring import PreparedSample, Scorer, Ungraded
from rewardq.scoring.groups import why_ungraded
from rewardq.trainers._rows import RowReader, Tests

__all__ = ["answer_reward", "reward", "row_reward"]

# These fields of every task say how to run it, and some have the names of datasets' columns.
_NOT_COLUMNS = {
    *("system_prompt", "image", "workdir", "agent_user", "skills", "network_allow", "network_block"),
    *("artifacts", "artifact_max_bytes", "timeout", "resources"),
}


def reward(
    gold: str | None = None, *, name: str | None = None, tests: Tests = (), **options: Any
) -> Callable[..., Awaitable[float | Mapping[str, float]]]:
    """A reward to set as an attribute of a `Task`, or to name in its config. `vf.reward` can give it a weight.

    It grades against the task's field `gold`. The arguments are those of `rewardq.trainers.trl.reward`.
    """
    reader = RowReader(gold, name, tests, options)

    async def function(_owner: Any = None, *, task: Any, trace: Any) -> float | Mapping[str, float]:
        if (sample := await asyncio.to_thread(_sample, reader, task, trace)) is None:
            return {}
        scored = await _in_time(reader.scorer, options, task, trace).score_async([sample], can_drop=True)
        (result,) = scored.results
        trace.record_metrics(scored.metrics(prefix=f"{reader.name}/"))
        trace.info[reader.name] = {"verdict": str(result.verdict), "detail": result.detail}
        if scored.dropped[0]:  # verifiers marks the trace as failed
            raise Ungraded(f"the rollout was not graded ({why_ungraded(result)})")
        return scored.rewards[0]

    function.__name__ = reader.name
    vars(function)["reward"] = True  # the mark by which a task finds its rewards
    return function


def _sample(reader: RowReader, task: Any, trace: Any) -> PreparedSample | None:
    """None if the reward does not apply to the task."""
    row = task.model_dump(exclude=_NOT_COLUMNS)
    if reader.gold and reader.gold not in row:
        raise InvalidInput(f"the task has no field {reader.gold!r}; it has {', '.join(row):.200}")
    prompt, turns = _conversation(trace)
    # A prompt that is text is the user's message here, and not what a template made of it.
    asked = row.pop("prompt", None)
    prompt = prompt or ([{"role": "user", "content": asked}] if isinstance(asked, str) else asked)
    problem = reader.problem(row | {"prompt": prompt}, prompt, None, f"task {task.idx}")
    if not problem.applies:
        return None
    last_call = next((call for call in reversed(trace.calls) if call.error is None), None)
    # The trace's `is_truncated` also holds for a limit on turns, after which the last one is whole.
    cut_off = last_call is not None and last_call.finish_reason == "length"
    return problem.sample(turns, cut_off=cut_off, tokens=trace.num_output_tokens)


def _conversation(trace: Any) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The prompt, and the turns that follow it. An assistant's message that was not sampled is not the model's."""
    nodes = trace.branches[-1].nodes if trace.nodes else []
    first = next((at for at, node in enumerate(trace.nodes) if node.sampled), len(trace.nodes))
    start = next((at for at, node in enumerate(nodes) if node.sampled), len(nodes))
    turns = [_message(node) for node in nodes[start:] if node.sampled or node.message.role != "assistant"]
    replies = [turn.get("content", "").strip() for turn in turns if turn["role"] == "assistant"]
    if trace.root_reply is not None and replies[-1:] != [trace.last_reply]:  # the last branch is a subagent's
        turns = [{"role": "assistant", "content": trace.last_reply}]
    return list(map(_message, trace.nodes[:first])), turns


def _message(node: Any) -> dict[str, Any]:
    return dict(node.message.model_dump(exclude_none=True, exclude={"provider_state"}))


def _in_time(scorer: Scorer, options: Mapping[str, Any], task: Any, trace: Any) -> Scorer:
    """A scorer that gives up before verifiers does, which would count the missing reward as 0."""
    limit = trace.agent.config.timeout.scoring or task.timeout.scoring
    if not limit or (timeout := max(in_time_for(limit), limit / 2)) >= scorer.options.timeout:
        return scorer
    return Scorer(**{**options, "timeout": timeout})


# For a task's config, which takes import paths.
answer_reward = reward(gold="answer")
row_reward = reward()
