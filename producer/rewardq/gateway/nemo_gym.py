"""The routes of a NeMo Gym resources server: `/verify` grades one rollout, and the sessions hold nothing."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from rewardq.errors import InvalidInput
from rewardq.gateway.messages import example
from rewardq.gateway.replies import Reply
from rewardq.gateway.routing import adapter_options
from rewardq.gateway.value_limit import require_small_json_text
from rewardq.scoring import PreparedSample, Scorer
from rewardq.scoring.groups import why_ungraded

routes = APIRouter()

_EXAMPLE = {
    "responses_create_params": {"input": [{"role": "user", "content": "2+2?"}]},
    "response": {"output": [{"role": "assistant", "content": [{"type": "output_text", "text": "\\boxed{4}"}]}]},
    "question": "2+2?",
    "expected_answer": "4",
}


class RequestIn(BaseModel):
    input: Any = Field(description="The prompt: text, or messages and other items.")


class IncompleteIn(BaseModel):
    reason: str | None = None


class UsageIn(BaseModel):
    output_tokens: int | None = None


class ResponseIn(BaseModel):
    output: list[Any]
    incomplete_details: IncompleteIn | None = None
    usage: UsageIn | None = None


class VerifyIn(BaseModel):
    """A rollout, beside the other columns of its row."""

    model_config = example(_EXAMPLE) | ConfigDict(extra="allow")

    responses_create_params: RequestIn
    response: ResponseIn


class VerifyOut(VerifyIn):
    reward: float
    mask_sample: bool = Field(False, description="The rollout was not graded, so its reward says nothing.")
    rewardq_verdict: str
    rewardq_detail: str


class SessionIn(BaseModel):
    resources_session_id: str | None = None


@routes.post("/verify", response_model=VerifyOut, summary="NeMo Gym")
async def verify(body: VerifyIn, request: Request) -> Reply:
    """Grade a rollout by its row. The reply is the request with its `reward` and metrics."""
    scorer, echo = Scorer(**adapter_options(request)), await request.json()
    sample = await asyncio.to_thread(_sample, scorer, body, echo)
    scored = await scorer.score_async([sample], can_drop=True)
    (result,) = scored.results
    reply = echo | scored.metrics(prefix="rewardq/")
    reply |= {"reward": scored.rewards[0], "rewardq_verdict": str(result.verdict), "rewardq_detail": result.detail}
    if scored.dropped[0]:
        config = echo.get("instance_config")
        reply |= {
            "mask_sample": True,
            # NeMo RL reads only this one.
            "instance_config": (config if isinstance(config, dict) else {}) | {"mask_sample": True},
            "failure_kind": f"rewardq:{result.verdict}",
            "failure_reason": why_ungraded(result),
        }
    return Reply(reply)


@routes.post("/seed_session", include_in_schema=False)
@routes.post("/close_session", include_in_schema=False)
async def session(body: SessionIn) -> Reply:
    reply = Reply(body.model_dump(exclude_none=True))
    reply.set_cookie("rewardq", "session")  # Gym's environment servers refuse a session that has no cookie
    return reply


def _sample(scorer: Scorer, body: VerifyIn, sent: dict[str, Any]) -> PreparedSample:
    row = {name: value for name, value in sent.items() if name != "response"}
    try:
        require_small_json_text(row)
        json.dumps(sent, allow_nan=False)  # the reply repeats it
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"cannot read the row: {error}") from None
    prompt, response = body.responses_create_params.input, body.response
    problem = scorer.problem(row, prompt=[{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt)
    return problem.sample(
        response.output,
        cut_off=response.incomplete_details is not None and response.incomplete_details.reason == "max_output_tokens",
        tokens=response.usage.output_tokens if response.usage else None,
    )
