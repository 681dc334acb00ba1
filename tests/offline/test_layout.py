from decimal import Decimal

import pytest

from rewardq import Asserts, Choice, InvalidInput, Math
from rewardq.offline.layout import Layout
from rewardq.tables.rows import InputRow
from workers.judges import judge

CHECK = {"kind": "math", "gold": "2"}
CHAT = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "a"}]


def read(value, layout=None):
    layout = layout or Layout({})
    columns = layout.columns(InputRow("rows", "line 1", value))
    check = layout.check(columns)
    return check, layout.completions(columns, check)


@pytest.mark.parametrize(
    "row",
    [
        {"check": CHECK, "completions": ["a"]},
        {"check": CHECK, "responses": [CHAT], "completions": None},
        {"check": CHECK, "completion": "a", "completions": float("nan")},
        {"check": CHECK | {"tests": None, "time_limit": float("nan")}, "response": CHAT},
        {**CHECK, "completions": ["a"], "level": 3},
        {"data_source": "openai/gsm8k", "reward_model": {"ground_truth": "2"}, "responses": ["a"]},
        {"data_source": "math", "reward_model": '{"ground_truth": "2"}', "responses": ["a"]},
    ],
)
def test_usual_columns_need_no_naming(row):
    assert read(row) == (Math(gold="2"), ["a"])


def test_named_columns_come_before_the_usual_ones():
    row = {"check": CHECK, "completions": ["b"], "meta": {"answer": Decimal("1E-7")}, "model.text": "a"}
    assert read(row, Layout({"gold": "meta.answer", "completions": "model.text"})) == (Math(gold="0.0000001"), ["a"])


def test_a_dotted_name_reaches_through_lists_and_json_text():
    row = {"info": '{"gold": "2"}', "inferences": [{"completion": "a"}, {"completion": "b"}]}
    layout = Layout({"gold": "info.gold", "completions": "inferences.completion"})
    assert read(row, layout) == (Math(gold="2"), ["a", "b"])


def test_reasoning_that_a_message_holds_apart_counts_as_closed():
    reply = [{"role": "assistant", "reasoning_content": "Hmm.", "content": "2"}]
    check, (text,) = read({"check": CHECK, "response": reply}, Layout({}, fields=["thinking=true"]))
    assert judge(check, text).reward == 1


def test_a_revid_item_is_graded_on_what_was_extracted():
    _, (program,) = read({"responses": ["prose"], "extracted_output": [" x = 1"], "test_list": ["x"]})
    assert "\nx = 1\n" in program


def test_a_setting_reaches_the_checks_that_have_the_field():
    layout = Layout({}, fields=["time_limit=2", "scoring=fraction", "setup=1"])
    assert read({"check": CHECK, "completion": ""}, layout)[0] == Math(gold="2", time_limit=2)
    program = {"check": {"kind": "asserts", "tests": ["pass"]}, "completion": ""}
    assert read(program, layout)[0] == Asserts(tests=["pass"], time_limit=2, scoring="fraction", setup="1")
    assert read({"x": "B", "completion": ""}, Layout({"gold": "x"}, fields=["kind=choice"]))[0] == Choice(gold="B")


@pytest.mark.parametrize(
    ("found", "solutions"),
    [("a", ["a"]), (["a", "b"], ["a", "b"]), ('["a"]', ["a"]), ("[]", []), ("", []), ("[0, 1]", ["[0, 1]"])],
)
def test_gold_solutions_may_be_one_or_a_list(found, solutions):
    assert Layout({}).solutions({"check": CHECK, "solutions": found}) == solutions


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"check": CHECK, "outputs": ["a"]}, r"no `completions` \(it has check, outputs\)"),
        ({"check": CHECK, "completions": "a"}, "`completions` must be a list"),
        ({"check": CHECK, "completions": []}, "`completions` is empty"),
        ({"check": CHECK, "responses": ["a", None]}, r"`responses\[1\]`: a completion must be"),
        ({"answer": "2", "completions": ["a"]}, "--gold"),
        ({"check": {"kind": "math"}, "completions": ["a"]}, "`gold`"),
        ({"data_source": "math", "reward_model": {}, "responses": ["a"]}, "`ground_truth`"),
        ({"extracted_output": ["a"], "test_method": "stdio", "test_input": ["1"]}, "needs `test_output`"),
        ({"extracted_output": ["a"], "test_list": ["pass"], "test_time_limit": "x"}, "`test_time_limit`"),
    ],
)
def test_a_malformed_row_names_its_field(row, message):
    with pytest.raises(InvalidInput, match=message):
        read(row)


@pytest.mark.parametrize(
    ("field", "message"),
    [("time_limit", "NAME=VALUE"), ("speed=1", "no check has"), ("time_limit=soon", "float"), ("kind=math", "--gold")],
)
def test_a_wrong_setting_is_refused_before_any_row(field, message):
    with pytest.raises(InvalidInput, match=message):
        Layout({}, fields=[field])
