"""open-instruct's `/test_program` and `/test_program_stdio`. They carry the tests, so the usual judges apply."""

import asyncio
import logging
import math
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request
from msgspec.structs import replace
from pydantic import BaseModel, Field

from rewardq.checks import Asserts, Check
from rewardq.datasets import labels, program_tests
from rewardq.errors import InvalidInput, Overloaded, Unavailable
from rewardq.gateway.messages import Label, Reply, Seconds, example
from rewardq.gateway.routing import client_of, in_time_for
from rewardq.results import Result, Verdict

log = logging.getLogger("rewardq")

routes = APIRouter(responses={500: {"description": "It was not graded. Try again."}})

_FENCE = "`" * 20  # longer than any that the program holds
_SPARE_SECONDS = 2
_AFTER_AN_ERROR = -1.0


class AssertsIn(BaseModel):
    model_config = example({"program": "def add(a, b): return a + b", "tests": ["assert add(1, 2) == 3"]})

    program: str
    tests: Label = Field(description="A list, its JSON text, or base64 of a compressed pickle of it.")
    max_execution_time: Seconds = Field(1.0, description="CPU seconds for each test.")


class StdioIn(AssertsIn):
    model_config = example({"program": "print(int(input()) + 1)", "tests": [{"input": "1\n", "output": "2\n"}]})


class TestsOut(BaseModel):
    results: list[int] = Field(description="1 for each test that passed, and 0 for each other.")
    runtimes: list[float] = Field(description="CPU seconds, or -1 after an error.")


@routes.post("/test_program", response_model=TestsOut, summary="open-instruct, asserts")
async def asserts(body: AssertsIn, request: Request) -> Reply:
    """For `--code_api_url`. Each test is an assert, which runs apart from the program."""
    return await _judge(request, body, _asserts, body.max_execution_time, timed=(Verdict.CORRECT,))


@routes.post("/test_program_stdio", response_model=TestsOut, summary="open-instruct, input and output")
async def stdio(body: StdioIn, request: Request) -> Reply:
    """Each test has `input` and `output`. The limit is rounded up to whole seconds."""
    limit = math.ceil(body.max_execution_time)
    return await _judge(request, body, _stdio, limit, timed=(Verdict.CORRECT, Verdict.WRONG))


def _asserts(tests: list[Any]) -> Check:
    if not all(isinstance(test, str) for test in tests):
        raise InvalidInput("`tests` must be asserts; tests with `input` and `output` go to /test_program_stdio")
    return Asserts(tests=tests)


def _stdio(tests: list[Any]) -> Check:
    if not all(isinstance(test, dict) for test in tests):
        raise InvalidInput("`tests` must be objects with `input` and `output`; asserts go to /test_program")
    return program_tests.read(tests, "tests")


async def _judge(
    request: Request, body: AssertsIn, read: Callable[[list[Any]], Check], limit: float, timed: tuple[Verdict, ...]
) -> Reply:
    """`timed` holds the verdicts that the protocol does not count as errors."""
    try:
        tests = await asyncio.to_thread(_decoded, body.tests)
    except InvalidInput as error:  # the protocol counts these as no tests, and its client says nothing
        log.warning("%s: no test was run: %a", request.url.path, str(error))
        return Reply({"results": [], "runtimes": [], "error": str(error)})
    timeout = in_time_for(min(max(10 * body.max_execution_time, 30), 300))  # as long as `CodeVerifier` waits
    # A slow program then fails its last tests, and does not look like an outage.
    settings = {"scoring": "fraction", "time_limit": limit, "total_time_limit": timeout - _SPARE_SECONDS}
    check = replace(await asyncio.to_thread(read, tests), **settings)
    try:
        group = await client_of(request).score(check, [f"{_FENCE}python\n{body.program}\n{_FENCE}"], timeout=timeout)
        (result,) = group.results
    except (Unavailable, Overloaded) as error:
        result = Result.unscored(str(error))
    if result.reward is None:
        status = 400 if result.verdict is Verdict.BAD_CHECK else 500
        return Reply({"detail": result.detail, "error": result.detail}, status)
    return Reply(
        {
            "results": [int(test.verdict is Verdict.CORRECT) for test in result.tests],
            "runtimes": [
                min(test.cpu_seconds, limit) if test.verdict in timed else _AFTER_AN_ERROR for test in result.tests
            ],
        }
    )


def _decoded(value: Any) -> list[Any]:
    tests = labels.decoded(value, "tests")
    if not isinstance(tests, list) or not tests:
        raise InvalidInput(f"`tests` must be a list of one test or more, not {tests!r:.60}")
    return tests
