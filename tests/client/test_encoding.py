"""What a client does with a check before it sends it."""

import logging

import pytest

import rewardq
from rewardq import Stdio
from rewardq.client.validation import one_part


def test_equal_checks_in_use_together_share_their_bytes():
    first, second = (one_part(Stdio(inputs=["x" * 100_000], outputs=["1"]), [""], None) for _ in range(2))
    assert first.check.body is second.check.body


def test_a_check_that_is_changed_in_one_place_is_encoded_anew():
    check = Stdio(inputs=["x" * 100_000], outputs=["1"])
    parts = []
    for place in range(30):
        check.inputs[0] = "x" * place + "y" + "x" * (99_999 - place)
        parts.append(one_part(check, [""], None))
    assert len({part.check.digest for part in parts}) == 30


@pytest.mark.parametrize(
    "score",
    [
        lambda client, check: client.score(check, ["print(1)"], timeout=100),
        lambda client, check: client.gather([client.submit(check, ["print(1)"])], timeout=100),
    ],
)
def test_a_timeout_that_a_stalling_program_could_outlast_draws_one_warning(cluster_url, caplog, score):
    with rewardq.connect(cluster_url) as client, caplog.at_level(logging.WARNING, "rewardq"):
        for total_time_limit in (100, 101, 102):
            score(client, Stdio(inputs=[""], outputs=["1"], total_time_limit=total_time_limit))
    assert [message.split(" that ")[0] for message in caplog.messages] == [
        "the timeout of 100 s is shorter than the 101 s"
    ]
