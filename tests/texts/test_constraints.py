import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardq import Constraints, InvalidInput, check_from, wire
from rewardq.datasets.errors import NoCheck
from rewardq.turns import join_turns
from tests.datasets.mixes import dolci_row, gym_row
from tests.math.test_properties import seeded
from tests.texts.examples import ENGLISH, EXAMPLES
from workers.grading import Deferred
from workers.instructions.arguments import parameters_of
from workers.instructions.table import RULES
from workers.judges import judge, judge_now

TWO = ["punctuation:no_comma", "startend:quotation"]
PIECES = [
    "a",
    "Go",
    "é",
    "字",
    "1",
    " ",
    "\n",
    "\n\n",
    ".",
    ",",
    "*",
    "***",
    "-",
    "_",
    '"',
    "[",
    "]",
    "<<",
    ">>",
    "\0",
    "\ud800",
]
noise = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
types = st.sampled_from(list(EXAMPLES))


def check_of(name, **fields):
    return Constraints(constraints=[{"type": name, **EXAMPLES[name][0]}], **fields)


@pytest.mark.parametrize("name", RULES)
def test_each_type_tells_its_examples_apart(name):
    _, right, *wrong = EXAMPLES[name]
    assert [judge_now(check_of(name), reply).reward for reply in (right, *wrong)] == [1] + [0] * len(wrong)


def test_the_types_are_those_of_dolci_and_tulu_3():
    assert (sum(":" in name for name in RULES), len(RULES)) == (54, 54 + 25)


def test_the_page_lists_each_type_with_its_arguments():
    lines = (Path(__file__).parents[2] / "docs/reference/instructions.md").read_text("utf-8").splitlines()
    rows = [[re.findall(r"`(.+?)`", cell) for cell in line.split("|")[1:3]] for line in lines if line.startswith("| `")]
    listed = {name: set(arguments) for names, arguments in rows for name in names}
    assert {name: listed.get(name) for name in RULES} == {name: set(parameters_of(name)) for name in RULES}


def test_the_reward_is_all_or_the_share_and_each_verdict_is_kept():
    whole, share = (judge_now(Constraints(constraints=TWO, scoring=how), "Red it is") for how in ("all", "fraction"))
    assert (whole.verdict, whole.reward, share.verdict, share.reward) == ("wrong", 0, "partial", 0.5)
    assert [(test.name, test.verdict) for test in whole.tests] == [(TWO[0], "correct"), (TWO[1], "wrong")]


@pytest.mark.parametrize(
    "reply", ["", ".", '"..."', "{}", "x", "a a a", "__", "word " * 99, "<answer></answer>", "<think>So"]
)
def test_a_reply_without_content_earns_nothing(reply):
    assert {judge_now(check_of(name), reply).verdict for name in EXAMPLES} == {"no_answer"}


@pytest.mark.parametrize("reply", ["No", "7", "是", "ha " * 99 + "that was fun"])
def test_a_short_or_repetitive_reply_may_have_content(reply):
    assert judge_now(check_of("punctuation:no_comma"), reply).reward == 1


@pytest.mark.parametrize(
    ("constraint", "reason"),
    [
        ("punctuation:no_commas", "'punctuation:no_commas'; did you mean punctuation:no_comma"),
        ("keywords:word_once", "missing required field `keyword`"),
        ({"type": "keywords:word_once", "keyword": " "}, "`keyword`"),
        ({"type": "keywords:existence", "keywords": []}, "`keywords`"),
        ({"type": "letters:letter_counting", "N": 3, "relation": "over"}, "`relation`"),
        ({"type": "letters:letter_counting", "N": 0, "relation": "less than"}, "less than 0"),
        ({"type": "language:response_language", "language": "xx"}, "'xx' is not one of"),
        ({"type": "validate_paragraphs", "N": 3, "i": 4, "first_word": "so"}, "paragraph 4 of 3"),
        ({"type": "new:copy_span_idx", "prompt_to_repeat": "Go.", "n_start": 7, "n_end": 9}, "no word"),
        ({"type": "copy:repeat_phrase", "phrase": "Go on", "small_n": 2}, "no inner word"),
    ],
)
@pytest.mark.parametrize("reply", ["", ENGLISH, ENGLISH * 9999], ids=len)
def test_a_faulty_constraint_is_a_bad_check_whatever_the_reply(constraint, reason, reply):
    result = judge_now(Constraints(constraints=[TWO[0], constraint]), reply)
    assert (result.verdict, result.reward) == ("bad_check", None)
    assert reason in result.detail


def test_no_constraints_are_a_bad_check():
    assert judge_now(Constraints(constraints=[]), ENGLISH).verdict == "bad_check"


@pytest.mark.parametrize("constraints", ["a", [3], [{"N": 3}], [{"type": "a", "N": 1.5}], [{"type": "a", "N": {}}]])
def test_a_malformed_list_is_refused(constraints):
    with pytest.raises(InvalidInput):
        Constraints(constraints=constraints)


def test_a_tables_padding_and_arrays_are_undone():
    arguments = {"N": np.float64(3), "i": np.nan, "word": None, "options": np.array(["a"]), "n": np.int64(1)}
    check = check_from({"instruction_id_list": np.array(["x"]), "kwargs": np.array([arguments])})
    assert check.constraints == [{"type": "x", "N": 3, "options": ["a"], "n": 1}]
    assert wire.decode_check(wire.encode_check(check)) == check


def test_each_mix_keeps_its_own_scoring():
    dolci = dolci_row(["ifeval"], [str([{"instruction_id": TWO, "kwargs": [None, None]}])])
    gym = gym_row("instruction_following", instruction_id_list=TWO, kwargs=[None, {}])
    rows = dolci, gym, {**gym, "grading_mode": "fraction"}
    assert [judge_now(check_from(row), "Red it is").reward for row in rows] == [0.5, 0, 0.5]


def test_rows_that_cannot_be_graded_say_why():
    with pytest.raises(NoCheck, match=r"IFBench.*words:alphabet"):
        check_from(gym_row("ifbench", instruction_id_list=["words:alphabet"], kwargs=[{}]))
    with pytest.raises(InvalidInput, match=r"`kwargs`.*each of the 2"):
        check_from({"instruction_id_list": TWO, "kwargs": [{}]})


@pytest.mark.parametrize("name", ["last_word:last_word_answer", "last_word:last_word_sent"])
def test_a_vowel_sign_is_a_part_of_its_word(name):
    check = Constraints(constraints=[{"type": name, "last_word": "पानी"}])
    assert [judge_now(check, reply).reward for reply in ("ठंडा पानी।", "मीठा पान।")] == [1, 0]


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        *((reply, 1) for reply in ("okay", "no problem", "albert einstein", "okay okay okay okay okay")),
        *((reply, 0) for reply in ("привет", "el gato come pescado en la casa")),
    ],
)
def test_a_few_words_are_english_unless_they_plainly_are_not(reply, reward):
    assert judge_now(check_of("change_case:english_lowercase"), reply).reward == reward
    assert judge_now(check_of("change_case:english_capital"), reply.upper()).reward == reward


def test_a_quiz_in_a_reply_is_a_part_of_it():
    reply = "Here it is.\n\nQuestion: What is 2 + 2?\nAnswer: 4\n\nQuestion: Red, or blue?\nAnswer: Red"
    assert judge_now(check_of("punctuation:no_comma"), reply).reward == 0


def test_a_very_long_reply_leaves_its_batch_and_is_read_to_its_end():
    check, reply = check_of("punctuation:no_comma"), f"{ENGLISH} " * 10_000
    assert isinstance(judge(check, reply), Deferred)
    assert [judge_now(check, reply + end).reward for end in ".,"] == [1, 0]


@seeded
@given(types, st.integers(1, 2), types)
def test_only_the_models_own_last_turn_is_graded(name, which, other):
    reply, aside = EXAMPLES[name][which], EXAMPLES[other][1].replace("```", "")
    transcripts = [
        f"<think>{aside}</think>{reply}",
        f"{reply}<|im_end|>\n<|im_start|>user\n{aside}<|im_end|>",
        f"{aside}<|im_end|>\n<|im_start|>user\nAgain.<|im_end|>\n<|im_start|>assistant\n{reply}<|im_end|>",
        f"{reply}\n<|endoftext|>{aside}",
        f"{reply}\nSTOP{aside}",
        join_turns([aside, reply]),
    ]
    assert [judge_now(check_of(name, stop="STOP"), text).reward for text in transcripts] == [2 - which] * 6


@seeded
@given(noise)
def test_no_reply_can_make_grading_fail_or_sway_another_constraint(reply):
    together = judge_now(Constraints(constraints=[check_of(name).constraints[0] for name in EXAMPLES]), reply)
    apart = [judge_now(check_of(name), reply).reward for name in EXAMPLES]
    assert apart == ([test.score for test in together.tests] or [0] * len(EXAMPLES))


@seeded
@given(noise, st.integers(1, 6), st.sampled_from(["words", "sentences"]))
def test_no_reply_is_both_under_and_over_a_count(reply, number, unit):
    both = [
        {"type": f"length_constraints:number_{unit}", f"num_{unit}": number, "relation": relation}
        for relation in ("less than", "at least")
    ]
    assert judge_now(Constraints(constraints=both, scoring="fraction"), f"Go {reply}").reward == 0.5
