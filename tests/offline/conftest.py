import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


class Command:
    """The installed `rewardq`, run in a folder of its own."""

    def __init__(self, folder, url):
        self.folder = folder
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": path, "REWARDQ_URL": url}

    def start(self, *args):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(["rewardq", *map(str, args)], cwd=self.folder, env=self.env, **pipes)

    def __call__(self, *args, status=0, piped=b""):
        with self.start(*args) as process:
            stdout, stderr = (text.decode() for text in process.communicate(piped))
        assert "Traceback" not in stderr, stderr
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def save(self, name, rows):
        lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        (self.folder / name).write_text("".join(line + "\n" for line in lines))
        return name

    def load(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]

    def listing(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def rewardq(tmp_path, cluster_url):
    folder = tmp_path / "run"
    folder.mkdir()
    return Command(folder, cluster_url)
