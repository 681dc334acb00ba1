from importlib.util import find_spec

import pytest

from tests.requirements import missing


@pytest.fixture(autouse=True, scope="package")
def library():
    if not find_spec("reasoning_gym"):
        missing("rewardq[puzzles] is not installed")
