"""The bodies of requests and replies."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse

from rewardq import limits
from rewardq.results import Group

_Timeout = Annotated[float, Field(ge=0, le=limits.SECONDS, description="Seconds to wait.")]
_Ids = Annotated[list[str], Field(description="Group ids, as `/v1/submit` returned them.")]
_GROUP: dict[str, Any] = {"check": {"kind": "math", "gold": "1/2"}, "completions": ["So \\boxed{0.5}", "\\boxed{2}"]}
_LABEL = "A math gold; or a check or a dataset's row, as an object or as JSON text."


def _example(body: dict[str, Any], extra: Any = "forbid") -> ConfigDict:
    return ConfigDict(extra=extra, json_schema_extra={"examples": [body]})


class GroupIn(BaseModel):
    model_config = _example(_GROUP)

    check: dict[str, Any] = Field(description='`{"kind": ...}`, or a row of a known dataset.')
    completions: list[Any] = Field(description="Each a string or a list of chat messages.")
    group_id: str | None = Field(None, description="Made up when absent.")


class ScoreIn(GroupIn):
    timeout: _Timeout = 600


class SubmitIn(BaseModel):
    model_config = _example({"groups": [{**_GROUP, "group_id": "example"}]})

    groups: list[GroupIn] = Field(description="Each has `check`, `completions` and optionally `group_id`.")
    replace: bool = Field(False, description="Replace a group whose id is taken by other content.")


class CancelIn(BaseModel):
    model_config = _example({"ids": ["example"]})

    ids: _Ids


class GatherIn(CancelIn):
    timeout: _Timeout = 600


class OpenRlhfIn(BaseModel):
    model_config = _example({"query": ["2+2? \\boxed{4}"], "prompts": ["2+2?"], "labels": ["4"]}, "ignore")

    query: list[str] = Field(description="Each a prompt followed by its response.")
    prompts: list[str]
    labels: list[Any] = Field(description=_LABEL)


class SlimeIn(BaseModel):
    model_config = _example({"prompt": "2+2?", "response": "\\boxed{4}", "label": "4"}, "ignore")

    prompt: Any = None
    response: str
    label: Any = Field(description=_LABEL)


class ResultOut(BaseModel):
    verdict: str
    reward: float | None
    answer: str | None
    detail: str
    cpu_seconds: float
    tests: list[dict[str, Any]]
    subtasks: list[dict[str, Any]]
    flags: list[str]


class GroupOut(BaseModel):
    id: str
    complete: bool = Field(description="False when the deadline came first.")
    rewards: list[float | None] = Field(description="Null where a completion could not be graded.")
    advantages: list[float]
    results: list[ResultOut]


class GatherOut(BaseModel):
    groups: list[GroupOut]


class SubmitOut(BaseModel):
    ids: _Ids


class CancelOut(BaseModel):
    cancelled: int


class OpenRlhfOut(BaseModel):
    rewards: float | list[float] = Field(description="A number for one query, a list for several.")
    scores: float | list[float]
    extra_logs: dict[str, float]


class ErrorOut(BaseModel):
    error: str


class Reply(JSONResponse):
    """JSON in ASCII, which can carry the lone surrogates that UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, default=_fields).encode()


def _fields(record: Any) -> dict[str, Any]:
    fields = {name: getattr(record, name) for name in record.__struct_fields__}
    return (
        fields | {"rewards": record.rewards, "advantages": record.advantages()} if isinstance(record, Group) else fields
    )


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Reply:
    return Reply({"error": message}, status, headers)
