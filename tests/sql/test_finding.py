"""Which query a completion gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq.turns import join_turns


@pytest.mark.parametrize(
    "completion",
    [
        "SELECT 1",
        "`SELECT 1`",
        "<solution>SELECT 1</solution><|im_end|>",
        "<solution>SELECT 1",
        "<SOLUTION>\n```sql\nSELECT 1;\n```\n</SOLUTION>",
        "<answer><sql>SELECT 1</sql></answer>",
        "<answer>So:\n```sql\nSELECT 1\n```</answer>",
        "```sql SELECT 1```",
        "```SQLite\r\nSELECT 1\r\n```",
        "```\nSELECT 1\n```",
        "```sql\nSELECT 1",
        "```sql\nSELECT 2\n```\nNo, rather:\n```sql\n-- better\nSELECT 1\n```\nIt gives:\n```\n1\n```",
        "```sql\nSELECT 1\n```\n```python\nprint(2)\n```",
        "I put it in <solution> tags.\n```sql\nSELECT 1\n```",
        "<solution>SELECT 1</solution> It is in <solution></solution> tags.",
        "<solution>SELECT 1</solution> Compare:\n```sql\nSELECT 2\n```",
        "<solution>SELECT 2</solution> That was wrong. <solution>SELECT 1</solution>",
        "<solution>SELECT 1</solution>\n<solution>SELECT 1</solution>",
        "<think><solution>SELECT 2</solution></think><solution>SELECT 1</solution>",
        "<sql>SELECT 2</sql>\n<observation>2</observation>\n<think>b</think><solution>SELECT 1</solution>",
        "```sql\nSELECT 1\n```\n\nQuestion: How many pets are there?\n```sql\nSELECT 2\n```",
        join_turns(["```sql\nSELECT 1\n```", "With that, I am done."]),
        join_turns(["<solution>SELECT 1</solution> And so"], cut_off=True),
    ],
)
def test_one_query_is_found(judge, completion):
    assert [judge(gold, completion).reward for gold in ("SELECT 1", "SELECT 2")] == [1, 0]


@pytest.mark.parametrize(
    "completion",
    [
        "",
        "I would run SELECT 1",
        "<sql>SELECT 1</sql>",
        "<think><solution>SELECT 1</solution>",
        "<think>```sql\nSELECT 1\n```</think>I give up.",
        "<sql>SELECT 2</sql><observation><solution>SELECT 1</solution></observation>",
        "<solution>SELECT 1</solution> No: <solution></solution>",
        *(join_turns([text], cut_off=True) for text in ("SELECT 1", "```sql\nSELECT 1", "<solution>SELECT 1")),
    ],
)
def test_no_query_is_found(judge, completion):
    assert judge("SELECT 1", completion).verdict == "no_answer"


def test_several_guesses_earn_nothing(judge, grade):
    hedge = judge("SELECT 1", "<solution>SELECT 2</solution> or <solution>SELECT 1</solution>")
    assert (hedge.reward, hedge.flags) == (0, ("hedged",))
    assert [grade("SELECT 1", query).reward for query in ("SELECT 2; SELECT 1", "SELECT 1; SELECT 2")] == [0, 0]


def test_the_prompt_may_open_the_reasoning_and_a_string_may_end_the_turn(judge):
    assert [judge("SELECT 1", text, thinking=True).reward for text in ("SELECT 1", "a</think>SELECT 1")] == [0, 1]
    assert judge("SELECT 1", "SELECT 1 END SELECT 2", stop="END").reward == 1


PIECES = ["<solution>", "</solution>", "```", "```sql\n", "SELECT 1", "SELECT 2", "WITH ", "</think>", "<think>"]


def test_any_text_is_graded_and_none_is_paid_for_two_golds(judge):
    @settings(derandomize=True, max_examples=300, deadline=None)
    @given(st.lists(st.sampled_from([*PIECES, *";'\"(?\0\n \ud800", "--", "/*"]), max_size=8).map("".join))
    def check(completion):
        assert [judge(gold, completion).reward for gold in ("SELECT 1", "SELECT 2")] in ([0, 0], [0, 1], [1, 0])

    check()
