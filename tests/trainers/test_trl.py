import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import rewardq
from rewardq.trainers import Ungraded
from rewardq.trainers.trl import format_reward, reward
from tests.trainers.samples import DOUBLES, DOUBLING, FAILS_LAST_THREE, NUMBER, UNGRADED

CASES = [{"input": given, "output": wanted} for given, wanted in zip(*DOUBLING.values(), strict=True)]


class Trainer:
    """The hooks that GRPOTrainer passes, which are its own methods."""

    def __init__(self, num_generations):
        self.num_generations = num_generations
        self.logged = {}

    def log(self, name, value):
        self.logged[name] = value

    def call(self, function, completions, **row):
        columns = {name: [value] * len(completions) for name, value in ({"prompts": "?"} | row).items()}
        ids = [[at] for at in range(len(completions))]
        hooks = {"trainer_state": object(), "log_metric": self.log, "log_extra": self.log}
        return function(completions=completions, completion_ids=ids, **hooks, **columns)


def call(function, completions, **row):
    return Trainer(len(completions)).call(function, completions, **row)


def test_text_and_chat_completions_are_graded_against_the_column(url):
    chat = [{"role": "assistant", "content": r"\boxed{0.5}"}]
    assert call(reward(gold="answer", url=url), [r"\boxed{2}", chat], answer="1/2") == [0, 1]


def test_verdict_rates_and_latency_reach_the_trainers_logs(url):
    trainer = Trainer(4)
    trainer.call(reward(gold="answer", name="sums", url=url), ["4", "4", "5", ""], answer=4)
    assert trainer.logged["sums/verdict"] == ["correct", "correct", "wrong", "no_answer"]
    assert trainer.logged["sums/verdict/correct"] == 0.5
    assert trainer.logged["sums/verdict/unscored"] == 0
    assert trainer.logged["sums/latency_seconds"] > 0


def test_a_missing_column_is_named_beside_those_there_are():
    with pytest.raises(rewardq.InvalidInput, match=r"'solution'.*answer"):
        call(reward(gold="solution"), ["4"], answer="4")


def test_a_row_of_no_known_format_is_named():
    with pytest.raises(rewardq.InvalidInput, match=r"row 0 of the batch \(id 'q7'\)"):
        call(reward(), ["4"], id="q7")


def test_an_ungraded_completion_gets_the_mean_of_its_own_group(url):
    completions = [UNGRADED, "1", "0", UNGRADED, "1", "1"]
    assert Trainer(3).call(reward(url=url, retries=0), completions, check=NUMBER) == [0.5, 1, 0, 1, 1, 1]


def test_without_the_trainers_hooks_a_group_is_a_run_of_equal_rows(url):
    columns = {"check": [NUMBER] * 4, "pixels": [np.zeros(3) for _ in range(4)], "x": [float("nan") for _ in range(4)]}
    function = reward(url=url, retries=0)
    assert function(prompts=list("aabb"), completions=[UNGRADED, "0.1", UNGRADED, "1"], **columns) == [0.1, 0.1, 1, 1]


@pytest.mark.parametrize("gold", ["", None])
def test_a_group_without_a_gold_is_none_throughout(url, gold):
    assert call(reward(gold="solution", url=url), [r"\boxed{4}", ""], solution=gold) == [None, None]


def test_a_rank_that_cannot_see_the_group_raises(url, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(Ungraded, match="rest of its group"):
        call(reward(url=url, retries=0), [UNGRADED, "1"], check=NUMBER)


def test_a_rank_that_cannot_see_the_group_still_gives_none_for_a_null_gold(url, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert call(reward(gold="solution", url=url), ["4", "5"], solution=None) == [None, None]


def test_the_raise_policy_holds_in_a_whole_group(url):
    with pytest.raises(Ungraded):
        call(reward(url=url, retries=0, on_ungraded="raise"), [UNGRADED, "1"], check=NUMBER)


def test_the_nulls_that_pad_a_column_of_objects_count_as_absent(url):
    check = {**NUMBER, "gold": None, "params": {"used": 1, "padding": None}}
    assert call(reward(url=url), ["used + ('padding' in globals())"], check=check) == [1]


def test_reasoning_that_the_prompt_opened_is_no_answer(url):
    completions = [r"Maybe \boxed{4}", r"Yes.</think>\boxed{4}"]
    assert call(reward(gold="gold", url=url), completions, prompts="2+2? <think>\n", gold=4) == [0, 1]


@pytest.mark.parametrize(("scoring", "expected"), [(None, [1, 0.75]), ("all", [1, 0])])
def test_open_r1_code_rows(url, scoring, expected):
    info = {"language": "python", "test_cases": [{**case, "type": "stdin_stdout"} for case in CASES]}
    assert call(reward(url=url, scoring=scoring), [DOUBLES, FAILS_LAST_THREE], verification_info=info) == expected


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("pass_fail", [1, 0, -0.1, -1]), ("partial", [1, 0.75, -0.1, -1]), ("weighted_sum", [1.1, 0.075, -0.1, -1])],
)
def test_open_r1_codeforces_rows(url, mode, expected):
    row = {"id": "1/A", "official_tests": CASES, "time_limit": 2.0, "memory_limit": 256.0, "input_mode": "stdio"}
    completions = [DOUBLES, FAILS_LAST_THREE, "```python\nprint(\n```", "I cannot solve this one, sorry."]
    rewards = call(reward(url=url, scoring_mode=mode), completions, language="python", generated_checker=None, **row)
    assert rewards == pytest.approx(expected)


@pytest.mark.parametrize(
    ("prompt", "start"), [("def inc(x):\n", ""), ([{"role": "user", "content": "Write inc."}], "def inc(x):\n")]
)
def test_humaneval_rows_with_their_own_prompt_or_a_chat(url, prompt, start):
    row = {"entry_point": "inc", "test": "def check(f):\n    assert f(1) == 2\n"}
    completions = [f"{start}    return x + {step}\n" for step in (1, 2)]
    assert call(reward(url=url), completions, prompts=prompt, **row) == [1, 0]


def test_open_r1_ioi_rows_with_their_tests_in_a_side_table(url, tmp_path):
    test = {"problem_id": "inc", "test_name": "a", "test_input": "1\n", "test_output": "2\n"}
    (tmp_path / "tests.jsonl").write_text(json.dumps(test))
    grader = '#include <cstdio>\n#include "inc.h"\nint main() { int x; scanf("%d", &x); printf("%d\\n", inc(x)); }'
    row = {
        "id": "inc",
        "subtask": "01",
        "score": 30,
        "score_precision": 2,
        "time_limit": 1.0,
        "memory_limit": 1 << 28,
        "test_names": ["a"],
        "grader_files": [["graders/inc.h", "int inc(int);"], ["graders/grader.cpp", grader]],
    }
    completions = [f"```cpp\nint inc(int x) {{ return x + {step}; }}\n```" for step in (1, 2)]
    assert call(pickle.loads(pickle.dumps(reward(url=url, tests=tmp_path))), completions, **row) == [1, 0]


@pytest.mark.parametrize("start", ["spawn", "fork"])
def test_a_used_function_works_in_another_process(url, start):
    function = reward(gold="gold", url=url)
    assert call(function, ["4"], gold=4) == [1]
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert pool.submit(function, completions=["4", "5"], gold=[4, 4]).result(120) == [1, 0]
    assert pickle.loads(pickle.dumps(function)).__name__ == "rewardq_gold"


def test_threads_get_their_own_rewards(url):
    function = reward(gold="gold", url=url)
    with ThreadPoolExecutor(8) as pool:
        rewards = list(pool.map(lambda n: call(function, ["0", "1", "2"], gold=n % 3), range(24)))
    assert rewards == [[float(at == n % 3) for at in range(3)] for n in range(24)]


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        ("<think>\na\n</think>\n<answer>\n4\n</answer>", 1),
        (" <think>a</think><answer>4</answer>\n", 1),
        ([{"role": "assistant", "content": "<think>a</think><answer>4</answer>"}], 1),
        ([{"role": "assistant", "reasoning_content": "a", "content": "<answer>4</answer>"}], 1),
        ("<answer>4</answer>", 0),
        ("a</think><answer>4</answer>", 0),
        ("<think>a</think><answer> </answer>", 0),
        ("<think>a</think>So <answer>4</answer>", 0),
        ("<think>a</think><answer>4</answer> or 5", 0),
        ("<think>a</think><answer>4</answer><answer>5</answer>", 0),
        ("<think><answer>4</think></answer>", 0),
        ("<think>a</think><answer>4", 0),
        pytest.param("<think>" + "</think><answer>" * 200_000, 0, id="repetition"),
    ],
)
def test_format_reward(completion, expected):
    assert call(format_reward, [completion]) == [expected]


def test_format_reward_when_the_prompt_opens_the_reasoning():
    completions = ["a</think><answer>4</answer>", "<answer>4</answer>"]
    assert call(format_reward, completions, prompts="2+2? <think>\n") == [1, 0]
    assert format_reward(completions=completions, thinking=True) == [1, 0]


def test_a_null_gold_does_not_hide_a_malformed_check():
    with pytest.raises(rewardq.InvalidInput, match="essay"):
        call(reward(gold="solution"), ["4"], solution=None, check={"kind": "essay"})
