import pytest

from rewardq.trainers._metrics import warn_once


@pytest.fixture
def url(cluster_url):
    return cluster_url


@pytest.fixture(autouse=True)
def _no_warning_given_yet():
    warn_once.cache_clear()
