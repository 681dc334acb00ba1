"""The reward of a real `Task`, on real traces."""

import asyncio
import json

import httpx
import pytest
from aiohttp import test_utils, web

from rewardq.trainers.verifiers import reward
from tests.trainers.samples import DOUBLES, DOUBLING_JSON, NUMBER, UNGRADED

pytestmark = pytest.mark.trainers

QUESTION = "What is $2 + 2$?"


@pytest.fixture
def vf():
    import verifiers.v1

    return verifiers.v1


@pytest.fixture
def scored(vf):
    """Score a rollout. Each of `turns` is a reply's text, a reply's fields, or a message that was not sampled."""
    from verifiers.v1.graph import MessageNode
    from verifiers.v1.trace import AgentInfo, ModelCall, TraceTask

    def score(rewards, *turns, finish="stop", config=None, of_trace=(), **fields):
        data = vf.WireTaskData(idx=0, prompt=QUESTION, **fields)
        nodes = [MessageNode(message=vf.UserMessage(content=QUESTION))]
        for turn in turns:
            own = {"content": turn} if isinstance(turn, str) else turn if isinstance(turn, dict) else None
            message = vf.AssistantMessage(**own) if own else turn
            nodes.append(MessageNode(parent=len(nodes) - 1, message=message, sampled=bool(own)))
        trace = vf.Trace(
            task=TraceTask(type="Mine", data=data),
            agent=AgentInfo(config=vf.AgentConfig()),
            nodes=nodes,
            calls=[ModelCall(node=len(nodes) - 1, finish_reason=finish)],
            **dict(of_trace),
        )
        asyncio.run(type("Mine", (vf.Task,), rewards)(data, config).score(trace))
        return trace

    return score


def test_an_attribute_of_a_task_is_its_reward_and_logs_its_metrics(scored, url, tmp_path):
    trace = scored({"correct": reward("answer", url=url, log=tmp_path)}, r"\boxed{4}", answer="4")
    assert (trace.reward, list(trace.rewards)) == (1, ["rewardq_answer"])
    assert trace.metrics["rewardq_answer/verdict/correct"] == 1
    assert trace.info["rewardq_answer"]["verdict"] == "correct"
    (line,) = (json.loads(path.read_text()) for path in tmp_path.iterdir())
    assert (line["prompt"], line["completions"]) == ([{"role": "user", "content": QUESTION}], [r"\boxed{4}"])


def test_a_reward_can_have_a_weight_or_be_named_in_the_config(vf, scored, url, monkeypatch):
    assert (
        scored({"correct": vf.reward(reward("answer", url=url), weight=0.5)}, DOUBLES, answer=DOUBLING_JSON).reward
        == 0.5
    )
    monkeypatch.setenv("REWARDQ_URL", url)
    for name, fields in (("answer_reward", {"answer": "1"}), ("row_reward", {"check": NUMBER})):
        config = vf.TaskConfig(rewards={"correct": {"fn": f"rewardq.trainers.verifiers.{name}", "weight": 2}})
        assert scored({}, "1", config=config, **fields).rewards["correct"].value == 2


def test_only_what_the_model_said_is_graded(vf, scored, url):
    right, call = r"\boxed{4}", {"tool_calls": [{"id": "c", "name": "f", "arguments": '{"n": 1}'}]}
    rollouts = [
        ([{"reasoning_content": r"\boxed{5}", "content": right}], 1),
        ([{"reasoning_content": right}], 0),
        ([r"\boxed{2 + 2}"], 0),
        ([call, vf.ToolMessage(tool_call_id="c", content=right)], 0),
        ([call, vf.ToolMessage(tool_call_id="c", content=r"\boxed{5}"), right], 1),
        ([vf.AssistantMessage(content=right), vf.UserMessage(content="Again?"), "No idea."], 0),
        (["No idea.", vf.AssistantMessage(content=right)], 0),
        ([], 0),
    ]
    rewards = {"correct": reward("answer", url=url)}
    assert [scored(rewards, *turns, answer="4").reward for turns, _ in rollouts] == [its for _, its in rollouts]
    assert scored(rewards, right, of_trace={"root_reply": r"\boxed{5}"}, answer="4").reward == 0
    assert (
        scored(rewards, call, answer={"kind": "tool_calls", "gold": [{"name": "f", "arguments": {"n": 1}}]}).reward == 1
    )


def test_the_token_limit_cuts_a_reply_off_and_the_limit_on_turns_does_not(scored, url):
    rewards, text = {"correct": reward("answer", url=url)}, "Adding them up, we first get 4"
    assert scored(rewards, text, of_trace={"stop_condition": "max_turns"}, answer="4").reward == 1
    trace = scored(rewards, text, finish="length", answer="4")
    assert (trace.reward, trace.metrics["rewardq_answer/cut_off"]) == (0, 1)


def test_an_ungraded_rollout_fails_but_one_that_breaks_its_scorer_is_wrong(vf, scored, url):
    rewards = {"correct": reward(url=url, retries=0)}
    with pytest.raises(vf.TaskError, match="not graded"):
        scored(rewards, UNGRADED, check=NUMBER)
    assert [scored(rewards, text, check=NUMBER).reward for text in ("-1", "1 / 0")] == [-1, -1]


@pytest.fixture
def rolled_out(vf, monkeypatch):
    """Run a real agent on a task. The harness asks once, and the model is a local server that gives `reply`."""
    from verifiers.v1.harnesses.null.harness import NullHarness
    from verifiers.v1.runtimes import ProgramResult

    async def ask_once(self, ctx, trace, runtime, endpoint, secret, *_, **__):
        body = {"model": ctx.model, "messages": [{"role": "user", "content": QUESTION}]}
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, trust_env=False) as http:
            (await http.post(f"{endpoint}/chat/completions", json=body, timeout=120)).raise_for_status()
        return ProgramResult(exit_code=0, stdout="", stderr="")

    monkeypatch.setattr(NullHarness, "setup", lambda *_: asyncio.sleep(0))  # it would download its program's libraries
    monkeypatch.setattr(NullHarness, "launch", ask_once)
    monkeypatch.setenv("MODEL_KEY", "none")

    async def run(function, reply, scoring=None, **fields):
        async def answer(_):
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
            constant = {"id": "c", "object": "chat.completion", "created": 0, "model": "m"}
            return web.json_response(constant | {"choices": [choice]})

        model = web.Application()
        model.router.add_post("/v1/chat/completions", answer)
        async with test_utils.TestServer(model) as server:
            config = vf.AgentConfig(
                model="m",
                harness={"id": "null"},
                runtime={"type": "subprocess"},
                client={"type": "eval", "base_url": str(server.make_url("/v1")), "api_key_var": "MODEL_KEY"},
                timeout={"scoring": scoring},
            )
            task = type("Mine", (vf.Task,), {"correct": function})(vf.WireTaskData(idx=0, prompt=QUESTION, **fields))
            async with vf.Agent(config) as agent:
                return await agent.run(task)

    return lambda *arguments, **fields: asyncio.run(run(*arguments, **fields))


def test_a_real_rollout_is_rewarded_or_marked_as_failed(rolled_out, url):
    traces = [rolled_out(reward(url=url, retries=0), text, check=NUMBER) for text in ("1", "0", UNGRADED)]
    assert [(trace.ok, trace.reward) for trace in traces] == [(True, 1), (True, 0), (False, 0)]
    assert traces[-1].metrics["rewardq/verdict/bad_check"] == 1


def test_it_gives_up_before_verifiers_would_count_the_missing_reward_as_0(rolled_out, redis_server, monkeypatch):
    monkeypatch.setattr(
        "rewardq.trainers.verifiers.in_time_for", lambda _: 0
    )  # so that a busy machine has time to spare
    trace = rolled_out(reward("answer", url=redis_server.url), "4", scoring=30, answer="4")  # there is no worker
    assert (trace.ok, trace.is_timeout, trace.info["rewardq_answer"]["verdict"]) == (False, False, "unscored")


def test_a_null_gold_adds_no_reward_and_a_missing_field_is_named(vf, scored, url):
    rewards = {"correct": reward("answer", url=url, answer="boxed")}
    assert scored(rewards, "4", answer=None).rewards == {}
    with pytest.raises(vf.TaskError, match=r"no field 'answer'; it has .*solution"):
        scored(rewards, "4", solution="4")
