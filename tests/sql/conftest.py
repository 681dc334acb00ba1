import pytest

from rewardq import Sql
from rewardq.settings import Settings
from tests.sql import shop
from workers import judges
from workers.sandbox import close_runners
from workers.sql import running


def end_sandboxes():
    running._service.cache_clear()
    close_runners()


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """The folder of databases of this process's judge. It holds `shop`."""
    folder = tmp_path_factory.mktemp("databases")
    shop.make(folder / "shop" / "shop.sqlite")
    yield folder
    judges.set_up(Settings(), "sql")
    end_sandboxes()


@pytest.fixture
def judge(databases):
    """`judge(gold, completion, **fields)` is the result."""
    judges.set_up(Settings(sql_databases=str(databases)), "sql")
    return lambda gold, text, **fields: judges.judge_now(Sql(gold=gold, **{"database": "shop"} | fields), text)


@pytest.fixture
def grade(judge):
    """Like `judge`, for a query that is given in tags."""
    return lambda gold, query, **fields: judge(gold, shop.solution(query), **fields)
