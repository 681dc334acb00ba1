"""`Schema`: formats, the strict form, references, and the rules on turns, guesses and blame."""

import json
import socket

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rewardq import InvalidInput, Schema
from tests.structured.replies import MARKS, NOISE, call, hermes, judged, message, qwen, reward, seeded, values

PERSON = {"type": "object", "properties": {"name": {"type": "string"}, "age": {"type": "integer"}}}
CHECK = Schema(schema=PERSON, strict=True)
ADA = '{"name": "Ada", "age": 36}'
BOMB = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("written_in", "completion", "verdict"),
    [
        ("json", f"<think>{{}}</think>\n{ADA}\n<|im_end|>", "correct"),
        ("json", f"{ADA}\n\nQuestion: Who else?\n{{}}", "correct"),
        ("json", '{"name": "Ada"}', "wrong"),
        ("json", '{"name": "Ada", "age": 36, "x": 1}', "wrong"),
        ("json", '{"name": "Ada", "age": true}', "wrong"),
        ("json", f"```json\n{ADA}\n```", "wrong"),
        ("json", f"{ADA}\n{ADA}", "wrong"),
        ("json", "[" * 500 + "]" * 500, "wrong"),
        ("json", "[" * 100_000, "wrong"),
        ("json", f"<think>{ADA}", "no_answer"),
        ("yaml", "name: Ada\nage: 36", "correct"),
        ("yaml", "name: 2024-01-01\nage: 0x24", "correct"),
        ("yaml", "name: no\nage: -3", "correct"),
        ("yaml", "name: Ada\nage: '36'", "wrong"),
        ("yaml", "name: Ada\nage: 36\n---\nname: Al\nage: 1", "wrong"),
        ("yaml", "name: Ada\nage: 36\nQuestion: Who else?", "wrong"),
        ("yaml", "&a [*a]", "wrong"),
        ("yaml", "a0: &a0 x\n" + BOMB, "wrong"),
        ("yaml", "[" * 100_000, "wrong"),
        ("yaml", "- a\n" * 60_000, "wrong"),
        ("yaml", f"name: {'Ada ' * 200_000}\nage: 36", "correct"),
        ("toml", f"name = '{'Ada ' * 60_000}'\nage = 36", "correct"),
        ("toml", "name = 1815-12-10\nage = 36", "correct"),
        ("toml", "name = 'Ada'\nage = nan", "wrong"),
    ],
    ids=lambda value: value[:40],
)
def test_the_reply_must_be_one_valid_document(written_in, completion, verdict):
    assert judged(CHECK.with_fields(format=written_in), completion).verdict == verdict


@pytest.mark.parametrize("line", ["%s = 1", "[ %s ]", "[[%s]]", "x = {y = 1, %s = 1}"])
def test_a_toml_key_has_a_bounded_number_of_parts(line):
    check = Schema(schema={}, format="toml")
    assert [reward(check, line % ("a." * parts + "a")) for parts in (20, 40)] == [1, 0]


def test_the_detail_says_where():
    assert judged(CHECK, '{"name": "Ada", "age": "old"}').detail == '"old" is not of type "integer", at /age'


def test_a_fence_can_be_allowed():
    block = f"```json\n{ADA}\n```"
    check = CHECK.with_fields(allow_fence=True)
    assert [reward(check, one) for one in (ADA, block, f"Here:\n{block}", f"{block}\n{block}")] == [1, 1, 0, 0]


def test_yaml_that_the_token_limit_cut_short_is_wrong():
    result = judged(CHECK.with_fields(format="yaml"), "age: 36\nname: Ad", cut_off=True)
    assert (result.reward, result.flags) == (0, ("cut_off",))


@pytest.mark.parametrize(
    ("schema", "document", "if_strict"),
    [
        ({"anyOf": [PERSON, {"type": "null"}]}, "{}", 0),
        ({"items": {"$ref": "#/$defs/person"}, "$defs": {"person": PERSON}}, "[{}]", 0),
        ({"allOf": [{"properties": {"name": {}}}, {"properties": {"age": {}}}]}, ADA, 1),
        ({**PERSON, "oneOf": [{"properties": {"age": {"minimum": 18}}}]}, ADA, 1),
        ({"const": {"properties": {}}}, '{"properties": {}}', 1),
        ({"format": "email"}, '"no address"', 1),
    ],
)
def test_the_strict_form_closes_only_schemas_of_whole_objects(schema, document, if_strict):
    assert [reward(Schema(schema=schema, strict=strict), document) for strict in (False, True)] == [1, if_strict]


@pytest.mark.parametrize("form", [hermes, qwen, message])
def test_the_document_can_be_a_calls_arguments(form):
    person = {"name": "36", "age": 36}
    check = CHECK.with_fields(tool="f")
    replies = [call(**person)], [call("g", **person)], [call(name="Al")], [call(**person)] * 2
    assert [reward(check, form(*calls)) for calls in replies] == [1, 0, 0, 0]
    check = CHECK.with_fields(tool="*", argument="data")
    assert [reward(check, one) for one in (form(call("g", data=person)), form(call(**person)), ADA)] == [1, 0, 0]


@pytest.mark.parametrize(
    "schema", ["{", "[]", {"type": "text"}, {"$ref": "#/nowhere"}, {"pattern": "("}, {"enum": {1}}]
)
@pytest.mark.parametrize("completion", ["", ADA])
def test_a_bad_schema_is_never_a_zero(schema, completion):
    result = judged(Schema(schema=schema), completion)
    assert (result.verdict, result.reward) == ("bad_check", None)


def test_other_formats_are_refused_by_name():
    with pytest.raises(InvalidInput, match="json, yaml, toml, not 'xml'"):
        Schema(schema=PERSON, format="xml")


def test_a_reference_reaches_neither_the_network_nor_a_file(tmp_path):
    (file := tmp_path / "any.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for folder in (f"http://127.0.0.1:{server.getsockname()[1]}", tmp_path.as_uri()):
            named = [{keyword: f"{folder}/{file.name}"} for keyword in ("$ref", "$dynamicRef", "$schema")]
            for schema in (*named, {"$id": f"{folder}/own.json", "$ref": file.name}):
                assert judged(Schema(schema=schema), ADA).verdict == "bad_check", schema
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_pattern_that_would_backtrack_is_matched_in_linear_time():
    assert reward(Schema(schema={"pattern": "^(a+)+$"}), json.dumps("a" * 10_000 + "!")) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("schema", "slow", "valid"),
    [
        ({"pattern": "(?=.*b)a"}, json.dumps("a" * 1_000_000), '"ab"'),
        (
            {"anyOf": [{"type": "array", "items": {"$ref": "#"}, "minItems": n} for n in (0, 1)]},
            "[" * 60 + "1" + "]" * 60,
            "[]",
        ),
    ],
    ids=["pattern", "references"],
)
def test_a_document_that_stalls_the_validator_gets_zero_and_its_group_is_graded(client, schema, slow, valid):
    assert client.score(Schema(schema=schema, time_limit=0.2), [slow, valid]).rewards == [0, 1]


@seeded
@given(values(st.sampled_from(["", "1", "no", "null", "a: b", "1.5", "é"])))
def test_json_and_yaml_give_the_same_data(value):
    for written_in, write in (("json", json.dumps), ("yaml", yaml.safe_dump)):
        check = Schema(schema={"const": {"x": value}}, format=written_in)
        assert [reward(check, write({"x": its})) for its in (value, [value])] == [1, 0]


@seeded
@given(st.lists(st.sampled_from([*MARKS, " ", "a"])).map("".join), st.sampled_from(["", "<think>Hm.</think>\n"]))
def test_marks_inside_a_json_string_are_data(text, reasoning):
    assert reward(Schema(schema={"const": {"x": text}}), reasoning + json.dumps({"x": text}) + "<|im_end|>") == 1


@seeded
@given(
    st.sampled_from(
        [
            "<think>%s</think>",
            "<|im_start|>user\n%s<|im_end|><|im_start|>assistant\n",
            "<tool_response>%s</tool_response>",
        ]
    ),
    st.sampled_from(["<|endoftext|>%s", "<|im_end|>\n<|im_start|>user\n%s", "\n\nQuestion: Who?\n%s"]),
)
def test_documents_outside_the_last_turn_change_nothing(before, after):
    for own, other, earned in ((ADA, "{}", 1), ("{}", ADA, 0)):
        assert reward(CHECK, before % other + own + after % other) == earned


@seeded
@given(NOISE, st.sampled_from(["json", "yaml", "toml"]), st.sampled_from([None, "*"]))
def test_any_text_is_graded_and_is_one_document_at_most(text, written_in, tool):
    checks = [Schema(schema={"type": kind}, format=written_in, tool=tool) for kind in ("object", "array", "string")]
    assert sum(reward(check, text) for check in checks) <= 1
