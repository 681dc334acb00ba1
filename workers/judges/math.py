"""Judge a mathematical answer."""

from __future__ import annotations

from functools import cache, partial

from rewardq import Math, Result
from rewardq.reasoning import UnfinishedReasoning, after_reasoning
from rewardq.results import Flag
from rewardq.shortening import clipped
from workers.grading import Deferred
from workers.math.compare.match import Match, Matcher
from workers.math.compare.scalars import Algebra
from workers.math.evaluate.evaluator import NeedsAlgebra
from workers.math.extract.answer import Found, NoAnswer
from workers.math.opposites import contradicts
from workers.math.parse.golds import Gold, golds_of
from workers.math.parse.readings import read
from workers.math.results import NOT_FOUND, answer_result, no_answer, unread_prose
from workers.math.selection import INTEGER, final_answer, guesses_agree, hedges_itself, joined_parts

_GOLD_SHOWN = 60
_EQUAL, _UNEQUAL = Match(True), Match(False)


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
    """Load sympy. It is not done before the fork, as most children never need it."""
    judge_slowly(Math(gold="2x"), r"\boxed{\frac{d}{dx} x^2}")


def _judge(check: Math, completion: str, algebra: Algebra | None) -> Result:
    golds = golds_of(check.gold)
    if not golds:
        return Result.bad_check("the gold is empty or not a number")
    suffix, gold_flag = "", None
    for gold in golds:
        if not gold.reading.trees:
            suffix = f"; the gold does not parse (it {gold.reading.problem}), so only the same text matches"
            gold_flag = Flag.GOLD_UNPARSED
            break
    try:
        text = after_reasoning(completion, check.thinking)
        chosen = final_answer(text, check.answer, golds)
    except (NoAnswer, UnfinishedReasoning) as missing:
        return no_answer(f"{missing}{suffix}", gold_flag)
    if chosen is None:
        return no_answer(NOT_FOUND[check.answer] + suffix, gold_flag, unread_prose(text, check.answer))
    (found, answer), gold = chosen, golds[0]
    is_plain = len(golds) == 1 and not found.guesses and not found.denied
    if is_plain and INTEGER.fullmatch(gold.text) and INTEGER.fullmatch(answer):
        match = _EQUAL if answer == gold.text else _UNEQUAL
    else:
        match, gold, answer = _match(Matcher(check, algebra), golds, found, answer)
    outcome, joint = ("matches", " ") if match.correct else ("does not match", ": ")
    shown = clipped(gold.text.strip(), _GOLD_SHOWN)
    remark = match.remark and joint + match.remark
    detail = f"the answer in {found.place.value} {outcome} the gold {shown}{remark}{suffix}"
    return answer_result(match.correct, answer, found.place, detail, gold_flag, match.flag)


def _match(matcher: Matcher, golds: tuple[Gold, ...], found: Found, answer: str) -> tuple[Match, Gold, str]:
    """The match with the best gold, that gold, and the answer as it was taken."""
    if found.denied:
        return Match(False, "the completion says that it is wrong", Flag.HEDGED), golds[0], answer
    reading = read(answer)
    misses = []
    for gold in golds:
        match, taken = matcher.match(gold.reading, reading), answer
        if match.correct and any(contradicts(text, gold.directions) for text in (found.text, found.following)):
            match = Match(False, "its words reverse the meaning")
        if found.guesses and not guesses_agree(found, reading, golds):
            match = Match(False, "it is one of several guesses", Flag.HEDGED)
        elif match.flag is Flag.UNSURE and hedges_itself(answer, reading, gold):
            match = match._replace(flag=Flag.HEDGED)
        if not match.correct and (joined := joined_parts(found, gold)):
            match, taken = matcher.match(gold.reading, read(joined)), joined
        if match.correct:
            return match, gold, taken
        misses.append((match, gold, taken))
    return misses[0]
