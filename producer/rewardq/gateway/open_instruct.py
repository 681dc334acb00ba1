"""open-instruct's `/test_program` and `/test_program_stdio`. They carry the tests, so the usual judges apply."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request
from msgspec.structs import replace
from pydantic import BaseModel, Field

from rewardq.checks import Asserts, Check
from rewardq.client import AsyncClient
from rewardq.client.operations import in_time_for
from rewardq.datasets import labels, program_tests
from rewardq.errors import InvalidInput, Overloaded, Unavailable
from rewardq.gateway.connections import Connection
from rewardq.gateway.messages import Label, Seconds, example
from rewardq.gateway.replies import Reply
from rewardq.gateway.routing import client_of
from rewardq.results import Result, TestResult, Verdict

log = logging.getLogger("rewardq")

routes = APIRouter(responses={500: {"description": "It was not graded. Try again."}})

_FENCE = "`" * 20  # longer than any that the program holds
_SPARE_SECONDS = 2
_QUEUE_SECONDS = 60
"""Beyond the client's time-out, which interim replies renew. It would score a time-out as 0."""
_MOST_TESTS_APART = 4096
_AFTER_AN_ERROR = -1.0
_FAULTY = TestResult(name="", verdict=Verdict.BAD_CHECK)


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
    seconds = in_time_for(min(max(10 * body.max_execution_time, 30), 300))  # as long as `CodeVerifier` waits
    # A slow program then fails its last tests, and does not look like an outage.
    settings = {"scoring": "fraction", "time_limit": limit, "total_time_limit": seconds - _SPARE_SECONDS}
    program = _Program(
        client_of(request), body.program, lambda some: replace(read(some), **settings), seconds + _QUEUE_SECONDS
    )
    try:
        with Connection.of(request.scope).reassuring():
            outcomes = await program.test(tests)
    except (InvalidInput, Unavailable, Overloaded) as error:
        return Reply({"detail": str(error), "error": str(error)}, 400 if isinstance(error, InvalidInput) else 500)
    if faulty := [number for number, test in enumerate(outcomes, 1) if test is _FAULTY]:
        log.warning("%s: test %d of %d is faulty, and fails every program", request.url.path, faulty[0], len(tests))
    return Reply(
        {
            "results": [int(test.verdict is Verdict.CORRECT) for test in outcomes],
            "runtimes": [
                min(test.cpu_seconds, limit) if test.verdict in timed else _AFTER_AN_ERROR for test in outcomes
            ],
        }
    )


class _Program:
    """Tests one program. As on open-instruct's own server, a faulty test fails and the others still count."""

    def __init__(self, client: AsyncClient, text: str, read: Callable[[list[Any]], Check], seconds: float) -> None:
        self._client, self._read = client, read
        self._completion = f"{_FENCE}python\n{text}\n{_FENCE}"
        self._deadline = time.monotonic() + seconds

    async def test(self, tests: list[Any]) -> list[TestResult]:
        """Raises `InvalidInput` if no test is sound, and `Unavailable` after a fault of ours."""
        (together,) = await self._score([tests])
        if together.reward is not None:
            return list(together.tests)
        apart = await self._score([[test] for test in tests]) if 1 < len(tests) <= _MOST_TESTS_APART else []
        outcomes = {place: result.tests[0] for place, result in enumerate(apart) if result.reward is not None}
        if not outcomes:
            raise InvalidInput(together.detail)
        # A test such as `assert True` is refused alone, but passes beside one that uses the program.
        sound = tests[min(outcomes, key=lambda place: outcomes[place].cpu_seconds)]
        others = [place for place in range(len(tests)) if place not in outcomes]
        for place, result in zip(others, await self._score([[tests[place], sound] for place in others]), strict=True):
            outcomes[place] = _FAULTY if result.reward is None else result.tests[0]
        return [outcomes[place] for place in range(len(tests))]

    async def _score(self, suites: list[list[Any]]) -> list[Result]:
        """A result for each list of tests, which has no reward if the list is faulty."""
        read = await asyncio.to_thread(lambda: list(map(self._check_or_fault, suites)))
        checks = [each for each in read if isinstance(each, Check)]
        timeout = max(0.0, self._deadline - time.monotonic())
        scored = (
            await self._client.score_each(checks, [self._completion] * len(checks), timeout=timeout) if checks else []
        )
        for result in scored:
            if result.verdict is Verdict.UNSCORED:
                raise Unavailable(result.detail)
        in_order = iter(scored)
        return [next(in_order) if isinstance(each, Check) else each for each in read]

    def _check_or_fault(self, tests: list[Any]) -> Check | Result:
        try:
            return self._read(tests)
        except InvalidInput as error:
            return Result.bad_check(str(error))


def _decoded(value: Any) -> list[Any]:
    tests = labels.decoded(value, "tests")
    if not isinstance(tests, list) or not tests:
        raise InvalidInput(f"`tests` must be a list of one test or more, not {tests!r:.60}")
    return tests
