"""Every test here runs once under Landlock and once under bubblewrap."""

import pytest

from tests.requirements import missing
from workers.sandbox import close_runners, selection, self_test
from workers.sandbox.settings import settings


def _forget():
    close_runners()
    settings.cache_clear()
    selection.working_mode.cache_clear()


@pytest.fixture
def configure(monkeypatch):
    """`configure(REWARDQ_SANDBOX="off")` sets variables as if the process had started with them."""

    def apply(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        _forget()

    yield apply
    _forget()


@pytest.fixture
def scratch_root(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture(params=["landlock", "bubblewrap"])
def mode(request, configure, scratch_root):
    configure(REWARDQ_SANDBOX=request.param, REWARDQ_SANDBOX_SCRATCH=scratch_root)
    if self_test().mode != request.param:
        missing(self_test().reason)
    return request.param
