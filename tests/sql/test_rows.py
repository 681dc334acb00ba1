"""Which rows count as the gold's."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sql import shop
from tests.sql.shop import NAMES, listing
from workers.sql.comparing import Expected, matches
from workers.sql.syntax import ordering_of

BY_STOCK = f"{NAMES} ORDER BY stock DESC"  # pear and date; fig, kale and leek; yam
NOBODY = f"{NAMES} WHERE stock > 99"


@pytest.mark.parametrize(
    ("gold", "query", "reward"),
    [
        (NAMES, "select NAME as n from Items order by price desc;; ", 1),
        (NAMES, f"-- all of them\n{NAMES} /* so */; -- done", 1),
        (f'{NAMES} WHERE kind = "leaf";', "SELECT 'kale'", 1),
        (NAMES, f"{NAMES} LIMIT 5", 0),
        (NAMES, "SELECT name, name FROM items", 0),
        ("SELECT DISTINCT kind FROM items", "SELECT kind FROM items", 0),
        ("SELECT kind FROM items", "SELECT DISTINCT kind FROM items", 0),
        ("VALUES (1), (1), (2)", "VALUES (1), (2), (2)", 0),
        ("SELECT name, stock FROM items", "SELECT stock, name FROM items", 0),
        ("VALUES (1, 2), (3, 4)", "VALUES (1, 4), (3, 2)", 0),
        # Values
        ("SELECT 1", "SELECT 1.0", 1),
        ("SELECT 1", "SELECT '1'", 0),
        ("SELECT 'a'", "SELECT 'A'", 0),
        ("SELECT 'a'", "SELECT x'61'", 0),
        ("SELECT NULL", "SELECT NULL", 1),
        ("SELECT NULL", "SELECT 0", 0),
        ("SELECT 0.3", "SELECT 0.1 + 0.2", 1),
        ("SELECT 3", "SELECT (0.1 + 0.2) * 10", 1),
        ("VALUES (0.3, 'a'), (0.1 + 0.2, 'b')", "VALUES (0.3, 'b'), (0.1 + 0.2, 'a')", 1),
        ("SELECT 1.0 / 3", "SELECT 0.333333", 0),
        ("SELECT 1e-20", "SELECT 0", 0),
        ("SELECT 1000000000.01", "SELECT 1000000000.02", 0),
        ("SELECT 1000000000000000", "SELECT 1000000000000001.0", 0),
        ("SELECT 9000000000000000001", "SELECT 9000000000000000002", 0),
        ("SELECT 1e999", "SELECT 1e308", 0),
        # Order
        (f"{NAMES} ORDER BY price", f"{NAMES} ORDER BY -price DESC", 1),
        (f"{NAMES} ORDER BY price", f"{NAMES} ORDER BY price DESC", 0),
        (f"{NAMES} order /* it */\n by price -- so", NAMES, 0),
        (f"SELECT * FROM ({NAMES} ORDER BY price)", f"{NAMES} ORDER BY name", 1),
        ("SELECT rank() OVER (ORDER BY price) FROM items", "VALUES (6), (5), (4), (3), (2), (1)", 1),
        (f"{NAMES} WHERE name != 'order by' -- order by", f"{NAMES} ORDER BY name", 1),
        ("SELECT 'b' UNION SELECT 'a' ORDER BY 1 DESC", listing("a", "b"), 0),
        # Ties
        (BY_STOCK, listing("date", "pear", "leek", "fig", "kale", "yam"), 1),
        (f"{BY_STOCK}; -- most first", f"{BY_STOCK}, name DESC", 1),
        (BY_STOCK, listing("date", "leek", "pear", "fig", "kale", "yam"), 0),
        (f"{BY_STOCK}, name", f"{BY_STOCK}, name DESC", 0),
        (f"{BY_STOCK} LIMIT 1", listing("date"), 1),
        (f"{BY_STOCK} LIMIT 1", listing("pear"), 1),
        (f"{BY_STOCK} LIMIT 1", listing("fig"), 0),
        (f"{BY_STOCK} LIMIT 1", listing("date", "pear"), 0),
        (f"{BY_STOCK} LIMIT 2", listing("date", "date"), 0),
        (f"{BY_STOCK} LIMIT 3", listing("date", "pear", "leek"), 1),
        (f"{BY_STOCK} LIMIT 3", listing("date", "fig", "leek"), 0),
        (f"{BY_STOCK} LIMIT 1 OFFSET 2", listing("leek"), 1),
        (f"{BY_STOCK} LIMIT 2, 1", listing("leek"), 1),
        (f"{BY_STOCK} LIMIT 2, 1", listing("date"), 0),
        (f"{BY_STOCK} LIMIT (SELECT 2)", listing("date", "pear"), 1),
        ("SELECT stock FROM items GROUP BY stock ORDER BY count(*) DESC LIMIT 1", "SELECT 9", 0),
        ("SELECT 'a' COLLATE NOCASE UNION ALL SELECT 'A' ORDER BY 1", listing("A", "a"), 1),
        # No rows
        (NOBODY, f"{NAMES} WHERE stock >= 100", 1),
        (NOBODY, "SELECT name, kind FROM items WHERE stock > 99", 0),
        (NOBODY, "SELECT 1 WHERE 0", 0),
        (NOBODY, "SELECT item FROM orders", 0),
        (NOBODY, "", 0),
        (NOBODY, "-- nothing", 0),
        (NOBODY, "DELETE FROM orders RETURNING item", 0),
        (NAMES, NOBODY, 0),
        # Virtual tables
        ("VALUES (1), (2)", "SELECT value FROM json_each('[1, 2]')", 1),
        ("SELECT 4", "SELECT count(*) FROM pragma_table_info('items')", 1),
    ],
)
def test_reward(grade, gold, query, reward):
    result = grade(gold, query)
    assert result.reward == reward, result.detail


def test_a_tie_may_be_longer_than_what_is_fetched_of_it(grade):
    gold = f"{shop.FOREVER} SELECT i FROM (SELECT i FROM n LIMIT 5000) ORDER BY i % 2 LIMIT 1"
    assert [grade(gold, f"SELECT {number}").reward for number in (2, 4, 5000, 1, 4999)] == [1, 1, 1, 0, 0]


def test_as_a_set_order_and_duplicates_do_not_count(grade):
    gold = "SELECT stock FROM items ORDER BY stock"
    queries = "VALUES (9), (9), (9), (9), (9), (1), (5)", "VALUES (1), (5)", "VALUES (1), (5), (9), (0)"
    assert [grade(gold, query, as_set=True).reward for query in queries] == [1, 0, 0]


def test_columns_in_any_order_must_still_make_the_same_rows(grade):
    queries = "VALUES (2, 1, 1), (1, 2, 2)", "VALUES (1, 1, 1), (2, 2, 2)", "VALUES (1, 2, 2), (2, 1, 1)"
    gold = "SELECT * FROM (VALUES (1, 1, 2), (2, 2, 1)) ORDER BY 1"
    assert [grade(gold, query, any_column_order=True).reward for query in queries] == [1, 0, 0]


def test_a_wide_result_in_another_order_is_found():
    rows = [tuple(range(start, start + 60)) for start in range(100)]
    assert matches([row[::-1] for row in rows], Expected.in_any_order(rows), any_column_order=True)


TABLES = st.lists(st.tuples(*[st.sampled_from([0, 1, None])] * 3), min_size=3, max_size=3)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TABLES, TABLES, st.permutations(range(3)), st.booleans())
def test_the_search_of_columns_agrees_with_trying_every_order(gold, other, shuffle, is_shuffled):
    rows = [tuple(row[at] for at in shuffle) for row in gold[::-1]] if is_shuffled else other
    orders = ([tuple(row[at] for at in order) for row in rows] for order in itertools.permutations(range(3)))
    is_right = any(sorted(each, key=repr) == sorted(gold, key=repr) for each in orders)
    assert matches(rows, Expected.in_any_order(gold), any_column_order=True) == is_right


def test_an_answer_is_paid_exactly_if_it_is_the_golds_with_its_ties_broken_in_some_way(grade):
    @settings(derandomize=True, max_examples=150, deadline=None)
    @given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=5), st.data())
    def check(table, data):
        offset, count = data.draw(st.integers(0, len(table) - 1)), data.draw(st.integers(1, 5))
        values = ", ".join(map(str, table))
        gold = f"SELECT column2 FROM (VALUES {values}) ORDER BY column1 LIMIT {count} OFFSET {offset}"

        def shown(rows):
            return [value for _, value in rows[offset : offset + count]]

        right = [shown(sorted(rows, key=lambda row: row[0])) for rows in itertools.permutations(table)]
        answer = data.draw(st.permutations(table).map(shown) | st.sampled_from(right))
        assert grade(gold, "VALUES " + ", ".join(f"({value})" for value in answer)).reward == (answer in right)

    check()


@pytest.mark.parametrize("query", ['SELECT "order by"', "SELECT [order by]", "SELECT `order by`", "SELECT 1 LIMIT 1"])
def test_a_name_orders_nothing(query):
    assert ordering_of(query) is None
