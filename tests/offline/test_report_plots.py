"""The reward plot of the report's page, in Chromium."""

import json

import pytest
from playwright.sync_api import sync_playwright

from rewardq.offline.report.page import page
from rewardq.offline.report.run import read_report
from rewardq.tables.reading import Inputs

pytestmark = pytest.mark.slow

FLAGS = ("--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update")


@pytest.fixture(scope="module")
def browser(tool):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=FLAGS)


@pytest.fixture
def reward_plot(browser, tmp_path):
    """The plot for a log of one sample for each (step, source, reward)."""

    def draw(samples):
        lines = [
            {
                "experience_format": 1,
                "id": "q",
                "prompt_id": "q",
                "step": step,
                "data_source": source,
                "rewards": [reward],
                "results": [{"verdict": "unscored" if reward is None else "partial", "reward": reward}],
            }
            for step, source, reward in samples
        ]
        (tmp_path / "log.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        tab = browser.new_page()
        tab.set_content(page(read_report(Inputs([str(tmp_path / "log.jsonl")]), top=10), "run"))
        return tab.locator("figure").first

    return draw


@pytest.mark.parametrize(("sources", "drawn", "note"), [(9, 9, ""), (14, 9, ", with the 9 largest of 14 sources")])
def test_every_source_is_drawn_or_the_title_says_which(reward_plot, sources, drawn, note):
    plot = reward_plot([(step, f"s{n}", n / 20) for step in (1, 2) for n in range(sources) for _ in range(20 - n)])
    assert plot.locator("h2").inner_text() == f"Mean reward by step{note}"
    assert plot.locator(".legend li").all_inner_texts() == ["all sources", *(f"s{n}" for n in range(drawn))]
    assert len({line.get_attribute("stroke") for line in plot.locator("polyline").all()}) == 1 + drawn


def test_a_line_breaks_at_steps_with_no_graded_sample_and_a_lone_point_shows(reward_plot):
    plot = reward_plot([(step, "s", None if step in (20, 22, 23) else 0.5) for step in range(40)])
    assert plot.locator("polyline").evaluate_all("lines => lines.map(line => line.points.length)") == [20, 1, 16]
    assert plot.locator(".dots").get_attribute("d").count("M") == 1
