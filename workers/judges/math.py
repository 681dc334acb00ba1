"""Judge a mathematical answer."""

from __future__ import annotations

import re
from functools import cache, partial

from rewardq import Math, Result
from rewardq.reasoning import UnfinishedReasoning, after_reasoning
from rewardq.results import Flag
from rewardq.shortening import clipped
from workers.grading import Deferred
from workers.math.compare.match import Match, Matcher
from workers.math.compare.scalars import Algebra
from workers.math.compare.shapes import count_parts
from workers.math.evaluate.evaluator import NeedsAlgebra
from workers.math.extract.answer import Found, Missing, candidates
from workers.math.extract.prose import stated_value, stated_words
from workers.math.opposites import contradicts
from workers.math.parse.golds import Gold, golds_of
from workers.math.parse.readings import read
from workers.math.results import NOT_FOUND, answer_result, no_answer, unread_prose
from workers.math.tree import Node

_GOLD_SHOWN = 60
_MAX_GUESSES = 4
_INTEGER = re.compile(r"-?[1-9][0-9]{0,17}|0")


def judge(check: Math, completion: str) -> Result | Deferred:
    """Judge in milliseconds, and defer an answer that needs sympy."""
    try:
        return _judge(check, completion, None)
    except NeedsAlgebra:
        return Deferred(partial(judge_slowly, check, completion), warm_up)


def judge_slowly(check: Math, completion: str) -> Result:
    """The result, with sympy's help. This can take any time: the caller sets the limit."""
    from workers.math.compare import sympy_fallback

    return _judge(check, completion, sympy_fallback.same)


@cache
def warm_up() -> None:
    """Load sympy. It is not done before the fork, as most children never need them."""
    judge_slowly(Math(gold="2x"), r"\boxed{\frac{d}{dx} x^2}")


def _judge(check: Math, completion: str, algebra: Algebra | None) -> Result:
    golds = golds_of(check.gold)
    if not golds:
        return Result.bad_check("the gold is empty or not a number")
    problem = next((gold.reading.problem for gold in golds if not gold.reading.trees), None)
    suffix = f"; the gold does not parse (it {problem}), so only the same text matches" if problem else ""
    gold_flag = Flag.GOLD_UNPARSED if problem else None
    try:
        text = after_reasoning(completion, check.thinking)
        chosen = _find(text, check, golds)
    except (Missing, UnfinishedReasoning) as missing:
        return no_answer(f"{missing}{suffix}", gold_flag)
    if chosen is None:
        return no_answer(NOT_FOUND[check.answer] + suffix, gold_flag, unread_prose(text, check.answer))
    (found, answer), gold = chosen, golds[0]
    if len(golds) == 1 and not found.guesses and _INTEGER.fullmatch(gold.text) and _INTEGER.fullmatch(answer):
        match = Match(answer == gold.text)
    else:
        match, gold, answer = _match(Matcher(check, algebra), golds, found, answer)
    outcome, joint = ("matches", " ") if match.correct else ("does not match", ": ")
    shown = clipped(gold.text.strip(), _GOLD_SHOWN)
    remark = match.remark and joint + match.remark
    detail = f"the answer in {found.place.value} {outcome} the gold {shown}{remark}{suffix}"
    return answer_result(match.correct, answer, found.place, detail, gold_flag, match.flag)


def _find(text: str, check: Math, golds: list[Gold]) -> tuple[Found, str] | None:
    for found in candidates(text, check.answer):
        if answer := _answer_in(found.text, found, golds):
            return found, answer
        if not found.is_prose:
            raise Missing(f"there is nothing in {found.place.value}")
    return None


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


def _match(matcher: Matcher, golds: list[Gold], found: Found, answer: str) -> tuple[Match, Gold, str]:
    """The match with the best gold, that gold, and the answer as it was taken."""
    reading = read(answer)
    misses = []
    for gold in golds:
        match, taken = matcher.match(gold.reading, reading), answer
        if match.correct and found.guesses:
            others = (read(_answer_in(guess, found, golds) or "") for guess in found.guesses)
            if len(found.guesses) > _MAX_GUESSES or not all(matcher.match(gold.reading, one).correct for one in others):
                match = Match(False, "it is one of several guesses", Flag.HEDGED)
        if match.correct and contradicts(found.text, gold.directions):
            match = Match(False, "its words reverse the meaning")
        if not match.correct and (joined := _joined_boxes(found, gold)):
            match, taken = matcher.match(gold.reading, read(joined)), joined
        if match.correct:
            return match, gold, taken
        misses.append((match, gold, taken))
    return misses[0]


def _joined_boxes(found: Found, gold: Gold) -> str | None:
    if not found.boxes:
        return None
    counts = {count_parts(tree) for tree in gold.reading.trees} - {0, 1}
    boxes = found.boxes if len(found.boxes) in counts else tuple(dict.fromkeys(found.boxes))
    return ", ".join(boxes) if len(boxes) in counts else None
