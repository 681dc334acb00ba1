"""`/verify`, with the bodies that NeMo Gym's agents send."""

import json

import pytest

from tests.gateway.rollouts import CALL_ROW, MATH_ROW, SCHEMA_ROW, called, said, thought, tool_output
from tests.trainers.samples import NUMBER, UNGRADED

pytestmark = pytest.mark.slow

OWN_ROW = {"responses_create_params": {"input": "Go."}, "check": NUMBER}


def verify(http, row, *output, query="", **response):
    reply = http.post(f"/verify{query}", json=row | {"response": {"output": output, **response}})
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.mark.parametrize(
    ("row", "output", "expected"),
    [
        (MATH_ROW, [thought(r"Maybe \boxed{5}."), said(r"\boxed{4}")], 1),
        (MATH_ROW, [thought(r"It is \boxed{4}."), said(r"\boxed{5}")], 0),
        (MATH_ROW, [thought(r"It is \boxed{4}.")], 0),
        (MATH_ROW, [called(n=r"\boxed{4}"), tool_output(r"\boxed{4}")], 0),
        (MATH_ROW, [called(n=1), tool_output(r"\boxed{5}"), thought("No."), said(r"\boxed{4}")], 1),
        (MATH_ROW, [said(r"\boxed{5}"), called(n=1), tool_output("No."), said(r"\boxed{4}")], 1),
        (MATH_ROW, [], 0),
        (CALL_ROW, [thought("Hm."), said("I will call it."), called(n=1)], 1),
        (CALL_ROW, [called(n=2)], 0),
        (CALL_ROW, [called(n=2), called(n=1)], 0),
        (CALL_ROW, [called(n=2), said("Or:"), called(n=1)], 0),
        (CALL_ROW, [called(n=1) | {"arguments": '{"n": 1'}], 0),
        (CALL_ROW, [thought('<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>'), said("No.")], 0),
        (SCHEMA_ROW, [thought('{"n": "one"}'), said('{"n": 1}')], 1),
        (SCHEMA_ROW, [thought('{"n": 1}'), said('{"n": "one"}')], 0),
        (SCHEMA_ROW | {"response_mode": "tool_call", "tool_name": "f"}, [thought("Hm."), called(n=1)], 1),
        (SCHEMA_ROW | {"response_mode": "tool_call", "tool_name": "f"}, [called(n="one")], 0),
    ],
)
def test_only_what_the_model_says_or_calls_is_graded(http, row, output, expected):
    reply = verify(http, row, *output)
    assert (reply["reward"], reply.get("mask_sample")) == (expected, None)


def test_reasoning_that_is_an_item_of_its_own_counts_as_closed(http):
    answer = said(r"\boxed{4}")
    outputs = [thought("Hm."), answer], [{"type": "reasoning", "summary": []}, answer], [answer]
    assert [verify(http, MATH_ROW, *output, query="?thinking=true")["reward"] for output in outputs] == [1, 1, 0]


def test_the_reply_repeats_the_request_and_adds_metrics(http):
    row = MATH_ROW | {"_ng_task_index": 7, "text": "\ud800"}
    body = row | {"response": {"id": "r", "output": [said(r"\boxed{4}") | {"generation_token_ids": [1, 2]}]}}
    reply = http.post("/verify?reward_range=[-1,2]", content=json.dumps(body)).json()
    assert {name: reply[name] for name in body} == body
    assert (reply["reward"], reply["rewardq_verdict"], reply["rewardq/verdict/correct"]) == (2, "correct", 1)


def test_the_prompt_and_the_stop_reason_are_used(http):
    assert verify(http, MATH_ROW, said(r"\boxed{2 + 2}"))["reward"] == 0
    unfinished = said("Adding them up, we first get 4")
    assert verify(http, MATH_ROW, unfinished, query="?answer=auto")["reward"] == 1
    reply = verify(http, MATH_ROW, unfinished, query="?answer=auto", incomplete_details={"reason": "max_output_tokens"})
    assert (reply["reward"], reply["rewardq/cut_off"]) == (0, 1)


def test_an_ungraded_rollout_is_masked_in_both_places(http):
    reply = verify(http, OWN_ROW | {"instance_config": {"mine": 1}}, said(UNGRADED), query="?retries=0")
    assert (reply["mask_sample"], reply["instance_config"]) == (True, {"mine": 1, "mask_sample": True})
    assert (reply["reward"], reply["failure_kind"]) == (0, "rewardq:bad_check")
    body = OWN_ROW | {"response": {"output": [said(UNGRADED)]}}
    assert http.post("/verify?retries=0&on_ungraded=raise", json=body).status_code == 503


def test_a_rollout_that_makes_its_scorer_raise_is_wrong_and_not_masked(http):
    replies = [verify(http, OWN_ROW, said(text)) for text in ("1", "1 / 0")]
    assert [(reply["reward"], reply.get("mask_sample")) for reply in replies] == [(1, None), (0, None)]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"response": {}}, "output"),
        ({"response": {"output": ["4"]}}, "list of chat messages"),
        ({"agent_ref": {"name": "my_game_agent"}}, "my_game_agent"),
        ({"weight": float("nan")}, "cannot read the row"),
    ],
)
def test_a_request_that_cannot_be_graded_is_refused(http, change, why):
    reply = http.post("/verify", content=json.dumps(MATH_ROW | {"response": {"output": [said("4")]}} | change))
    assert reply.status_code == 400
    assert why in reply.json()["error"]


def test_a_session_has_its_id_and_a_cookie(http):
    assert http.post("/seed_session", json=MATH_ROW).json() == {}
    for path in ("/seed_session", "/close_session"):
        reply = http.post(path, json={"resources_session_id": "s1", "episode_id": {}})
        assert (reply.json(), bool(reply.cookies)) == ({"resources_session_id": "s1"}, True)
