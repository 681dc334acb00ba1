"""The bodies of requests and replies."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from rewardq import limits
from rewardq.gateway import examples
from rewardq.gateway.value_limit import require_small_json_text

Timeout = Annotated[float, Field(ge=0, le=limits.SECONDS, description="Seconds to wait.")]
Seconds = Annotated[float, Field(gt=0, le=limits.SECONDS)]
# Without `fail_fast`, pydantic builds an error for each of a million bad items.
Texts = Annotated[list[str], Field(fail_fast=True)]
_Ids = Annotated[Texts, Field(description="Group ids, as `/v1/submit` returned them.")]
Label = Annotated[Any, AfterValidator(require_small_json_text)]
_GROUP: Any = examples.GROUPS["math"]["value"]
_LABEL = "A math gold; or a check or a dataset's row, as an object or as JSON text."


def example(body: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _stop_at_the_first_unknown_field(cls, body: Any) -> Any:
        for name in body if isinstance(body, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"{name!a:.60} is not one of the fields {', '.join(cls.model_fields)}")
        return body


class GroupIn(Strict):
    model_config = example(_GROUP)

    check: dict[str, Label] = Field(description='`{"kind": ...}`, or a row of a known dataset.')
    completions: list[Any] = Field(description="Each a string or a list of chat messages.")
    group_id: str | None = Field(None, description="By default the server chooses one.")


class ScoreIn(GroupIn):
    timeout: Timeout = 600


class SubmitIn(Strict):
    model_config = example({"groups": [{**_GROUP, "group_id": "example"}]})

    groups: list[GroupIn] = Field(
        fail_fast=True, description="Each has `check`, `completions` and optionally `group_id`."
    )
    replace: bool = Field(False, description="Replace a group whose id is taken by other content.")


class CancelIn(Strict):
    model_config = example({"ids": ["example"]})

    ids: _Ids


class GatherIn(CancelIn):
    timeout: Timeout = 600


class OpenRlhfIn(BaseModel):
    model_config = example({"query": ["2+2? \\boxed{4}"], "prompts": ["2+2?"], "labels": ["4"]})

    query: Texts = Field(description="Each a prompt followed by its response.")
    prompts: Texts
    labels: list[Label] = Field(description=_LABEL)


class SlimeIn(BaseModel):
    model_config = example({"prompt": "2+2?", "response": "\\boxed{4}", "label": "4"})

    prompt: Any = None
    response: str
    label: Label = Field(description=_LABEL)


class ResultOut(BaseModel):
    verdict: str
    reward: float | None
    answer: str | None
    detail: str
    cpu_seconds: float
    tests: list[dict[str, Any]]
    subtasks: list[dict[str, Any]]
    flags: list[str]
    found_in: str | None
    extras: dict[str, float]
    value: str | None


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
