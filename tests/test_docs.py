"""Every Python example in the README and the docs runs against a real cluster.

A page's blocks run in order as one script, in an empty folder. A block with `title="name"` is first saved there under
that name. A page that shows `REWARDQ_CUSTOM=...` for such a file gets a local cluster with that setting.
"""

import os
import re
import subprocess
import sys

import pytest

from tests.trainers.pages import ROOT, blocks, save_files

pytestmark = pytest.mark.slow

PYTHON = ("python", "py", "python3")
NEEDS_A_TRAINER = re.compile(r"^\s*(from|import) (datasets|torch|transformers|trinity|trl|verl)\b", re.MULTILINE)


def script_of(page):
    """The page's Python, each line at its own line number, so that a traceback points into the page."""
    lines = []
    for block in blocks(page):
        if block.language in PYTHON:
            text = f"__import__('runpy').run_path({block.title!r})" if block.title else block.text
            lines += [""] * (block.line - len(lines)) + text.splitlines()
    return "\n".join(lines)


def pages():
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        if code := "".join(block.text for block in blocks(path) if block.language in PYTHON):
            marks = [pytest.mark.trainers, pytest.mark.timeout(600)] if NEEDS_A_TRAINER.search(code) else []
            yield pytest.param(path, id=str(path.relative_to(ROOT)), marks=marks)


def run(page, folder, url):
    save_files(page, folder)
    (folder / "page.py").write_text(script_of(page), encoding="utf-8")
    settings = re.findall(r"REWARDQ_CUSTOM=[\"']?([\w=./:,-]+)", page.read_text(encoding="utf-8"))
    functions = re.findall(r"([\w-]+)=([\w./-]+\.py):(\w+)", ",".join(settings))
    custom = {
        name: f"{name}={folder / file}:{function}" for name, file, function in functions if (folder / file).exists()
    }
    environment = {"REWARDQ_URL": "" if custom else url, "REWARDQ_CUSTOM": ",".join(custom.values())}
    environment["REWARDQ_NAMESPACE"] = folder.name
    command = [sys.executable, "page.py"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("page", list(pages()))
def test_the_examples_on_a_page_run(page, cluster_url, tmp_path):
    finished = run(page, tmp_path, cluster_url)
    assert finished.returncode == 0, finished.stderr[-4000:]


def test_a_wrong_example_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Title\n\n```python\nx = 1\n```\n\n- A list:\n\n  ```python\n  assert x == 2\n  ```\n")
    finished = run(page, tmp_path, "")
    assert finished.returncode == 1
    assert "line 10" in finished.stderr
