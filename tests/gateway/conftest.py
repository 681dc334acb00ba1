import httpx
import pytest

from tests.gateway.serving import serving


@pytest.fixture(scope="session")
def address(cluster_url):
    with serving(cluster_url, "--max-body-mb", "6") as address:
        yield address


@pytest.fixture
def http(address):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client
