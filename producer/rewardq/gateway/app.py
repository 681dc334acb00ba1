"""The application, and its routes for rewards: rewardq's own calls, and the protocols of OpenRLHF and slime."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import SimpleNamespace
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from rewardq._version import __version__
from rewardq.checks import Check
from rewardq.client import AsyncClient
from rewardq.datasets.resolve import check_from
from rewardq.errors import GroupConflict, InvalidInput, RewardqError, UnknownGroup
from rewardq.gateway import examples, messages, nemo_gym, open_instruct, runs, sandbox_fusion
from rewardq.gateway.admission import PAGE_FILES, Admission
from rewardq.gateway.exchange import Exchanges
from rewardq.gateway.replies import Reply, error_response
from rewardq.gateway.routing import adapter_options, client_of
from rewardq.trainers import openrlhf, slime

_STATUS = {InvalidInput: 400, UnknownGroup: 404, GroupConflict: 409}
# Each is a little under the trainer's own HTTP timeout, so that the trainer gets our error message.
_OPENRLHF_TIMEOUT = 170
_SLIME_TIMEOUT = 110

# Each has its own entry, since the API page calls a status undocumented that only a range such as 4XX covers.
_ERRORS = {
    400: "The request is not valid",
    401: "The token is missing or wrong",
    403: "Without a token, the request must be for localhost and from no other site",
    404: "There is no such group",
    408: "The body stopped coming",
    409: "The group's id is taken by other content",
    413: "The body is too large",
    503: "An outage, or a completion that could not be graded. Try again.",
    "4XX": "Any other fault of the request",
}

_routes = APIRouter()


def create_app(url: str | None, *, token: str | None, max_body: int) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncClient(url) as app.state.client:
            yield

    # FastAPI's own page loads its scripts from the internet, which a cluster may not reach.
    app = FastAPIOffline(
        title="rewardq",
        version=__version__,
        description='Score completions and run snippets. Bodies are JSON, and an error is `{"error": "why"}`.',
        redoc_url=None,
        static_url=PAGE_FILES,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        lifespan=lifespan,
    )
    app.state.url = url
    errors: dict[Any, Any] = {code: {"model": messages.ErrorOut, "description": why} for code, why in _ERRORS.items()}
    for routes in (_routes, nemo_gym.routes, runs.routes, sandbox_fusion.routes, open_instruct.routes):
        app.include_router(routes, responses=errors)
    app.add_middleware(Admission, token=token, max_body=max_body)
    app.add_middleware(Exchanges)
    for kind in (RewardqError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    if token:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


@_routes.post("/v1/score", response_model=messages.GroupOut)
async def score(body: Annotated[messages.ScoreIn, Body(openapi_examples=examples.GROUPS)], request: Request) -> Reply:
    """Score one group and wait for it. What is still unscored at the deadline is cancelled."""
    check = await asyncio.to_thread(check_from, body.check)
    return Reply(await client_of(request).score(check, body.completions, group_id=body.group_id, timeout=body.timeout))


@_routes.post("/v1/submit", response_model=messages.SubmitOut)
async def submit(body: messages.SubmitIn, request: Request) -> Reply:
    """Enqueue groups, and return their ids at once."""
    groups = await asyncio.to_thread(lambda: [_group(at, group) for at, group in enumerate(body.groups)])
    return Reply({"ids": await client_of(request).submit_many(groups, replace=body.replace)})


@_routes.post("/v1/gather", response_model=messages.GatherOut)
async def gather(body: messages.GatherIn, request: Request) -> Reply:
    """Wait for groups. At the deadline, what is missing is `unscored`, and a later call can still get it."""
    return Reply({"groups": await client_of(request).gather(body.ids, timeout=body.timeout)})


@_routes.post("/v1/cancel", response_model=messages.CancelOut)
async def cancel(body: messages.CancelIn, request: Request) -> Reply:
    """Stop scoring groups."""
    return Reply({"cancelled": await client_of(request).cancel(body.ids)})


@_routes.post("/get_reward", include_in_schema=False)  # the path in OpenRLHF's own examples
@_routes.post("/openrlhf", response_model=messages.OpenRlhfOut, summary="OpenRLHF")
async def openrlhf_reward(body: messages.OpenRlhfIn, request: Request) -> Reply:
    """For `--reward.remote_url`. Adapter options go in the query string, as in `?answer=boxed`."""
    options = adapter_options(request, _OPENRLHF_TIMEOUT)
    return Reply(await openrlhf.reward_func_async(body.query, body.prompts, body.labels, **options))


@_routes.post("/slime", response_model=float | dict[str, Any], summary="slime")
async def slime_reward(body: messages.SlimeIn, request: Request, reward_key: str | None = None) -> Reply:
    """For `--rm-url`. The reply is the reward, or with `?reward_key=NAME` an object with it and the `verdict`."""
    options = adapter_options(request, _SLIME_TIMEOUT)
    options.pop("reward_key", None)
    return Reply(await slime.reward(SimpleNamespace(rewardq=options, reward_key=reward_key), body))


@_routes.get("/health")
async def health() -> dict[str, str]:
    """Whether this server answers. `rewardq status` reports on Redis and the workers."""
    return {"status": "ok"}


@_routes.get("/", include_in_schema=False)
async def home() -> RedirectResponse:
    return RedirectResponse("docs")


def _group(at: int, group: messages.GroupIn) -> tuple[Check, list[Any], str | None]:
    try:
        return check_from(group.check), group.completions, group.group_id
    except InvalidInput as error:
        raise InvalidInput(f"group {at}: {error}") from None


async def _explain(_: Request, error: Exception) -> Reply:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return error_response(400, f"{'.'.join(map(str, fault['loc'])):.200}: {fault['msg']}")
    # The rest are outages and ungraded completions. The trainers try again after a 503, and never read it as a reward.
    return error_response(next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 503), str(error))
