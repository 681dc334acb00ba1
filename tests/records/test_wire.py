import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq import Call, InvalidInput, Math, Result, Verdict, limits, wire

seeded = settings(derandomize=True, deadline=None, database=None)
text = st.text(st.characters(exclude_categories=()))
atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.complex_numbers() | st.binary() | text
keys = st.integers() | text | st.tuples(st.integers(), text)
values = st.recursive(
    atoms,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@seeded
@given(values)
def test_a_value_comes_back_the_same_in_type_and_content(value):
    check = Call(fn_name="f", inputs=[[value]], outputs=[value])
    assert ascii(wire.decode_check(wire.encode_check(check))) == ascii(check)


@seeded
@given(st.lists(keys, unique=True))
def test_a_set_has_the_same_bytes_in_any_order(members):
    assert wire.encode(set(members)) == wire.encode({*reversed(members)})
    assert wire.decode(wire.encode([set(members), frozenset(members)])) == [set(members), frozenset(members)]


@seeded
@given(text, text)
def test_a_result_keeps_any_text(answer, detail):
    result = Result(verdict=Verdict.WRONG, reward=0.0, answer=answer, detail=detail)
    assert wire.decode_record(wire.encode_record(result), Result) == result


def test_numpy_values_become_python_s():
    assert wire.decode(wire.encode([np.int64(3), np.arange(2), np.str_("a"), np.float64(0.5)])) == [3, [0, 1], "a", 0.5]


def test_nesting_has_a_limit():
    value = []
    for _ in range(limits.NESTING - 1):
        value = [value]
    wire.encode_check(Call(fn_name="f", inputs=[[value]], outputs=[value]))
    with pytest.raises(InvalidInput, match="200 levels"):
        wire.encode_check(Call(fn_name="f", inputs=[[[value]]], outputs=[0]))


def test_format_1_still_opens():
    stored = b"\x83\xa4kind\xa4math\xaatime_limit\x02\xa4gold\xc7\x03\x01\xed\xa0\x80"
    assert wire.decode_check(stored) == Math(gold="\ud800", time_limit=2)
    stored = b"\x83\xa7verdict\xa5wrong\xa6reward\xcb\x00\x00\x00\x00\x00\x00\x00\x00\xa6answer\xa13"
    assert wire.decode_record(stored, Result) == Result(verdict=Verdict.WRONG, reward=0.0, answer="3")
