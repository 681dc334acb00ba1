"""What adapters make of several turns and of a trainer's stop reason, and what `shape` and the log see of them."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rewardq import Math
from rewardq.graded_text import MASKED_ROLE, graded_text
from rewardq.offline.report import wording
from rewardq.offline.report.run import read_report
from rewardq.tables.reading import Inputs
from rewardq.trainers import slime, swift
from rewardq.trainers.trl import reward
from tests.trainers.samples import CHAT, DOUBLES, DOUBLING_JSON, NUMBER, like_swift, said

RAN_ON = "The answer is 4.\n\nQuestion: What is 3 + 3?\nThe answer is 6."
UNFINISHED = "Adding them up, we first get 4"


def with_tool(first, output, *later):
    return [said(first), {"role": "tool", "content": output}, *map(said, later)]


def test_tool_output_is_not_the_models_answer(url):
    completions = [with_tool("Let me see.", r"\boxed{4}"), with_tool("Let me see.", r"\boxed{5}", r"\boxed{4}")]
    assert reward("gold", url=url)([CHAT] * 2, completions, gold=[4, 4]) == [0, 1]


@pytest.mark.parametrize(
    ("thinking", "first", "masked", "last", "expected"),
    [
        (True, "Hm.</think>Let me see.", "found", r"\boxed{4}", 1),
        (True, "Hm.</think>Let me see.", "found<think>", r"Maybe \boxed{4}", 0),
        (True, "Let me see.", "found", r"Maybe \boxed{4}", 0),
        (True, "Let me see.", "found", r"Yes.</think>\boxed{4}", 1),
        (False, "<think>Let me see.", "found", r"Maybe \boxed{4}", 0),
        (False, "[THINK]Let me see.", "found", r"Yes.[/THINK]\boxed{4}", 1),
        (False, "Let me see.", "found", r"\boxed{4}", 1),
    ],
)
def test_reasoning_goes_on_past_masked_tokens_until_it_is_closed(client, thinking, first, masked, last, expected):
    check = Math(gold=4, thinking=thinking)
    turns = [said(first), {"role": MASKED_ROLE, "content": masked}, said(last)]
    assert client.score(check, [graded_text(check, first + masked + last, turns, False)]).rewards == [expected]


def test_the_option_stop_ends_a_completion(url):
    completions = ["The answer is 4. ;; The answer is 6."]
    assert [reward("gold", url=url, stop=stop)(["?"], completions, gold=[4]) for stop in (None, [";;"])] == [[0], [1]]


def test_shape_sees_every_turn_and_none_of_our_marks(url):
    seen = []
    function = swift.reward(
        "gold", url=url, thinking=True, shape=lambda result, sample: seen.append(sample) or result.reward
    )
    turns = with_tool("a</think>Let me see.", "4", r"b</think>\boxed{4}")
    assert like_swift(function, [turns], truncated=[0], gold=4) == [1]
    assert [(one.completion, one.turns, one.cut_off, one.prompt) for one in seen] == [
        (r"b</think>\boxed{4}", turns, True, CHAT)
    ]


@pytest.mark.slow
def test_a_fallback_sees_every_turn(redis_server, start_worker, tmp_path):
    scorer = tmp_path / "mine.py"
    scorer.write_text("def compute_score(source, text, truth): return float(text == truth)")
    start_worker("-c", "1", REWARDQ_CUSTOM=f"mine.compute_score={scorer}:compute_score")
    turns = with_tool("Let me see.", "output", "blue")
    turns[0]["tool_calls"] = [{"type": "function", "function": {"name": "look"}}]
    whole = 'Let me see.\n<tool_call>\n{"name": "look"}\n</tool_call>\ntool\noutput\nassistant\nblue'
    function = reward("gold", url=redis_server.url, fallback=scorer)
    assert function([CHAT] * 2, [turns, [said("blue")]], gold=[whole, "blue"], data_source=["my/search"] * 2) == [1, 1]


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("4", UNFINISHED, 0),
        ("4", r"It is \boxed{4}. To check, we", 1),
        (DOUBLING_JSON, DOUBLES, 1),
        (NUMBER, "0.5", 0.5),
    ],
    ids=["unfinished", "answered", "code", "custom"],
)
def test_a_completion_that_hit_the_limit_is_flagged_whatever_its_check(url, label, text, expected):
    status = [SimpleNamespace(value=value) for value in ("truncated", "completed")]
    samples = [SimpleNamespace(prompt="?", response=text, label=label, status=one, metadata={}) for one in status]
    assert asyncio.run(slime.reward(SimpleNamespace(rewardq={"url": url}), samples))[0] == expected
    assert [sample.metadata["rewardq"]["cut_off"] for sample in samples] == [1, 0]


@pytest.mark.slow
def test_the_log_has_every_turn_and_gives_the_same_rewards_and_shares_again(url, tmp_path):
    turns = with_tool(r"\boxed{4}", "Noted.", "Done.")
    replies = [[said("The answer is 4")], [said(UNFINISHED)], [said(RAN_ON)], turns]
    rewards = like_swift(swift.reward("gold", url=url, log=tmp_path / "log"), replies, truncated=[1], gold=4)
    assert rewards == [1, 0, 1, 1]
    ((line,),) = [map(json.loads, path.read_text().splitlines()) for path in (tmp_path / "log").iterdir()]
    assert line["completions"] == ["The answer is 4", UNFINISHED, RAN_ON, "Done."]
    assert (line["turns"], line["cut_off"]) == ([None, None, None, turns], [False, True, False, False])

    report = read_report(Inputs([str(tmp_path / "log")]), top=1)
    assert report.all.endings == {"cut_off": 0.25, "ran_on": 0.25}
    assert "25.0% of the samples were cut off at the token limit." in wording.findings(report)

    rewardq = [sys.executable, "-c", "import rewardq.cli; rewardq.cli.main()"]
    command = [*rewardq, "score", "log", "--url", url, "-o", "again.jsonl"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert json.loads((tmp_path / "again.jsonl").read_text())["rewards"] == rewards
