"""Comparing what a program printed with the expected text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq import Call
from workers.code.checkers.compare import difference
from workers.judges import judge


@pytest.mark.parametrize(
    ("rule", "tolerance", "expected", "actual", "same"),
    [
        ("tokens", None, "1 2\r\n3\n", " 1\n2  3", True),
        ("tokens", None, "1 2", "1", False),
        ("tokens", None, "1", "1 2", False),
        ("tokens", None, "1 2", "2 1", False),
        ("tokens", None, "YES", "yes", False),
        ("tokens", None, "1", "1.0", False),
        ("tokens_yes_no", None, "YES no", "yes NO", True),
        ("tokens_yes_no", None, "Alice", "alice", False),
        ("lines", None, "a b \nc\n\n", "a b\r\n c", True),
        ("lines", None, "a b", "a\nb", False),
        ("lines", None, "a\n\nb", "a\nb", False),
        ("lines", 0, "#  #", "# #", False),
        ("lines", 0, "1  2.50", "1.0 2.5", True),
        ("lines", 0, "0.1", "0.10000000000000001", False),
        ("lines", 0, "0101", "101", False),
        ("line_tokens", None, "a  b\nc", "a b\nc\n", True),
        ("line_tokens", None, "a b", "a\nb", False),
        ("exact", None, " a\n", " a", True),
        ("exact", None, " a", "a", False),
        ("tokens", 1e-6, "Case 0.5 1e9", "Case 0.500001 1000000100.5", True),
        ("tokens", 1e-6, "0.5", "0.50001", False),
        ("tokens", 1e-6, "0.0", "-0", True),
        ("tokens", 1e-6, "2", "1.9999999", True),
        ("tokens", 1e-6, "1000000000", "1000000001", False),
        ("tokens", 1e-6, "1000000000", "1000000001.0", False),
        ("tokens", 1e-6, "0.5", "nan", False),
        ("tokens", 1e-6, "1e400", "1e999", False),
        ("tokens", 1e-6, "10.0", "1_0", False),
    ],
)
def test_rules(rule, tolerance, expected, actual, same):
    assert (difference(expected, actual.encode(), rule, tolerance) is None) == same


def test_a_difference_is_placed_and_shortened():
    assert (
        difference("a\nb", b"a\n\xff" + b"c" * 500, "lines").detail
        == f"expected 'b' but got '\ufffd{'c' * 76}...' at line 2"
    )


@settings(derandomize=True, deadline=None)
@given(st.text("ab \n", max_size=6), st.text("ab \n", max_size=6), st.integers(65_530, 65_540))
def test_tokens_are_the_same_wherever_a_chunk_ends(expected, actual, padding):
    expected, actual = "c" * padding + expected, " " + "c" * padding + actual
    assert (difference(expected, actual.encode()) is None) == (expected.split() == actual.split())


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        (1000000007, 1000009000.5, False),
        (1000000007, 1000000007.5, False),
        (1000000007, 1000000008.0, False),
        (1000000007, 1000000007.0001, True),
        (10**18 + 1, 1e18, False),
        (2, 2.00001, True),
        (2, 2.001, False),
        (2, float("inf"), False),
        (2, float("nan"), False),
        (1000000007.0, 1000009000.5, True),
    ],
)
def test_a_relative_tolerance_does_not_stretch_round_an_integer(expected, actual, same):
    assert (difference(str(expected), str(actual).encode(), tolerance=1e-5) is None) == same
    check = Call(fn_name="f", inputs=[[]], outputs=[expected], float_tolerance=1e-5)
    assert judge(check, f"def f(): return float('{actual}')").reward == same


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(
    st.sampled_from(["tokens", "tokens_any_case", "lines", "line_tokens", "exact"]),
    st.sampled_from(["\n", " ", "", "\r\n", " \n  "]),
    st.sampled_from(["", "\n\n "]),
    st.integers(100, 19_999),
)
def test_a_difference_far_into_an_output_is_shown_on_both_sides(rule, between, before, place):
    words = [f"<{number}>" for number in range(20_000)]
    expected = before + between.join(words)
    found = difference(expected, expected.replace(words[place], f"<{place}!").encode(), rule)
    assert words[place] in found.expected
    assert f"<{place}!" in found.actual
    assert max(len(found.expected), len(found.actual)) < 400
    if "\n" in between:
        assert found.actual.startswith(f"[... from line {before.count(chr(10)) + place - 2:,} ...]\n")


@pytest.mark.parametrize("rule", ["tokens", "lines"])
def test_the_place_that_is_shown_is_the_one_that_the_rule_rejects(rule):
    found = difference("1.0 " * 1000 + "right", b"1.00000001   " * 1000 + b"wrong", rule, 1e-6)
    assert (found.expected[-9:], found.actual[-8:]) == ("1.0 right", "   wrong")


@pytest.mark.parametrize("rule", ["tokens", "lines", "exact"])
def test_an_output_that_stops_early_is_shown_at_its_end(rule):
    found = difference("7\n" * 700 + "last\n", b"7\n" * 700, rule)
    assert (found.expected, found.actual) == tuple(f"[... from line 698 ...]\n7\n7\n7\n{end}" for end in ("last\n", ""))
