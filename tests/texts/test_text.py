import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardq import InvalidInput, Text, check_from, wire
from rewardq.turns import join_turns
from tests.datasets.mixes import HOUSES, verl_row
from tests.math.test_properties import seeded
from workers.grading import Waiting
from workers.judges import judge, judge_now

GOLDS = {"normalized": "a", "exact": "a", "f1": "a b", "parts": "a|1", "list": ["a"], "json": {"a": 1}, "cells": HOUSES}
FRAMES = ["%s", "Hm.\n<answer>\n%s\n</answer>", r"So \boxed{%s}.", "Hm.\nAnswer: %s", "Hm. The answer is %s."]
NAMES = ["Paris", "New York", "Lyon", "St. Louis", "1.5", "15", "-15", "Trick or Treat", "J. K. Rowling", "yes", "no"]
PIECES = [
    *"a1 \n.,|[]{}\"'\\%/:-é\0\ud800",
    "<answer>",
    "</answer>",
    "\\boxed{",
    "```",
    " or ",
    "Answer: ",
    '"rows"',
    "1e999",
]
names, frames = st.sampled_from(NAMES), st.sampled_from(FRAMES)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab ]}"\\', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "answer", "output"]), inner),
    max_leaves=6,
)


def reward(gold, completion, **fields):
    return judge_now(Text(gold=gold, **fields), completion).reward


def tagged(gold, answer, **fields):
    return reward(gold, f"<answer>{answer}</answer>", **fields)


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("The Beatles", "beatles.", "Beatles and Stones"),
        ("Jean-Paul Sartre", "Jean Paul  Sartre", "Sartre"),
        ("U.S.A.", "the USA", "US"),
        ("Vitamin A", "**vitamin a**", "Vitamin"),
        ("A", "a", "the"),
        ("A minor", "a minor", "minor"),
        ("A flat major", "A Flat Major", "flat major"),
        ("A positive", "a positive.", "positive"),
        ("Vitamin A deficiency", "vitamin a deficiency", "vitamin deficiency"),
        ("A Tale of Two Cities", "Tale of Two Cities", "Two Cities"),
        ("A major city", "major city", "city"),
        ("a minor", "minor", "major"),
        ("Łódź", "Lodz", "Lod"),
        ("1,000", "1000", "1.000"),
        ("1/2", "1 / 2", "12"),
        (".5", " .5", "5"),
        ("2001–2002", "2001-2002", "20012002"),
        ("C++", "c++", "C"),
        ("O-", "o−", "O"),
        ("Jean-Paul", "Jean - Paul", "Jean"),
        ("<5", "< 5", ">5"),
        ("x = 3", "x=3", "x > 3"),
        ("2+3", "2 + 3", "2*3"),
        ("€5", "5", "$5"),
        ("5%", "$5$", "5°"),
        ("5%", "5 percent", "6 percent"),
        ("5 Per cent", "5%", "$5"),
        ("?", "?", "!"),
        ("ガス", "ガス。", "カス"),
        ("दिल", "दिल", "दाल"),
        (["Lutetia", "", "Paris"], "Paris", "Lutetia Paris"),
        ("Paris", r"\text{Paris}", "It is not Lyon. Paris is it"),
        (1984, "1984", "1985"),
    ],
)
def test_normalizing_drops_only_what_carries_no_meaning(gold, right, wrong):
    assert (tagged(gold, right), tagged(gold, wrong)) == (1, 0)


@pytest.mark.parametrize(
    ("match", "gold", "answer", "earns"),
    [
        ("exact", "Paris", " Paris ", 1),
        ("exact", "Paris", "paris", 0),
        ("f1", ["red", "the big red dog"], "a red dog", 0.8),
        ("f1", "red dog", "red red red red", 1 / 3),
        ("parts", "oslo|1200.5", r"\$1,200.5004 | Oslo", 1),
        ("parts", "1200.5", "1200.502", 0),
        ("parts", "0.0004", "0", 0),
        ("parts", "0.0004", "-0.0004", 0),
        ("parts", "0.00412", "0.4%", 1),
        ("parts", "0", "0.0", 1),
        ("parts", "$5", "5%", 0),
        ("parts", "a|b", "a|a", 0),
        ("parts", "a|b", "a|b|c", 0),
        ("parts", "0.125", r"12.5\%", 1),
        ("parts", "12.5", r"12.5\%", 1),
        ("parts", "0.5", r"0.5\%", 0),
        ("parts", "-0.25", r"-\frac{1}{4}", 1),
        ("parts", "0", "1/0", 0),
        ("parts", "2", "1+1", 0),
        ("list", ["blue jay", "owl"], "['Blue Jay', 'owl']", 1),
        ("list", ["blue jay", "owl"], "blue jay, owl", 1),
        ("list", ["blue jay", "owl"], "[owl, blue jay]", 0),
        ("json", [[1, 2]], "The grid:\n```json\n[[1.0,\n 2]]\n```", 1),
        ("json", [[1, 2]], "[[true, 2]]", 0),
        ("json", [[1, 2]], "[[0, 0]] or [[1, 2]]", 0),
        ("json", [[1, 2]], "[[[1, 2]]]\n[[1, 2]]", 0),
        ("json", [1, 2], "[[1, 2], ", 0),
        ("json", {"a": None, "b": [1]}, "{'b': (1,), 'a': None}", 1),
        ("json", "null", "nothing", 0),
        ("json", 10**30, str(10**30 + 1), 0),
        ("cells", HOUSES, "{'header': ['name', 'House'], 'rows': [['Al', 1], ['Cy', 2]]}", 0.75),
        ("cells", HOUSES, json.dumps({**HOUSES, "header": ["Name", "House"]}), 0),
        ("cells", HOUSES, json.dumps({**HOUSES, "rows": HOUSES["rows"] * 2}), 0.5),
    ],
)
def test_each_way_to_match(match, gold, answer, earns):
    assert tagged(gold, answer, match=match) == pytest.approx(earns)


def test_a_boxed_list_comes_after_those_of_the_working():
    assert [reward(gold, r"From [1, 2] we get \boxed{[3]}.", match="json") for gold in ([3], [1, 2])] == [1, 0]


def test_tags_that_are_only_spoken_of_hold_no_answer():
    assert reward("Paris", "<answer>Paris</answer> I have used the <answer> and </answer> tags.") == 1


def test_no_depth_of_nesting_makes_grading_fail():
    for depth in (*range(900, 1000, 3), *range(1000, 8000, 250)):
        assert tagged(["a"], "[" * depth + "]" * depth, match="list") == 0


def test_several_boxes_are_the_parts_unless_they_are_alternatives():
    assert [reward("a|b", rf"So \boxed{{b}} {word} \boxed{{a}}.", match="parts") for word in ("and", "or")] == [1, 0]


@pytest.mark.parametrize(
    ("completion", "earns"),
    [
        ('For {"n": 1} it is\n```json\n{"output": [3]}\n```\nas f({"n": 1}) shows.', 1),
        ("```\n[3]\n```", 1),
        (r"So \boxed{[3]}.", 1),
        ('I first had {"output": [3]}. But it is {"output": [4]}.', 0),
        ('```json\n{"output": [4]}\n```\nor\n```json\n{"output": [3]}\n```', 0),
        ('{"input": [3]}', 0),
    ],
)
def test_code_io_reads_the_last_object_with_its_key(completion, earns):
    assert judge_now(check_from(verl_row("simulation__codeio", '"output": [3]')), completion).reward == earns


@pytest.mark.parametrize(
    "fields",
    [{"gold": [" "]}, {"gold": "[1", "match": "json"}, {"gold": 1, "match": "list"}, {"gold": {}, "match": "cells"}],
)
def test_a_faulty_gold_is_a_bad_check(fields):
    assert {judge_now(Text(**fields), text).verdict for text in ("", "<answer>1</answer>")} == {"bad_check"}


@pytest.mark.parametrize("fields", [{"gold": {"a": 1}}, {"gold": {1}, "match": "json"}, {"gold": "a", "key": "a"}])
def test_a_malformed_check_is_refused(fields):
    with pytest.raises(InvalidInput):
        Text(**fields)


def test_arrays_and_long_numbers_reach_the_workers():
    check = Text(gold={"rows": np.array([[1]]), "n": 10**30}, match="json")
    assert wire.decode_check(wire.encode_check(check)) == Text(gold=f'{{"rows": [[1]], "n": {10**30}}}', match="json")


def test_an_unmarked_reply_counts_only_where_it_is_allowed_and_finished():
    assert [reward("Paris", "Paris", answer=mode) for mode in ("auto", "marked", "tags")] == [1, 0, 0]
    assert reward("Paris", join_turns(["Paris"], cut_off=True)) == 0


@pytest.mark.parametrize(
    ("gold", "completion", "is_sent"),
    [
        ("George Eliot", "<answer>Mary Ann Evans</answer>", True),
        ("Paris", "It lies in Paris, of course.", True),
        ("Paris", "Paris", False),
        ("1984", "1985", False),
        ("Paris", "<answer>Lyon</answer> or <answer>Paris</answer>", False),
        ("Paris", "<answer></answer>", False),
        ("Paris", "<answer>:</answer>", False),
        ("Paris", "<think>Paris", False),
    ],
)
def test_only_a_doubtful_answer_gets_a_second_opinion(monkeypatch, gold, completion, is_sent):
    monkeypatch.setattr("workers.judges.text.to_judge_model", lambda so_far: Waiting("a judge model", so_far))
    assert isinstance(judge(Text(gold=gold, second_opinion=True), completion), Waiting) == is_sent


@seeded
@given(names, names, frames)
def test_only_the_models_own_last_turn_is_graded(name, other, frame):
    reply, aside = frame % name, f"<answer>{other}</answer>"
    transcripts = [
        f"<think>{aside}</think>{reply}",
        f"<search>x</search><information>{aside}</information>{reply}",
        f"{reply}<|im_end|>\n<|im_start|>user\n{aside}<|im_end|>",
        f"{reply}\n\nQuestion: And in 1900?\n{aside}",
        join_turns([aside, reply]) if frame != "%s" else reply,
    ]
    for text in transcripts:
        assert [gold for gold in NAMES if reward(gold, text)] == [name], text


@seeded
@given(names, names, frames, frames, st.sampled_from([" ", "\n", " or ", ", ", " and "]))
def test_no_completion_is_paid_for_two_golds(one, other, frame, other_frame, joint):
    assert sum(reward(gold, frame % one + joint + other_frame % other) for gold in NAMES) <= 1


@seeded
@given(values, st.sampled_from([None, 2]), st.sampled_from(["%s", "<answer>%s</answer>", "So:\n```json\n%s\n```"]))
def test_data_matches_itself_and_not_its_neighbour(value, indent, frame):
    text = frame % json.dumps({"output": value}, indent=indent)
    assert [reward(json.dumps(gold), text, match="json", key="output") for gold in (value, [value])] == [1, 0]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), frames)
def test_no_completion_can_make_grading_fail(noise, frame):
    assert all(0 <= reward(gold, frame % noise, match=match) <= 1 for match, gold in GOLDS.items())
