"""Judge a mathematical answer."""

from __future__ import annotations

import re
from functools import cache, partial

from rewardq import Math, Result, Verdict
from rewardq.reasoning import UnfinishedReasoning, after_reasoning
from rewardq.results import Flag
from rewardq.shortening import clipped
from workers.grading import Deferred
from workers.math.compare.match import Matcher
from workers.math.compare.scalars import Algebra
from workers.math.compare.shapes import count_parts
from workers.math.extract.answer import Found, Missing, candidates
from workers.math.extract.prose import stated_value, stated_words
from workers.math.parse.golds import Gold, golds_of
from workers.math.parse.readings import read
from workers.math.results import NOT_FOUND, answer_result
from workers.math.tree import Node

_GOLD_SHOWN = 60
_MAX_GUESSES = 4
_INTEGER = re.compile(r"-?[1-9][0-9]{0,17}|0")


def judge(check: Math, completion: str) -> Result | Deferred:
    """Judge in milliseconds, and defer an answer that needs sympy."""
    result, needs_algebra = _judge_math(check, completion, None)
    return Deferred(partial(judge_slowly, check, completion), warm_up) if needs_algebra else result


def judge_slowly(check: Math, completion: str) -> Result:
    """The result, with sympy's help. This can take any time: the caller sets the limit."""
    from workers.math.compare import sympy_fallback

    return _judge_math(check, completion, sympy_fallback.same)[0]


@cache
def warm_up() -> None:
    """Load sympy. It is not done before the fork, as most children never need them."""
    judge_slowly(Math(gold="2x"), r"\boxed{\frac{d}{dx} x^2}")


def _gold_problem(golds: list[Gold]) -> str | None:
    if not golds:
        return "the gold is empty or not a number"
    problem = next((gold.reading.problem for gold in golds if not gold.reading.trees), None)
    return problem and f"the gold does not parse (it {problem}), so only the same text matches"


def _judge_math(check: Math, completion: str, algebra: Algebra | None) -> tuple[Result, bool]:
    golds = golds_of(check.gold)
    problem = _gold_problem(golds)
    if not golds:
        return Result.bad_check(problem or ""), False
    suffix = f"; {problem}" if problem else ""
    flags = (Flag.GOLD_UNPARSED.value,) if problem else ()
    try:
        found, answer = _find_math(check, completion, golds)
    except (Missing, UnfinishedReasoning) as missing:
        return answer_result(Verdict.NO_ANSWER, None, f"{missing}{suffix}", flags), False
    gold = golds[0]
    if len(golds) == 1 and not found.guesses and _INTEGER.fullmatch(gold.text) and _INTEGER.fullmatch(answer):
        correct, remark, needs_algebra = answer == gold.text, "", False
    else:
        matcher = Matcher(check, algebra)
        correct, remark, gold, answer = _match(matcher, golds, found, answer)
        needs_algebra = matcher.needs_algebra and not correct
    outcome, joint = ("matches", " ") if correct else ("does not match", ": ")
    shown = clipped(gold.text.strip(), _GOLD_SHOWN)
    detail = f"the answer in {found.place.value} {outcome} the gold {shown}{remark and joint}{remark}{suffix}"
    return answer_result(Verdict.CORRECT if correct else Verdict.WRONG, answer, detail, flags), needs_algebra


def _find_math(check: Math, completion: str, golds: list[Gold]) -> tuple[Found, str]:
    for found in candidates(after_reasoning(completion, check.thinking), check.answer):
        if answer := _answer_in(found.text, found, golds):
            return found, answer
        if not found.is_prose:
            raise Missing(f"there is nothing in {found.place.value}")
    raise Missing(NOT_FOUND[check.answer])


def _answer_in(text: str, found: Found, golds: list[Gold]) -> str | None:
    if not found.is_prose or not text or _INTEGER.fullmatch(text):
        return text
    if any(not gold.reading.trees or _is_worded(gold.reading.trees[0]) for gold in golds):
        spelling = read(text).spelling
        if any(spelling == gold.reading.spelling for gold in golds):
            return text
        return (stated_value(text) if any(map(str.isdigit, golds[0].text)) else None) or stated_words(text)
    if value := stated_value(text):
        return value
    # A value may be spelled out: "five", "infinity", "no solution".
    words = stated_words(text)
    trees = read(words).trees
    is_value = trees and not _is_worded(trees[0]) and (not trees[0].args or " " not in words)
    return words if is_value else None


def _is_worded(tree: Node) -> bool:
    return tree.op in ("word", "clock", "compound") or (tree.op == "list" and any(map(_is_worded, tree.args)))


def _match(matcher: Matcher, golds: list[Gold], found: Found, answer: str) -> tuple[bool, str, Gold, str]:
    """Whether the answer matches a gold, a remark, that gold, and the answer as it was taken."""
    reading = read(answer)
    misses = []
    for gold in golds:
        correct, remark = matcher.match(gold.reading, reading)
        if correct and found.guesses:
            others = (read(_answer_in(guess, found, golds) or "") for guess in found.guesses)
            if len(found.guesses) > _MAX_GUESSES or not all(matcher.match(gold.reading, other)[0] for other in others):
                correct, remark = False, "it is one of several guesses"
        taken = answer
        if not correct and (joined := _joined_boxes(found, gold)):
            taken = joined
            correct, remark = matcher.match(gold.reading, read(joined))
        if correct:
            return True, remark, gold, taken
        misses.append((False, remark, gold, taken))
    return misses[0]


def _joined_boxes(found: Found, gold: Gold) -> str | None:
    if not found.boxes:
        return None
    counts = {count_parts(tree) for tree in gold.reading.trees} - {0, 1}
    boxes = found.boxes if len(found.boxes) in counts else tuple(dict.fromkeys(found.boxes))
    return ", ".join(boxes) if len(boxes) in counts else None
