"""The manual's examples run against a real cluster, and its links lead somewhere.

A page's Python blocks run in order as one script, in an empty folder. A block with `title="name"` is first saved there
under that name. A page that shows `REWARDQ_CUSTOM=...` for such a file gets a local cluster with that setting.

The commands of a page's `console` blocks must print what it shows, where a line of `...` stands for any output.
"""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.trainers.pages import ROOT, blocks, save_files

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
PYTHON = ("python", "py", "python3")
NEEDS_A_TRAINER = re.compile(
    r"^\s*(from|import) (datasets|torch|transformers|trinity|trl|verifiers|verl)\b", re.MULTILINE
)


def name_of(page):
    return str(page.relative_to(ROOT))


def script_of(page):
    """The page's Python, each line at its own line number, so that a traceback points into the page."""
    lines = []
    for block in blocks(page):
        if block.language in PYTHON:
            text = f"__import__('runpy').run_path({block.title!r})" if block.title else block.text
            lines += [""] * (block.line - len(lines)) + text.splitlines()
    return "\n".join(lines)


def pages():
    for path in MANUAL:
        if code := "".join(block.text for block in blocks(path) if block.language in PYTHON):
            marks = [pytest.mark.trainers, pytest.mark.timeout(600)] if NEEDS_A_TRAINER.search(code) else []
            yield pytest.param(path, id=name_of(path), marks=marks)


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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=name_of)
def test_the_commands_print_what_a_page_shows(page, cluster_url, tmp_path):
    save_files(page, tmp_path)
    session = "".join(block.text for block in blocks(page, "console"))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", session)[1:]]
    assert steps
    for command, shown in steps:
        loads_a_scorer = "--reward-function" in command or "--fallback" in command  # only a local cluster does that
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "REWARDQ_URL": "" if loads_a_scorer else cluster_url,
        }
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), done.stdout, re.DOTALL), done.stdout


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """The page's headings, as GitHub names them."""
    headings = [text.content for mark, text in pairwise(tokens_of(page)) if mark.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link and image that stays within the repository, as its file and its anchor."""
    for token in tokens_of(page):
        for part in token.children or ():
            if (target := part.attrGet("href") or part.attrGet("src")) and "://" not in target:
                file, _, anchor = target.partition("#")
                yield (page.parent / file).resolve() if file else page, anchor


def broken(links):
    return [
        f"{file}#{anchor}" for file, anchor in links if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_pages_links_lead_somewhere(page):
    assert broken(links_of(page)) == []


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# It's `here`\n\n[a](#its-here), [b](#gone) and ![c](gone.png)\n")
    assert broken(links_of(page)) == [f"{page}#gone", f"{tmp_path}/gone.png#"]


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {file for file, _ in links_of(ROOT / "README.md")} == {ROOT / "README.md"}


def test_the_pages_that_the_source_names_exist():
    folders = ("producer/rewardq", "workers", "ops", "docker", "examples")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    texts = (file.read_text("utf-8", "replace") for file in files if file.suffix != ".pyc")
    named = {found for text in texts for found in re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", text)}
    assert named
    assert broken((ROOT / page, anchor) for page, anchor in named) == []
