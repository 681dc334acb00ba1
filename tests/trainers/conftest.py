import pytest


@pytest.fixture
def url(cluster_url):
    return cluster_url
