"""These tests run in the environment that `.ci/trainers` makes for ms-swift, SkyRL and verifiers."""

import pytest


@pytest.fixture
def url(cluster_url):
    return cluster_url
