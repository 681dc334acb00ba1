"""SandboxFusion's `/run_code` and `/v1/ping`."""

import signal
from contextlib import nullcontext
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from rewardq import limits
from rewardq.checks.languages import BY_ALIAS, LANGUAGES
from rewardq.checks.run import MOST_OUTPUT
from rewardq.checks.validation import require_one_of
from rewardq.client.operations import in_time_for
from rewardq.errors import Overloaded, Unavailable
from rewardq.gateway.connections import Connection
from rewardq.gateway.messages import Seconds, Texts, example
from rewardq.gateway.replies import Reply
from rewardq.gateway.runs import Files, encoded_files, run_or_raise
from rewardq.results import RunResult, Verdict

routes = APIRouter()

PATH = "/run_code"
# verl waits this long beyond both limits. It retries only this status; the other clients retry any, or none.
_VERL_SECONDS = 10
_RETRIED = 504
# ROLL allows a program 30 s, and gives up after as long a silence. It leaves a test out of the reward if no try got a
# 200, which would pay a program that hangs. A SandboxError in a 200 is retried too, and in the end fails the test.
ROLL_FIELD = "expected_stdout"
_ROLL_SILENCE, _ROLL_SECONDS = 30, 90
_TESTS_FILE = "test_main.py"
_RUN_PYTEST = f"""\
import os, sys, pytest
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
sys.exit(pytest.main("-p no:cacheprovider -c /dev/null --confcutdir . --rootdir . {_TESTS_FILE}".split()))
"""


class RunCodeIn(BaseModel):
    model_config = example({"code": "print(6 * int(input()))", "language": "python", "stdin": "7"})

    code: str
    language: str = Field(description="`python`, `pytest`, `cpp` or `c`.")
    stdin: str | None = None
    compile_timeout: float = Field(10, ge=0, le=limits.SECONDS, description="It adds to the time that we wait.")
    run_timeout: Seconds = 10
    memory_limit_mb: int | None = Field(None, alias="memory_limit_MB", description="-1 stands for 1,024.")
    files: Files | None = None
    fetch_files: Texts | None = None
    expected_stdout: Any = Field(None, description="Not compared. It marks a request as ROLL's.")


class Stage(BaseModel):
    status: Literal["Finished", "TimeLimitExceeded"] = "Finished"
    execution_time: float = 0.0
    cpu_time: float = 0.0
    return_code: int | None = 0
    stdout: str = ""
    stderr: str = ""


class RunCodeOut(BaseModel):
    status: Literal["Success", "Failed", "SandboxError"]
    message: str = ""
    compile_result: Stage | None = None
    run_result: Stage | None = None
    executor_pod_name: str | None = None
    files: dict[str, str] = {}


@routes.post(
    PATH,
    response_model=RunCodeOut,
    responses={_RETRIED: {"model": RunCodeOut, "description": "It was not run. Try again."}},
    summary="SandboxFusion",
)
async def run_code(
    body: RunCodeIn, request: Request, timeout: Annotated[float | None, Query(ge=0, le=limits.SECONDS)] = None
) -> Reply:
    """For verl, ROLL and SandboxFusion's other clients. `?timeout=` is for those that wait longer than verl."""
    program, is_roll = _program(body), ROLL_FIELD in body.model_fields_set
    if timeout is None:
        client_timeout = body.compile_timeout + body.run_timeout + _VERL_SECONDS
        timeout = in_time_for(max(client_timeout, _ROLL_SECONDS) if is_roll else client_timeout)
    try:
        with Connection.of(request.scope).reassuring() if timeout >= _ROLL_SILENCE else nullcontext():
            ran = await run_or_raise(
                request,
                **program,
                stdin=body.stdin,
                fetch_files=body.fetch_files,
                time_limit=body.run_timeout,
                wall_time_limit=body.run_timeout,
                memory_limit_mb=max(body.memory_limit_mb or 0, 0) or None,
                max_output=MOST_OUTPUT,  # clients compare it with the expected output
                timeout=timeout,
            )
    except (Unavailable, Overloaded) as error:
        return outage(str(error), is_roll=is_roll)
    reply = RunCodeOut(status="Success" if ran.ok else "Failed", run_result=_run_stage(ran), files=encoded_files(ran))
    if LANGUAGES[program["language"]].compiled:
        reply.compile_result = Stage()
        if ran.verdict is Verdict.COMPILE_ERROR:
            reply.compile_result, reply.run_result = Stage(return_code=1, stderr=ran.stderr), None
    return Reply(reply.model_dump())


@routes.get("/v1/ping", summary="SandboxFusion's ping")
async def ping() -> str:
    return "pong"


def outage(why: str, *, is_roll: bool) -> Reply:
    fault = RunCodeOut(status="SandboxError", message=why)
    return Reply(fault.model_dump() | {"error": why}, 200 if is_roll else _RETRIED)


def _program(body: RunCodeIn) -> dict[str, Any]:
    language = BY_ALIAS.get(body.language, body.language)
    require_one_of("language", language, [*LANGUAGES, "pytest"])
    if language == "pytest":
        return {"code": _RUN_PYTEST, "language": "python", "files": {**(body.files or {}), _TESTS_FILE: body.code}}
    return {"code": body.code, "language": language, "files": body.files}


def _run_stage(ran: RunResult) -> Stage:
    stage = Stage(
        execution_time=ran.wall_seconds,
        cpu_time=ran.cpu_seconds,
        return_code=ran.exit_status,
        stdout=ran.stdout,
        stderr=ran.stderr,
    )
    if ran.verdict is Verdict.TIME_LIMIT:
        stage.status = "TimeLimitExceeded"
    elif not ran.ok and not ran.exit_status:  # the protocol has no other limits, and every failure needs a code
        stage.return_code, stage.stderr = -signal.SIGKILL, f"{ran.stderr}\n{ran.detail}\n".lstrip("\n")
    return stage
