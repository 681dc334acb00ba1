"""docs/mixes.md is true: each mix's rows are graded with no option set, and by the page's line for it."""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from rewardq import check_from, connect
from rewardq.datasets.errors import NoCheck
from rewardq.trainers import trl, verl
from tests.datasets.mixes import MIXES, PRINTS, STREAMS, WITHOUT_A_CHECK, dolci_row, fenced, verl_row
from tests.processes import clean_environment
from tests.sql import shop

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "mixes.md").read_text()
LINES = dict(re.findall(r"^\| ([^|]+) \| `((?:compute_score|reward_funcs) = .+?)` \|", PAGE, re.MULTILINE))
RANGES = {
    "DAPO-Math-17k": [1, -1],
    "Tulu 3 RLVR, Dolci": [10, 0],
    "Dolci, several verifiers": [10, 0],
    "ToolRL": [4, -2],
}
CASES = [case for cases in MIXES.values() for case in cases]


@pytest.fixture(scope="module")
def cluster_url(tmp_path_factory):
    """A cluster that has a database."""
    with shop.cluster(tmp_path_factory.mktemp("mixes"), "shop.sqlite") as url:
        yield url


@pytest.fixture(autouse=True)
def _cluster(cluster_url, monkeypatch):
    monkeypatch.setenv("REWARDQ_URL", cluster_url)


def by_line(mix, row, completions):
    """The rewards from the page's line, called as its trainer calls it."""
    names = {"partial": partial, "trl": trl, "verl": verl}
    exec(LINES[mix], names)
    if "reward_funcs" in names:
        columns = {name: [value] * len(completions) for name, value in row.items()}
        return names["reward_funcs"](prompts=columns.pop("prompt", None), completions=completions, **columns)
    given = {name: row[name] for name in ("data_source", "extra_info")}
    score = partial(names["compute_score"], ground_truth=row["reward_model"]["ground_truth"], **given)
    return [score(solution_str=text)["score"] for text in completions]


def test_the_page_has_a_line_for_each_mix():
    assert LINES.keys() == MIXES.keys()


@pytest.mark.parametrize("mix", MIXES)
def test_a_mixs_line_tells_right_from_wrong(mix):
    cases = [case for case in MIXES[mix] if "trl" in LINES[mix] or "reward_model" in case.row]
    assert cases
    for row, *completions in cases:
        assert by_line(mix, row, completions) == RANGES.get(mix, [1, 0]), row


def test_a_share_of_the_tests_is_paid_only_where_the_page_says():
    half, taco = fenced("print(2)"), verl_row("taco", json.dumps(STREAMS))
    dolci = dolci_row("code_stdio", STREAMS)
    with connect() as client:
        assert [client.score(check_from(row), [half]).rewards for row in (taco, dolci)] == [[0.5], [0.5]]
    assert by_line("DeepCoder", taco, [half, PRINTS[0]]) == [0, 1]
    assert by_line("Tulu 3 RLVR, Dolci", dolci, [half, PRINTS[0]]) == [0, 10]


def test_the_commands_need_no_option(tmp_path, cluster_url):
    rows = [{**row, "completions": [right, wrong]} for row, right, wrong in CASES]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = partial(
        subprocess.run, cwd=tmp_path, capture_output=True, text=True, env=clean_environment(REWARDQ_URL=cluster_url)
    )
    command = Path(sys.executable).with_name("rewardq")
    scored = run([command, "score", "rows.jsonl", "-o", "-"])
    assert [json.loads(line)["rewards"] for line in scored.stdout.splitlines()] == [[1, 0]] * len(rows), scored.stderr
    audited = json.loads(run([command, "audit", "rows.jsonl", "--json"]).stdout)
    assert audited["rows"] == len(rows)
    assert audited["problems"].keys() <= {"shortcut_passes"}  # a constant passes the rows that have one test


@pytest.mark.parametrize("name", WITHOUT_A_CHECK)
def test_other_rows_are_left_to_the_users_scorer(name):
    with pytest.raises(NoCheck):
        check_from(WITHOUT_A_CHECK[name])
