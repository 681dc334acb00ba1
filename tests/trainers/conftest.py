import pytest

from rewardq.scoring import template
from rewardq.scoring.metrics import warn_once
from tests.sql import shop


@pytest.fixture
def url(cluster_url):
    return cluster_url


@pytest.fixture(scope="module")
def url_for_mixes(tmp_path_factory):
    """A cluster that has the database of the mixes' SQL rows."""
    with shop.cluster(tmp_path_factory.mktemp("mixes"), "shop.sqlite") as url:
        yield url


@pytest.fixture(autouse=True)
def _as_in_a_new_process():
    template._recent.clear()
    warn_once.cache_clear()
