import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rewardq
from rewardq.reasoning import without_end_tokens
from rewardq.trainers.openrlhf import _without_prompt, reward_func

PROMPT = "<|im_start|>user\nSee <image> . Answer like \\boxed{4}. What is 2 + 2?<|im_end|>\n<|im_start|>assistant\n"


@pytest.mark.parametrize(
    "decoded",
    [
        PROMPT,
        "<s>" + PROMPT,
        PROMPT[30:],
        PROMPT.replace(" .", ".").replace("|>", "|> "),
        PROMPT.replace("<image>", "<p>" * 9),
    ],
    ids=["same", "start token", "truncated", "respaced", "image expanded"],
)
def test_only_the_response_is_graded(url, decoded):
    queries = [decoded + response for response in ("I do not know.<|im_end|>", "Answer: 4<|im_end|>\n<|endoftext|>")]
    assert reward_func(queries, [PROMPT] * 2, ["4"] * 2, url=url)["rewards"] == [0, 1]


def test_one_query_gives_plain_numbers(url):
    reply = reward_func(["2+2? 5"], ["2+2?"], [4], url=url, reward_range=(-1, 1))
    assert (reply["rewards"], reply["scores"], reply["extra_logs"]["rewardq/verdict/wrong"]) == (-1, 0, 1)
    assert {type(value) for value in reply["extra_logs"].values()} == {float}


@pytest.mark.parametrize(
    ("arguments", "why"),
    [((["a"], ["a"], []), "0 labels"), (([None], ["a"], ["4"]), "text")],
)
def test_a_wrong_call_says_why(arguments, why):
    with pytest.raises(rewardq.InvalidInput, match=why):
        reward_func(*arguments)


@settings(derandomize=True, deadline=None)
@given(st.text("ab \n\u2003", max_size=40), st.text("ab \n", max_size=40), st.sampled_from(["", " ", "  "]))
def test_a_respaced_prompt_is_removed_even_if_the_response_repeats_it(prompt, response, space):
    query = space.join(prompt.split()) + response + prompt
    assert _without_prompt(query, prompt).split() == (response + prompt).split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4</s>", "4"),
        ("4<｜end▁of▁sentence｜>", "4"),
        ("4<end_of_turn>\n<eos>", "4"),
        ("<answer>4</answer>",) * 2,
        ("a<|b|>c",) * 2,
    ],
)
def test_only_closing_special_tokens_are_removed(text, expected):
    assert without_end_tokens(text) == expected
