"""The rows of the text-to-SQL sets."""

import json

import pytest

from rewardq import InvalidInput, Sql, check_from
from rewardq.datasets.errors import NoCheck
from rewardq.datasets.resolve import resolve

GOLD = "SELECT name FROM items"
SKYRL = {"env_class": "text2sql", "db_id": "shop", "data": "synsql", "reward_spec": {"ground_truth": GOLD}}
GYM = {"db_id": "shop", "gt_sql": GOLD, "question": "How many?"}
BIRD = {"question_id": 7, "db_id": "shop", "question": "How many?", "evidence": "", "SQL": GOLD}
SPIDER = {"db_id": "shop", "question": "How many?", "query": GOLD, "sql": {"select": []}}
VERL = {"data_source": "sql", "reward_model": {"ground_truth": GOLD}, "extra_info": {"db_id": "shop"}}


@pytest.mark.parametrize(
    ("row", "dataset", "any_column_order"),
    [
        (SKYRL, "synsql", False),
        (SKYRL | {"data": "spider", "data_source": "my_mix"}, "spider", False),
        (SKYRL | {"data": "my_own", "reward_spec": json.dumps(SKYRL["reward_spec"])}, None, False),
        (GYM, "bird", False),
        (GYM | {"agent_ref": {"name": "bird_sql_simple_agent"}, "responses_create_params": {}}, "bird", False),
        (BIRD, "bird", False),
        (BIRD | {"query": "How many?"}, "bird", False),
        (SPIDER, "spider", True),
        (SPIDER | {"sql": '{"select": []}'}, "spider", True),
        ({"db_id": "shop", "sql": GOLD, "cot": "..."}, "synsql", False),
        (VERL, None, False),
        ({"kind": "sql", "gold": GOLD, "database": "shop"}, None, False),
    ],
)
def test_a_row_is_read_with_or_without_its_gold_as_the_label(row, dataset, any_column_order):
    expected = Sql(
        gold=GOLD, database="shop", dataset=dataset, any_column_order=any_column_order, question=row.get("question")
    )
    assert check_from(row) == resolve({}, label=json.dumps(row)) == expected
    if "kind" not in row:
        assert resolve(row, label=GOLD) == expected


def test_a_source_of_ones_own_can_be_routed_to_sql():
    row = VERL | {"data_source": "my_queries"}
    with pytest.raises(NoCheck):
        resolve(row)
    assert resolve(row, routes={"my_queries": "sql"}) == Sql(gold=GOLD, database="shop")
    with pytest.raises(NoCheck, match="db_id"):
        resolve(VERL | {"extra_info": {}})


def test_a_query_that_is_the_question_is_not_taken_for_the_gold():
    row = {"db_id": "shop", "query": "How many?", "data_source": "gsm8k", "reward_model": {"ground_truth": "4"}}
    assert check_from(row).kind == "math"


@pytest.mark.parametrize("name", ["../../etc/passwd", "/etc/passwd", 7])
def test_a_row_cannot_name_a_file_elsewhere(name):
    with pytest.raises(InvalidInput, match="`database` must be"):
        check_from(SKYRL | {"db_id": name})
