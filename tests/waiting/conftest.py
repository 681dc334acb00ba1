"""A stand-in judge model, and one worker that tests without faults share."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import rewardq
from ops.judge_server import JudgeServer
from tests.processes import RedisServer, Worker

FUNCTIONS = Path(__file__).with_name("functions.py")
CUSTOM = ",".join(f"{name}={FUNCTIONS}:{name}" for name in ("run", "held", "as_verl", "plain"))
KEY = "sk-0123456789-secret"


async def by_keyword(asked):
    await asyncio.sleep(0)
    return "I looked.\nVerdict: " + ("correct" if "RIGHT" in asked.prompt else "incorrect")


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waiting")
    with JudgeServer(by_keyword) as model, RedisServer(folder / "redis") as redis:
        variables = {"REWARDQ_CUSTOM": CUSTOM, "REWARDQ_JUDGE_KEY": KEY, **model.variables}
        with (
            Worker(folder / "worker", redis.url, "-c", "2", **variables).wait_until_ready() as worker,
            rewardq.connect(redis.url) as client,
        ):
            yield SimpleNamespace(model=model, redis=redis, worker=worker, client=client, key=KEY, variables=variables)


@pytest.fixture
def model(shared):
    """The shared worker's judge model, which has been asked nothing, and accepts a prompt that has RIGHT in it."""
    shared.model.reply, shared.model.asked, shared.model.most_in_flight = by_keyword, [], 0
    return shared.model


@pytest.fixture
def own_model():
    with JudgeServer(by_keyword) as server:
        yield server


@pytest.fixture
def start_waiting_worker(start_worker):
    return lambda *arguments, **variables: start_worker("-c", "1", *arguments, **{"REWARDQ_CUSTOM": CUSTOM} | variables)


@pytest.fixture
def gate(gate):
    """The usual gate, with a check that is an `async def`."""
    gate.check = replace(gate.check, name="held")
    return gate
