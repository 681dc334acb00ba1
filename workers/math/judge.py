"""Judge a completion's final answer."""

from __future__ import annotations

import re

from rewardq import Choice, Math, Result, Verdict


def _answer(completion: str) -> str:
    text = completion.rpartition("</think>")[2]
    if (start := text.rfind("\\boxed{")) >= 0:
        depth = 0
        for brace in re.finditer("[{}]", text[start:]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return text[start + 7 : start + brace.start()].strip()
        return ""
    return re.split(r"answer is|:|####", text.strip().rpartition("\n")[2])[-1].strip(" .")


def _golds(check: Math | Choice) -> list[str]:
    return [str(gold) for gold in (check.gold if isinstance(check.gold, list) else [check.gold])]


def _result(right: bool, answer: str) -> Result:
    return Result(verdict=Verdict.CORRECT if right else Verdict.WRONG, reward=float(right), answer=answer)


def judge(check: Math | Choice, completion: str) -> Result | None:
    if not any(_golds(check)):
        return Result.bad_check("the gold is empty")
    if not (answer := _answer(completion)):
        return Result(verdict=Verdict.NO_ANSWER, reward=0.0)
    if isinstance(check, Choice):
        return _result(answer.strip("()") == "".join(_golds(check)), answer)
    if answer in _golds(check) or (answer + "".join(_golds(check))).isdigit():
        return _result(answer in _golds(check), answer)
    return None


def judge_slowly(check: Math, completion: str) -> Result:
    from math_verify import LatexExtractionConfig, parse, verify

    answer = _answer(completion)
    got, *golds = (parse(f"${text}$", [LatexExtractionConfig()], parsing_timeout=0) for text in [answer, *_golds(check)])
    return _result(any(verify(gold, got, timeout_seconds=0) for gold in golds), answer)


def warm() -> None:
    judge_slowly(Math(gold="1/2"), "\\boxed{0.5}")
