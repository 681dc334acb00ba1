import signal
import subprocess
import sys

import pytest

from rewardq import Math
from workers.grading import Deferred
from workers.judges.math import judge, judge_slowly, warm_up


@pytest.mark.parametrize(
    ("gold", "answer", "reward"),
    [
        ("2", r"\int_0^\pi \sin x \, dx", 1),
        ("3", r"\int_0^\pi \sin x \, dx", 0),
        ("1", r"\int_{-1}^{1} |x| dx", 1),
        (r"\int_0^1 t^2 dt", r"\frac13", 1),
        (r"\frac{\pi^2}{6}", r"\sum_{n=1}^{\infty} \frac{1}{n^2}", 1),
        ("1", r"\lim_{x \to 0} \frac{\sin x}{x}", 1),
        ("1", r"\lim_{x \to 0} \frac{|x|}{x}", 0),
        ("2x", r"\frac{d}{dx} x^2", 1),
        ("3x", r"\frac{d}{dx} x^2", 0),
        ("2", r"\int_0^1 \sin(\sin(\tan x)) dx", 0),
        ("-2", r"\begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}", 1),
        ("(1, 2)", r"(1, \int_0^2 dx)", 1),
        (r"\lim_{x \to \infty} \cos x", r"\lim_{x \to \infty} \sin x", 0),
        ("2x", r"\frac{d}{dx} x^2 + \lfloor x/50 \rfloor", 0),
        # Tiny values are compared by their digits, not by their difference.
        (r"\frac{1}{3^{70}}", r"\int_0^1 \frac{x}{1000000^{10}} dx", 0),
    ],
)
def test_calculus_is_left_to_sympy(gold, answer, reward):
    check, completion = Math(gold=gold), f"\\boxed{{{answer}}}"
    assert isinstance(judge(check, completion), Deferred)
    result = judge_slowly(check, completion)
    assert (result.reward, result.answer) == (reward, answer)


def test_simplified_needs_no_sympy_to_reject_an_integral():
    assert judge(Math(gold=2, simplified=True), r"\boxed{\int_0^2 dx}").verdict == "wrong"


def test_no_text_is_parsed_by_sympy_and_no_alarm_is_set(monkeypatch):
    warm_up()
    calls = []
    monkeypatch.setattr("sympy.parsing.sympy_parser.eval_expr", lambda *args: calls.append(args))
    monkeypatch.setattr(signal, "alarm", calls.append)
    answers = [r"\int_0^2 dx", r"\int_0^1 x_{exit(1)} dx", r"\int_0^1 \text{exit} dx", "__import__('os').getpid()"]
    assert [judge_slowly(Math(gold=2), f"\\boxed{{{answer}}}").reward for answer in answers] == [1, 0, 0, 0]
    assert not calls


def test_the_tasks_time_limit_is_not_swallowed(monkeypatch):
    class OutOfTime(BaseException):
        pass

    def interrupted(*args, **kwargs):
        raise OutOfTime

    monkeypatch.setattr("sympy.Integral.doit", interrupted)
    with pytest.raises(OutOfTime):
        judge_slowly(Math(gold=2), r"\boxed{\int_0^2 dx}")


def test_judge_never_imports_sympy():
    program = r"""
import sys
from rewardq import Math
from workers.judges.math import judge
assert judge(Math(gold=r"\sqrt8"), r"\boxed{2\sqrt2}").reward == 1
assert type(judge(Math(gold=2), r"\boxed{\int_0^2 dx}")).__name__ == "Deferred"
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
