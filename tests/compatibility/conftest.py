from pathlib import Path

import pytest


@pytest.fixture(params=sorted(Path(__file__).with_name("releases").iterdir()), ids=lambda folder: folder.name)
def release(request):
    """The folder that `record.py` made for a release, named for its commit."""
    return request.param
