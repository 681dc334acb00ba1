"""docs/files.md is true: its files are saved, its commands run, and `...` stands for any output."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text()


def test_the_commands_print_what_the_page_shows(rewardq):
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', PAGE, re.M | re.S):
        (rewardq.folder / name).write_text(text)
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.M | re.S))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", sessions, flags=re.M)[1:]]
    assert steps
    for command, shown in steps:
        env = dict(rewardq.env)
        if "--reward-function" in command:
            del env["REWARDQ_URL"]
        run = subprocess.run(command, shell=True, cwd=rewardq.folder, env=env, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), run.stdout, re.S), run.stdout
