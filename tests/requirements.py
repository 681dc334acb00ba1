"""What happens to a test when this machine lacks something that it needs."""

import os
import shutil

import pytest


def missing(reason):
    """Skip the test, except in CI, where every tool is installed and a skip would hide the test."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    """The path of a program that the test needs."""
    return shutil.which(name) or missing(f"{name} is not installed")
