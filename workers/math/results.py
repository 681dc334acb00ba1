"""The results and messages that the math and multiple-choice judges share."""

from __future__ import annotations

from rewardq.results import Result, Verdict
from rewardq.shortening import clipped

_ANSWER_SHOWN = 500

NOT_FOUND = {
    "auto": "no box, answer line or closing sentence gives an answer",
    "marked": "no box, <answer> tags or answer line gives an answer",
    "boxed": "no \\boxed{...} gives an answer",
    "tags": "no <answer> tags give an answer",
    "hashes": "no #### line gives an answer",
    "line": 'no "Answer:" or "the answer is" line gives an answer',
    "json": 'no JSON "answer" field gives an answer',
}
"""For each value of a check's `answer`, the detail of a completion that has no answer there."""


def answer_result(verdict: Verdict, answer: str | None, detail: str, flags: tuple[str, ...] = ()) -> Result:
    reward = float(verdict is Verdict.CORRECT)
    shown = answer and clipped(answer, _ANSWER_SHOWN)
    return Result(verdict=verdict, reward=reward, answer=shown, detail=detail, flags=flags)
