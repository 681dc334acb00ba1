"""A row's source decides its check. A label's shape decides only if the source is unknown and it leaves no doubt."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardq import Custom, Math, check_from
from rewardq.datasets import routes
from rewardq.datasets.errors import NoCheck, UnclearLabel
from rewardq.datasets.resolve import resolve
from rewardq.datasets.sources import source_of
from rewardq.reward_function import RewardFunction, version_of_module
from rewardq.settings import Settings
from tests.datasets.mixes import ASSERTS, STREAMS, dolci_row, gym_row, verl_row
from workers.judges import custom, judge_now

DATA = Path(__file__).parents[3] / "shared" / "data"
FALLBACK = RewardFunction("/mine.py", "compute_score", "1")
COLUMNS = ("data_source", "dataset", "source")
NOT_MATH = [
    *("2020-03-04", "3/4/2020", "04.03.2020", "2020-03-04T10:00:00", "March 4, 2020", "4th of July", "555-1234"),
    *("up, left, down", "PAYS,PASS,SASS", "C → A → B", "Tom and Ann", "вверх, влево", "red; blue.", ["up", "left"]),
    *("0011", "010", "0427", "ba", "AB", ["4", "0011"]),
    *("assert.strictEqual(inc(1), 2);", "console.assert(inc(1) === 2)", "expect(inc(1)).toBe(2);"),
    *(r'assert.equal(join("a", "b"), "a\nb")', "function inc(n) {\n  return n + 1\n}"),
    *("assert_eq!(inc(1), 2)", "SELECT a FROM t", ["assert.equal(f(1), 2)", "assert.equal(f(2), 3)"]),
]


def ways(source, label):
    """The same source and label, as the trainers and the files give them."""
    return [
        *({"row": {column: source}, "label": label} for column in COLUMNS),
        *({"row": {column: source, "answer": label}} for column in COLUMNS),
        {"row": verl_row(source, label)},
        {"row": dolci_row([source], [label])},
        {"row": {}, "label": json.dumps(verl_row(source, label))},
    ]


def outcome(**arguments):
    try:
        return resolve(**arguments).kind
    except NoCheck:
        return None


@pytest.mark.parametrize(
    ("source", "label", "alone", "with_fallback"),
    [
        *((name, "4", "math", "math") for name in ("gsm8k", "GSM8K", "MATH", "openai/gsm8k", "AIME24")),
        ("MATH", "ab", "math", "math"),
        ("mbpp", json.dumps(ASSERTS), "asserts", "asserts"),
        ("gpqa", "B", "choice", "choice"),
        ("reasoning_gym", "1, 5, 9", None, "custom"),
        ("logic__knights", "4", None, "custom"),
        ("mine", r"\frac{1}{2}", "math", "custom"),
        ("mine", json.dumps(STREAMS), "stdio", "custom"),
        ("mine", "2020-03-04", None, "custom"),
    ],
)
def test_one_rule_holds_wherever_the_source_stands(source, label, alone, with_fallback):
    for way in ways(source, label):
        assert (outcome(**way), outcome(**way, fallback=FALLBACK)) == (alone, with_fallback), way
        assert outcome(**way, routes={source: "llm_judge"}, fallback=FALLBACK) == "llm_judge", way


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([name.replace("*", "_a") for name in routes.KNOWN if name]), st.text("012ab,- ", max_size=9))
def test_a_fallback_never_takes_a_row_that_its_known_source_can_grade(source, label):
    def check(**options):
        try:
            return resolve({"source": source}, label=label, **options)
        except ValueError:
            return None

    assert check() is None or check(fallback=FALLBACK) == check()


@pytest.mark.parametrize("label", NOT_MATH)
def test_a_label_that_is_not_plainly_math_is_refused_or_left_to_the_fallback(label):
    with pytest.raises(UnclearLabel, match=r"fallback=.*route="):
        resolve({}, label=label)
    assert resolve({}, label=label, fallback=FALLBACK).params["ground_truth"] == label
    assert resolve({}, label=label, route="math") == resolve({}, label={"kind": "math", "gold": label})


@settings(derandomize=True, deadline=None)
@given(st.dates(), st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m-%d-%y", "%d.%m.%y", "%B %d, %Y", "%a %d %b %Y"]))
def test_no_date_is_math(date, form):
    assert outcome(row={}, label=date.strftime(form)) is None


@pytest.mark.parametrize(
    "gold", ["025", "0", "0.05", "1011", "1.000.000", "-3", "x - y", "2ab", "1, 5, 9", "3:4", "No", "pi", r"\text{ab}"]
)
def test_plain_math_needs_no_option(gold):
    assert resolve({}, label=gold) == Math(gold=gold)


@pytest.mark.parametrize(("gold", "other"), [("cat", "act"), ("abc", "cba"), ("DDLR", "RLDD"), ("go up", "up go")])
def test_a_word_that_is_let_through_is_matched_as_text(gold, other):
    check = resolve({}, label=gold)
    assert [judge_now(check, rf"\boxed{{{answer}}}").reward for answer in (gold, other)] == [1, 0]


@pytest.mark.skipif(not DATA.is_dir(), reason="the labelled data is not here")
def test_real_math_golds_need_no_option():
    files = [*DATA.glob("math/*.jsonl"), *DATA.glob("science/*.jsonl")]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    rows = [row for row in rows if row["check"]["kind"] == "math"]
    assert rows
    for row in rows:
        gold, question = row["check"]["gold"], row.get("question")
        assert resolve({}, label=gold, prompt=question) == resolve({}, label=gold, prompt=question, route="math")


@pytest.mark.parametrize("question", ["Sort 9, 1, 5.", "List 9, 1 and 5 from smallest to largest."])
@pytest.mark.parametrize("gold", [[1, 5, 9], "['1', '5', '9']", "1, 5, 9"])
def test_the_gold_of_a_sorting_task_is_the_list_in_its_order(gold, question):
    check = resolve({}, label=gold, prompt=question)
    assert [judge_now(check, rf"\boxed{{{text}}}").reward for text in ("1, 5, 9", "9, 1, 5", "9")] == [1, 0, 0]
    assert not resolve({}, label=gold, prompt="What sort of number? Name one.").ordered
    with pytest.raises(UnclearLabel, match="sorted list"):
        resolve({}, label=["1/2", "x"], prompt=question)


def test_add_route_holds_for_every_format(monkeypatch):
    monkeypatch.setattr(routes, "_ROUTES", {})
    rows = [dolci_row(["ifeval"], ["B"]), dolci_row("code", "B"), gym_row("letters", expected_answer="B")]
    for row, name in zip(rows, ("ifeval", "code", "letters*"), strict=True):
        routes.add_route(name, "choice")
        assert check_from(row).kind == "choice"


def test_a_reasoning_gym_entry_is_known_by_its_metadata():
    row = {"question": "?", "answer": "8", "metadata": {"source_dataset": "leg_counting"}}
    assert resolve(row, label="8").kind == "puzzle"


def test_a_label_that_is_a_check_is_that_check_under_a_known_source():
    assert resolve({"source": "gsm8k"}, label='{"kind": "choice", "gold": "B"}').kind == "choice"


def test_a_row_in_a_label_goes_by_its_own_source_or_else_by_the_outer_one():
    outer, inner = {"source": "intellect_logic"}, {"problem": "?", "answer": "4"}
    assert (outcome(row=outer, label=inner), outcome(row=outer, label={**inner, "source": "gsm8k"})) == (None, "math")


def test_a_text_in_a_column_called_source_is_no_name():
    assert source_of({"source": "def f():\n    pass"}) is None
    assert source_of({"dataset": '["math", "ifeval"]', "source": "other"}) == "math+ifeval"


def test_a_function_gets_the_null_parameters_that_it_takes(monkeypatch):
    monkeypatch.setitem(custom.functions, "f", lambda completion, wanted=1: wanted is None)
    assert judge_now(Custom(name="f", params={"wanted": None, "padding": None}), "").reward == 1


def test_a_scorer_in_a_package_has_the_version_of_its_file(tmp_path, monkeypatch):
    (tmp_path / "scorers_here").mkdir()
    (tmp_path / "scorers_here" / "__init__.py").touch()
    file = tmp_path / "scorers_here" / "mine.py"
    file.write_text("def compute_score(*_): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(custom, "functions", {})
    before = RewardFunction.locate("pkg://scorers_here.mine")
    custom.set_up(Settings(custom=f"{before.name}={before.target}"))
    file.write_text("def compute_score(*_): return 0")
    after = RewardFunction.locate("pkg://scorers_here.mine")
    assert [judge_now(scorer.check({"ground_truth": 1}), "").reward for scorer in (before, after)] == [1, None]
    assert version_of_module("scorers_here.absent.mine") is None


def test_the_page_lists_every_known_source():
    page = (Path(__file__).parents[2] / "docs/reference/datasets.md").read_text("utf-8").lower()
    names = {name.removeprefix("numina_") for name in (*routes.KNOWN, *routes.WITHOUT_A_CHECK) if name}
    names = {part for name in names for part in re.split("(?=single_step)", name) if part}
    assert {name for name in names if f"`{name}`" not in page} == set()
