"""Completions that are the Responses API's output items."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from rewardq import Math, check_from
from rewardq.completions import as_messages, text_of
from tests.gateway.rollouts import CALL_ROW, called, said, thought, tool_output

HOSTED = {"type": "mcp_call", "name": "f", "arguments": "{}", "output": "HIDDEN"}
ITEMS = st.sampled_from([said("SAID"), called(n="CALLED"), thought("HIDDEN"), tool_output("HIDDEN"), HOSTED])


@seed(1)
@settings(max_examples=100, deadline=None)
@given(st.lists(ITEMS, max_size=8))
def test_all_that_the_model_said_or_called_is_read_and_nothing_else(later):
    items = [thought("HIDDEN"), *later]
    answers, calls = text_of(items, Math(gold=4)), text_of(items, check_from(CALL_ROW))
    assert "HIDDEN" not in answers + calls
    assert (answers.count("SAID"), answers.count("CALLED")) == (items.count(said("SAID")), 0)
    assert calls.count("CALLED") == items.count(called(n="CALLED"))
    assert as_messages(as_messages(items)) == as_messages(items)


def test_the_client_takes_them_too(client):
    assert client.score(check_from(CALL_ROW), [[thought("Hm."), called(n=n)] for n in (1, 2)]).rewards == [1, 0]
