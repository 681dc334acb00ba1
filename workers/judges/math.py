"""Judge a mathematical answer."""

from __future__ import annotations

from functools import cache, partial

from msgspec.structs import replace

from rewardq import Math, Result
from rewardq.results import Flag
from rewardq.shortening import clipped
from workers.answers.finding import Found
from workers.answers.letters import text_beside
from workers.answers.marks import NoAnswer, Place
from workers.answers.numerals import in_notation_of
from workers.answers.reading import own_turn
from workers.answers.results import ANSWER_SHOWN, GOLD_SHOWN, NOT_FOUND, answer_result, no_answer, nothing_found
from workers.grading import Deferred, Waiting
from workers.llm import prompts
from workers.llm.opinions import LONGEST_FOR_A_SECOND_OPINION, opinion_on, to_judge_model, waits_for
from workers.math.compare.doubt import has_other_numbers, hedges_itself, is_from_question, is_junk
from workers.math.compare.match import Match, Matcher
from workers.math.compare.scalars import Algebra
from workers.math.conventions import asked_scale, ends_with_exclamation, without_exclamation
from workers.math.evaluate.evaluator import NeedsAlgebra
from workers.math.opposites import contradicts
from workers.math.option_values import contradicts_option
from workers.math.parse.golds import Gold, golds_of
from workers.math.parse.readings import Reading, read
from workers.math.selection import INTEGER, final_answer, guesses_agree, how_answered, is_worded
from workers.math.values import PLAIN_NUMBER, is_share, value_of

__all__ = ["judge", "wait", "waits_for"]

_DIRECTION_REACH = 20
_EQUAL, _UNEQUAL = Match(True), Match(False)
_TELLING_FLAGS = (Flag.HEDGED, Flag.COPIED_QUESTION, Flag.UNSURE, None)
"""Of the misses with several golds, the one that is reported has the earliest of these."""


def judge(check: Math, completion: str) -> Result | Deferred | Waiting:
    """Judge in milliseconds, and defer an answer that needs sympy."""
    try:
        return _judge(check, completion, None)
    except NeedsAlgebra:
        return Deferred(partial(judge_slowly, check, completion), warm_up)


def judge_slowly(check: Math, completion: str) -> Result | Waiting:
    """The result, with sympy's help. This can take any time: the caller sets the limit."""
    from workers.math.compare import sympy_fallback

    return _judge(check, completion, sympy_fallback.same)


async def wait(check: Math, completion: str, so_far: Result) -> Result:
    """Ask the judge model about an answer that the rules have rejected."""
    golds = [gold.text for gold in golds_of(check.gold)]
    answer = so_far.answer or ""
    rejected = replace(so_far, answer=clipped(answer, ANSWER_SHOWN))
    return await opinion_on(answer, prompts.for_math(check, golds), rejected, check.wait_limit)


@cache
def warm_up() -> None:
    """Load sympy. It is not done before the fork, as most children never need it."""
    judge_slowly(Math(gold="2x"), r"\boxed{\frac{d}{dx} x^2}")


def _judge(check: Math, completion: str, algebra: Algebra | None) -> Result | Waiting:
    golds = golds_of(check.gold)
    if not golds:
        return Result.bad_check("the gold is empty or not a number")
    suffix, gold_flag = "", None
    for gold in golds:
        if not gold.reading.trees:
            suffix = f"; the gold does not parse (it {gold.reading.problem}), so only the same text matches"
            gold_flag = Flag.GOLD_UNPARSED
            break
    turn = own_turn(check, completion, how_answered)
    try:
        chosen = final_answer(turn, check.answer, check.question)
    except NoAnswer as missing:
        return no_answer(f"{missing}{suffix}", gold_flag, *turn.flags)
    if chosen is None or (chosen.is_words and not any(_may_be_words(gold, chosen.text) for gold in golds)):
        return nothing_found(turn, check.answer, NOT_FOUND[check.answer] + suffix, gold_flag)
    found, answer, gold = chosen.found, chosen.text, golds[0]
    is_plain = len(golds) == 1 and not found.guesses and not found.denied
    is_plain = is_plain and not (check.question and asked_scale(check.question))
    if is_plain and INTEGER.fullmatch(gold.text) and INTEGER.fullmatch(answer):
        match = _EQUAL if answer == gold.text else _UNEQUAL
    else:
        match, gold, answer = _match(check, algebra, golds, found, answer)
    outcome, joint = ("matches", " ") if match.correct else ("does not match", ": ")
    shown = clipped(gold.text.strip(), GOLD_SHOWN)
    remark = match.remark and joint + match.remark
    detail = f"the answer in {found.place.value} {outcome} the gold {shown}{remark}{suffix}"
    result = answer_result(match.correct, answer, found.place, detail, gold_flag, match.flag, *turn.flags)
    if len(golds) > 1 if match.correct else not PLAIN_NUMBER.fullmatch(answer):
        # Right answers differ only by the gold that they match.
        reading = gold.reading if match.correct else read(answer)
        result = replace(result, value=value_of(reading, ordered=check.ordered, as_share=is_share(golds[0].reading)))
    # A result is also flagged `unsure` when its answer came from unmarked prose. That is no reason to ask the judge
    # model, which sees only the answer that was taken.
    if check.second_opinion and match.flag is Flag.UNSURE and len(answer) <= LONGEST_FOR_A_SECOND_OPINION:
        return to_judge_model(replace(result, answer=answer))
    return result


def _match(
    check: Math, algebra: Algebra | None, golds: tuple[Gold, ...], found: Found, answer: str
) -> tuple[Match, Gold, str]:
    """The match with the best gold, that gold, and the answer as it was taken."""
    if found.denied:
        return Match(False, "the completion says that it is wrong", Flag.HEDGED), golds[0], answer
    matcher = Matcher(check, algebra)
    misses = []
    for gold in golds:
        taken = _in_one_reading(answer, found, gold, check.question)
        reading = gold.reading if taken == gold.text else read(taken)
        gold_text = in_notation_of(check.question, gold.text) if check.question and taken != answer else gold.text
        match = matcher.match(gold.reading if gold_text == gold.text else read(gold_text, is_gold=True), reading)
        if _is_a_guess(found, reading, gold, match):
            match = Match(False, "it is one of several guesses", Flag.HEDGED)
        elif match.correct:
            match = _contradiction(found, taken, reading, gold, check.question) or match
        if match.correct:
            return match, gold, taken
        if match.flag is Flag.UNSURE:
            match = match._replace(flag=_doubt(check.question, gold, taken))
        misses.append((match, gold, taken))
    return min(misses, key=lambda miss: _TELLING_FLAGS.index(miss[0].flag))


def _is_a_guess(found: Found, answer: Reading, gold: Gold, match: Match) -> bool:
    """Whether other values are offered beside the answer, or the gold is only one of the statement's boxes."""
    if found.guesses and not guesses_agree(found, answer):
        return True
    return not match.correct and any(read(part).spelling == gold.reading.spelling for part in found.parts)


def _contradiction(found: Found, text: str, answer: Reading, gold: Gold, question: str | None) -> Match | None:
    """The miss for an answer with the right value whose direction or option letter says something else."""
    following = found.following.partition(".")[0][:_DIRECTION_REACH] if found.place is Place.BOX else ""
    if contradicts(found.text, gold.directions) or contradicts(following, gold.directions):
        return Match(False, "its words reverse the meaning")
    if answer.option and question and contradicts_option(answer.option, text_beside(answer.option, text), question):
        return Match(False, "its letter and its value are different options", Flag.HEDGED)
    return None


def _in_one_reading(answer: str, found: Found, gold: Gold, question: str | None) -> str:
    """The answer with its punctuation, digit groups and brackets read as the question or the gold's form says."""
    if found.place is Place.JSON_ARRAY and gold.text.lstrip("$ ").startswith("["):
        return f"[{answer}]"
    if found.is_prose and _is_text(gold) and read(found.text).spelling == gold.reading.spelling:
        return found.text  # "June 5"
    if found.is_prose and found.place is not Place.JSON and ends_with_exclamation(found.text):
        answer = without_exclamation(answer, gold.text)
    return in_notation_of(question, answer) if question else answer


def _is_text(gold: Gold) -> bool:
    return not gold.reading.trees or is_worded(gold.reading.trees[0])


def _may_be_words(gold: Gold, words: str) -> bool:
    """Where a value is asked for, a sentence's mere words are reported as no answer rather than as a wrong one."""
    return _is_text(gold) or gold.reading.spelling == read(words).spelling


def _doubt(question: str | None, gold: Gold, answer: str) -> Flag | None:
    """The flag for an answer that the comparison rejected without being sure."""
    reading = read(answer)
    if hedges_itself(answer, reading, gold.reading):
        return Flag.HEDGED
    is_plainly_wrong = (
        is_junk(answer, reading, gold.reading)
        or has_other_numbers(gold.reading, reading)
        or (question and is_from_question(question, answer, reading))
    )
    return None if is_plainly_wrong else Flag.UNSURE
