"""`rewardq report`, on the logs of simulated runs and on lines written here."""

import json
import random
import re
import shutil
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright

from examples.simulated_run import WRONG_GOLD, simulate
from rewardq.errors import InvalidInput
from rewardq.offline.report import wording
from rewardq.offline.report.lines import read_line
from rewardq.offline.report.page import page
from rewardq.offline.report.run import read_report
from rewardq.tables.reading import Inputs
from rewardq.tables.rows import InputRow
from rewardq.trainers.verl import compute_score

pytestmark = pytest.mark.slow

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
FLAGS = ("--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update")


@pytest.fixture(scope="module")
def run(tmp_path_factory, cluster_url):
    folder = tmp_path_factory.mktemp("run")
    simulate(folder, steps=15, prompts=16, url=cluster_url)
    return folder


@pytest.fixture
def report_of(tmp_path):
    def read(lines):
        (tmp_path / "log.jsonl").write_text("".join(json.dumps(one) + "\n" for one in lines))
        return read_report(Inputs([str(tmp_path / "log.jsonl")]), top=10)

    return read


def result(answer, gold="4", **fields):
    verdict = {"verdict": "correct", "reward": 1} if answer == gold else {"verdict": "wrong", "reward": 0}
    return {**verdict, "answer": answer, "found_in": "boxed", "cpu_seconds": 0.001, **fields}


def line(*results, prompt="q", **fields):
    results = [one if isinstance(one, dict) else result(one) for one in results]
    scores = {"rewards": [one["reward"] for one in results], "results": results}
    return {"experience_format": 1, "id": prompt, "prompt_id": prompt, "check": {"gold": "4"}, **scores, **fields}


def test_the_planted_gold_and_the_rising_hedge_are_named_and_nothing_else(rewardq, run):
    findings = rewardq("report", run).stdout.split("Findings\n")[1].split("\n\n")[0].splitlines()
    gold, hedge = map(str.strip, findings)
    assert gold.startswith(f"Likely wrong gold in {WRONG_GOLD}: ")
    assert hedge.startswith("The share of hedged answers is rising: from 0.0% to ")


def test_scoring_the_log_again_gives_the_reports_figures(rewardq, run):
    reported, scored = (json.loads(rewardq(name, run, "--json").stdout) for name in ("report", "score"))
    assert [(span["first"], span["all"]["samples"]) for span in reported["course"]] == [(n, 128) for n in range(15)]
    assert reported["sources"].keys() == scored["data_sources"].keys() == {"products", "fractions", "programs"}
    for source, figures in scored["data_sources"].items():
        its = reported["sources"][source]
        assert its["mean_reward"] == pytest.approx(figures["mean_reward"])
        assert its["flat_groups"] == pytest.approx(figures["flat_rows"] / figures["rows"])
        assert {name: round(share * its["samples"]) for name, share in its["verdicts"].items()} == figures["verdicts"]
    assert reported["costliest"]["top"][0]["source"] == "programs"


def test_the_page_in_a_browser(rewardq, run, tool):
    hostile = {"verdict": "compile_error", "reward": 0, "detail": f"{MARKUP}\ud800"}
    lines = [line(hostile, step=3, data_source=MARKUP, completions=[f"{MARKUP}\n{'x' * 9000}"])]
    rewardq("report", run, rewardq.save("more.jsonl", lines), "-o", "page.html")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=tool("chromium"), args=FLAGS).new_page()
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.goto(address := (rewardq.folder / "page.html").as_uri())
        expect(tab.locator("#findings li")).to_contain_text([WRONG_GOLD, "hedged answers is rising"])
        expect(tab.get_by_role("img")).to_have_count(4)
        hedges = tab.get_by_role("img", name="Signs of gaming by step").locator("polyline.main")
        heights = hedges.evaluate("line => [...line.points].map(point => point.y)")
        assert len(heights) == 15
        assert heights[-1] < heights[0] - 50
        example = tab.locator("details", has_text="compile_error")
        example.locator("summary").click()
        expect(example.locator("dd").last).to_be_visible()
        expect(example.locator("dd").last).to_contain_text(MARKUP)
        for width in (1280, 380):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert (tab.locator("script, img").count(), requests, complaints) == (0, [address], [])


def test_a_models_text_stays_text_in_the_terminal(rewardq):
    text = "\x1b[2J[bold]x\ud800"
    shown = rewardq(
        "report", rewardq.save("log.jsonl", [line(*[text] * 4, prompt=text, completions=[text] * 4)])
    ).stdout
    assert "\x1b" not in shown
    assert r"\x1b[2J[bold]x\ud800" in shown


@pytest.mark.parametrize(
    ("answers", "doubtful"),
    [
        ("5 5 5 6", True),
        (r"\frac{1}{2} \dfrac{1}{2} $\frac{1}{2}$ 6", True),
        (" ".join(f"5 5 {n}" for n in range(10, 90)) + " 4", True),
        (" ".join(map(str, range(10, 30))) + " 5" * 21, True),
        ("12000 12,000 12000.0 7", True),
        (r"0.5 \frac12 1/2 7", True),
        ("5 5 5", False),
        ("5 5 6 6", False),
        ("5 5 5 5 5 4 4 4", False),
    ],
)
def test_a_gold_is_doubted_only_when_most_answers_agree_on_another(report_of, answers, doubtful):
    assert report_of(map(line, answers.split())).doubtful_golds.count == doubtful


def test_a_wrong_gold_is_found_by_the_value_of_the_answers(rewardq, cluster_url):
    for answer in (r"\frac{\sqrt2}{2}", r"\frac{1}{\sqrt2}", r"\sqrt{0.5}", r"2^{-1/2}", "3"):
        compute_score("math", rf"\boxed{{{answer}}}", "4", {"id": "q"}, log=rewardq.folder / "log", url=cluster_url)
    assert r"in q: 4 of 5 answers are \frac{\sqrt2}{2}, and the gold is 4." in rewardq("report", "log").stdout


DAPO = (
    "Solve the following math problem step by step. The last line of your response should be of the form Answer:"
    " $Answer (without quotes) where $Answer is the answer to the problem.\n\n{}\n\n"
    'Remember to put your answer on its own line after "Answer:".'
)


def test_a_prompt_is_shown_by_its_problem_and_not_by_its_instruction(report_of):
    def lines(count):
        for number in range(count):
            chat = [{"role": "user", "content": DAPO.format(f"Let x be {number}. What is x + 1?")}]
            yield line(*"4444" if number else "5555", prompt=f"{number:010x}") | {"prompt": chat}

    for count in (2, 300):
        report = report_of(lines(count))
        assert wording.findings(report)[1] == "The problem of 0000000000: Let x be 0. What is x + 1?"
        assert report.always_right.top[0].question == "Let x be 1. What is x + 1?"
        assert report.failures[0].examples[0].question == "Let x be 0. What is x + 1?"
    assert "Let x be 0. What is x + 1?" in report_of(lines(1)).doubtful_golds.top[0].question


def test_ungraded_samples_are_no_part_of_a_mean_or_of_always_wrong(report_of):
    lost = {"verdict": "unscored", "reward": None}
    report = report_of([line(*"4444", lost, rewards=[2, 2, 2, 2, 0]), line(*[lost] * 4, prompt="other")])
    assert (report.all.mean_reward, report.all.flat_groups, report.all.groups) == (2, 1, 1)
    assert (report.always_right.count, report.always_wrong.count) == (1, 0)
    assert "55.6% of the samples could not be scored." in wording.findings(report)


def test_the_parts_of_a_group_are_one_group_in_any_order(report_of, rewardq):
    parts = [("a", "4"), ("b", "5"), ("a", "5"), ("b", "5")]
    check = {"kind": "math", "gold": "4"}
    lines = [line(answer, part_of=key, step=1, check=check, completions=[answer]) for key, answer in parts]
    report = report_of(lines)
    assert (report.all.groups, report.all.flat_groups, report.groups_pooled) == (2, 0.5, False)
    rewardq("score", rewardq.save("log.jsonl", lines), "-o", "out.jsonl")
    assert [row["rewards"] for row in rewardq.load("out.jsonl")] == [[1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("sign", "fields"),
    [
        ("hedged", {"flags": ["hedged"]}),
        ("copied_question", {"flags": ["copied_question"]}),
        ("prose", {"found_in": "prose"}),
    ],
)
@pytest.mark.parametrize("axis", ["step", "time", "line"])
def test_a_sign_is_rising_only_if_it_rises(report_of, sign, fields, axis):
    def rising(share):
        noise = random.Random(1)
        groups = [[result("5", **fields) if noise.random() < share(n) else "4" for _ in range(2)] for n in range(1200)]
        report = report_of(line(*group, **{axis: n}) for n, group in enumerate(groups))
        assert (report.axis, sum(span.all.samples for span in report.course)) == (axis, 2400)
        return [trend.sign for trend in report.trends if trend.rising]

    assert rising(lambda n: 0.05 + n / 6000) == [sign]
    assert rising(lambda n: 0.2) == rising(lambda n: 0.3 - n / 6000) == []


def test_a_rise_in_a_small_source_is_not_hidden_by_the_rest(report_of):
    hedge = result("5", flags=["hedged"])
    lines = [line(*"4" * 1000, step=step, data_source="large") for step in range(5)]
    lines += [line(*[hedge if step == 4 else "4"] * 16, step=step, data_source="small") for step in range(5)]
    assert "The share of hedged answers in small is rising: from 0.0% to 100.0%." in wording.findings(report_of(lines))


def test_memory_does_not_grow_with_the_text(tmp_path):
    def peak(steps):
        with (tmp_path / "log.jsonl").open("w") as log:
            for step in range(steps):
                texts = [f"{step} {n} " + "x" * 20_000 for n in range(4)]
                results = [result(text, detail=text) for text in texts]
                print(json.dumps(line(*results, step=step % 10, completions=texts)), file=log)
        tracemalloc.start()
        try:
            assert read_report(Inputs([log.name]), top=10).all.samples == 4 * steps
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # loads whatever is loaded on first use
    assert peak(100) < 1.2 * peak(10)


def test_a_released_experience_log_and_a_file_of_results_are_read(rewardq):
    released = Path(__file__).parents[1] / "compatibility/releases/70e63ea/experience.jsonl"
    assert rewardq("report", released, "-o", "a.html").stdout.startswith(
        "3 samples of 1 prompt at step 7: mean reward 0.333"
    )
    rows = [{"id": "q1", "check": {"kind": "math", "gold": 4}, "completions": [r"\boxed{5}"] * 4}]
    rewardq("score", rewardq.save("rows.jsonl", rows), "-o", "scored.jsonl")
    assert "Likely wrong gold in q1: 4 of 4 answers are 5." in rewardq("report", "scored.jsonl").stdout
    assert "rows.jsonl, line 1: the row has no `rewards`" in rewardq("report", "rows.jsonl", status=2).stderr


def test_bad_lines_are_named_and_the_rest_is_reported(rewardq):
    lines = [line("4"), "{broken", line("4", experience_format=2), line("4", rewards=[1, 0]), line("4", rewards=["x"])]
    shown = rewardq("report", rewardq.save("log.jsonl", lines), status=2)
    assert re.findall(r"log.jsonl, line (\d)", shown.stderr) == ["2", "3", "4", "5"]
    assert "has format 2" in shown.stderr
    assert "4 rows of the log could not be read" in shown.stdout
    assert "part of the log" in rewardq("report", "log.jsonl", "-o", "log.jsonl", status=2).stderr


def test_a_log_without_its_stored_checks_is_reported_but_not_scored(rewardq, cluster_url):
    tests = {"inputs": ["1".ljust(9000)], "outputs": ["1"]}
    compute_score("apps", "print(1)", tests, log=rewardq.folder / "log", url=cluster_url)
    assert json.loads(rewardq("score", "log", "--json").stdout)["verdicts"] == {"correct": 1}
    shutil.rmtree(rewardq.folder / "log/_checks")
    assert "keep _checks beside" in rewardq("score", "log", status=2).stderr
    assert "all samples of a prompt count as one group" in rewardq("report", "log").stdout


_NUMBERS = st.none() | st.integers(-(2**70), 2**70) | st.floats()
_VALUES = st.recursive(
    _NUMBERS | st.booleans() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["gold", "role", "kind"]), inner),
    max_leaves=4,
)
_CHANGES = st.dictionaries(st.sampled_from([*line("4"), "step", "time", "prompt", "completions", "part_of"]), _VALUES)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(_CHANGES, _NUMBERS), min_size=1, max_size=3))
def test_any_line_is_refused_or_drawn(tmp_path_factory, changes):
    lines = [line("4", "5", rewards=[reward, 0]) | change for change, reward in changes]
    readable = []
    for one in lines:
        try:
            read_line(InputRow("log", "line", one), 1)
        except InvalidInput:
            continue
        readable.append(one)
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in [line("4"), *readable]))
    report = read_report(Inputs([str(path)]), top=3)
    assert report.all.samples == 1 + 2 * len(readable)
    assert not re.search(r'="[^"]*\b(nan|inf)\b', page(report, "log"))
