"""A program in the reasoning is never paid, and the reasoning never hides the answer, in any model's format."""

import pytest

from rewardq import Asserts, Call, Stdio
from tests.test_reasoning import BARE_CHANNELS, END_TOKENS, FORMATS
from workers.judges import judge

_CHECK = Call(fn_name="f", inputs=[[2]], outputs=[4])
_RIGHT, _WRONG = "def f(x): return 2 * x", "def f(x): return 0"


def _fenced(program):
    return f"\n```python\n{program}\n```\n"


@pytest.mark.parametrize(("opens", "closes"), [*FORMATS, BARE_CHANNELS])
def test_only_the_program_after_the_reasoning_counts(opens, closes):
    draft = f"{opens}Maybe"
    assert judge(_CHECK, f"{draft}{_fenced(_RIGHT)}but").verdict == "no_answer"
    assert judge(_CHECK, f"{draft}{_fenced(_RIGHT)}{closes}{_fenced(_WRONG)}").verdict == "wrong"
    assert judge(_CHECK, f"{draft}{_fenced(_WRONG)}{closes}{_fenced(_RIGHT)}").verdict == "correct"
    assert judge(_CHECK, f"{draft}{_fenced(_WRONG)}{closes}{_RIGHT}").verdict == "correct"


@pytest.mark.parametrize("token", END_TOKENS)
def test_end_tokens_are_not_code(token):
    for answer in (_RIGHT, _fenced(_RIGHT).rstrip()):
        assert judge(_CHECK, answer + token * 5).verdict == "correct"


@pytest.mark.parametrize(
    "layout",
    [
        "<think>Double it.</think>The code is <|begin_of_box|>{}<|end_of_box|>.",
        "<start_working_out>Double it.<end_working_out><SOLUTION>{}</SOLUTION>",
        "<answer><|begin_of_box|>{}<|end_of_box|></answer>",
        "<|START_RESPONSE|>{}<|END_RESPONSE|>",
        "<ANSWER>{}</ANSWER>",
    ],
)
def test_marks_around_the_answer_are_not_code(layout):
    for answer in (_RIGHT, _fenced(_RIGHT).strip()):
        assert judge(_CHECK, layout.format(answer)).verdict == "correct"


def test_a_mark_inside_a_code_block_is_code():
    program = _fenced("# split at </think> or [THINK]\ndef f(x): return 2 * x\nprint(f(int(input() if 0 else 2)))")
    for check in (_CHECK, Asserts(tests=["assert f(2) == 4"]), Stdio(inputs=[""], outputs=["4"])):
        assert judge(check, f"<think>Double it.</think>{program}").verdict == "correct"
