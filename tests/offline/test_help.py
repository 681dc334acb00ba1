import pkgutil
import re

import pytest

from rewardq.cli import commands

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", [None, *(module.name for module in pkgutil.iter_modules(commands.__path__))])
def test_help_shows_no_value_after_a_flag(rewardq, name):
    shown = rewardq(*filter(None, [name, "--help"])).stdout
    assert re.search(r"--help +Show", shown)
    assert not re.search("<bool>|BOOLEAN", shown)
