"""Judge a short answer in words, or a small piece of data."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from rewardq import LLMJudge, Result, Text
from rewardq.results import Flag, Verdict
from rewardq.shortening import clipped
from rewardq.turns import Answered, Turn, last_turn
from workers.answers.finding import Found, candidates
from workers.answers.marks import NoAnswer, Place
from workers.answers.results import ANSWER_SHOWN, GOLD_SHOWN, NOT_FOUND, STILL_REASONING, answer_result, no_answer
from workers.grading import BadCheck, Waiting
from workers.llm import prompts
from workers.llm.opinions import LONGEST_FOR_A_SECOND_OPINION, opinion_on, to_judge_model, waits_for
from workers.math.selection import final_answer
from workers.short_answers import data, words

__all__ = ["judge", "wait", "waits_for"]

_ROOM, _ROOM_FOR_A_CHARACTER = 16 * 1024, 16
"""An answer cannot match if it has more characters than the first, plus the second for each of the gold's."""


def judge(check: Text, completion: str) -> Result | Waiting:
    golds = _golds(check)
    room = _ROOM + _ROOM_FOR_A_CHARACTER * max(map(len, golds))
    turn = last_turn(
        completion, partial(_answered, check), thinking=check.thinking, stop=check.stop, prompt=check.question
    )
    try:
        found = _final_data(check, turn, room) if check.is_data else _final_words(check, turn)
    except NoAnswer as missing:
        return no_answer(STILL_REASONING if turn.in_reasoning else str(missing), *turn.flags)
    answer, place = found.text, found.place
    where = "the reply" if place is Place.SENTENCE else f"the answer in {place.value}"
    if len(answer) > room:
        return replace(answer_result(False, answer, place, f"{where} is far too long"), flags=_names(turn))
    if _is_hedged(found):
        return answer_result(
            False, answer, place, f"{where} is one of several guesses, or is denied", Flag.HEDGED, *turn.flags
        )
    reward = _reward(check, answer, golds)
    outcome = {0.0: "does not match", 1.0: "matches"}.get(reward, "partly matches")
    detail = f"{where} {outcome} the gold {clipped(' or '.join(golds), GOLD_SHOWN)}"
    is_unsure = not reward and not check.is_data and _is_doubtful(answer, golds)
    result = replace(
        answer_result(reward == 1, answer, place, detail),
        reward=reward,
        flags=(Flag.UNSURE.value,) * is_unsure + _names(turn),
    )
    if is_unsure and check.asks_service and len(answer) <= LONGEST_FOR_A_SECOND_OPINION:
        return to_judge_model(replace(result, answer=answer))
    return replace(result, verdict=Verdict.PARTIAL) if 0 < reward < 1 else result


async def wait(check: Text, completion: str, so_far: Result) -> Result:
    """Ask the judge model about an answer that the rules have rejected."""
    answer = so_far.answer or ""
    prompt = prompts.for_free_form(LLMJudge(question=check.question, gold=[*_golds(check)]))
    return await opinion_on(answer, prompt, replace(so_far, answer=clipped(answer, ANSWER_SHOWN)), check.wait_limit)


def _names(turn: Turn) -> tuple[str, ...]:
    return tuple(flag.value for flag in turn.flags)


def _golds(check: Text) -> list[str]:
    if not (golds := [gold.strip() for gold in check.golds if gold.strip()]):
        raise BadCheck("the gold is empty")
    if check.is_data:
        value = data.parsed(golds[0])
        if value is data.UNREADABLE:
            raise BadCheck(f"the gold is not JSON: {golds[0]!r:.60}")
        if check.match == "list" and not isinstance(value, list):
            raise BadCheck(f"the gold is not a list: {golds[0]!r:.60}")
        if check.match == "cells" and not data.cells(value):
            raise BadCheck(f"the gold is not a table with a `header` and `rows`: {golds[0]!r:.60}")
    return golds


def _answered(check: Text, text: str) -> Answered:
    """Without a mark, one line or a closing bracket is an answer. More may be working that asks itself questions."""
    with suppress(NoAnswer):
        if (found := _marked(check, Turn(text))) and found.text:
            return Answered.MARKED
    text = text.strip() if check.answer == "auto" else ""
    is_answer = text.endswith(("]", "}", "```")) if check.is_data else text and "\n" not in text
    return Answered.WITH_VALUE if is_answer else Answered.NO


def _marked(check: Text, turn: Turn) -> Found | None:
    mode = "marked" if check.answer == "auto" else check.answer
    return next(candidates(turn.text, mode, check.question, cut_off=turn.is_cut_off), None)


def _final_words(check: Text, turn: Turn) -> Found:
    """The last marked answer, whole, or else the whole reply if the check allows that and the reply is finished."""
    found = _marked(check, turn)
    if found is None and check.answer == "auto" and not turn.is_cut_off:
        found = _stated_digits(check, turn) or Found(turn.text.strip(), Place.SENTENCE)
    elif found and found.place is Place.TAGS:
        whole = _in_tags(turn.text)  # but the last tags may be ones that the text only speaks of
        found = replace(found, text=whole) if found.text in whole else found
    elif found and found.is_prose:
        found = replace(found, text=words.with_rest_of_name(found.text, found.following))
    elif found and check.match == "parts" and found.parts and not found.are_alternatives:
        found = replace(found, text="|".join(found.parts))
    if found is None or not found.text:
        raise NoAnswer(NOT_FOUND[check.answer] if check.answer != "auto" else "the reply is empty or unfinished")
    return found


def _stated_digits(check: Text, turn: Turn) -> Found | None:
    """Where the gold is a date or a serial number, the value that the closing sentence states, as in math."""
    if check.match != "normalized" or not words.is_date_or_serial(check.golds[0]) or " " not in turn.text.strip():
        return None
    stated = final_answer(turn, "auto", check.question)
    if stated and words.is_date_or_serial(value := stated.text.strip("*$")):
        return replace(stated.found, text=value, is_prose=False)
    return None


def _final_data(check: Text, turn: Turn, room: int) -> Found:
    """The last list or object, whichever the gold is. Any other value must be all that the answer says."""
    opening = "{" if check.key else check.gold.lstrip()[0]
    tagged = _in_tags(turn.text) if check.answer in ("auto", "marked", "tags") else ""
    if check.answer == "auto" and not tagged and (value := data.last_value(turn.text[-room:], opening, check.key)):
        return Found(value.source, Place.SENTENCE, denied=value.is_guess)
    found = _final_words(check, turn)
    if tagged and found.place is not Place.BOX and found.is_prose:  # the finder has looked for a statement in the data
        found = Found(tagged, Place.TAGS)
    if value := data.last_value(found.text[-room:], opening, check.key):
        return replace(found, text=value.source, denied=found.denied or value.is_guess)
    return replace(found, text=data.without_fence(found.text[-room - 1 :]))


def _in_tags(text: str) -> str:
    """All that the last tags hold. The finder would give only their closing sentence."""
    before, closed, _ = text.rpartition("</answer>")
    _, opened, content = before.rpartition("<answer>")
    return content.strip() if opened and closed else ""


def _is_hedged(found: Found) -> bool:
    """A sentence's own guesses, as in "Paris (or Lyon)", are compared with the rest of it. Any other must repeat it."""
    others = (guess for guess in found.guesses if not (found.is_prose and guess.lower() in found.text.lower()))
    return found.denied or any(words.normalized(guess[:_ROOM]) != words.normalized(found.text) for guess in others)


def _is_doubtful(answer: str, golds: list[str]) -> bool:
    """Whether a reader might accept what the rules reject. Nobody would take mere punctuation, or another number."""
    return any(map(str.isalnum, answer)) and any(words.number_in(text) is None for text in (answer, *golds))


def _reward(check: Text, answer: str, golds: list[str]) -> float:
    match check.match:
        case "exact":
            return float(answer in golds)
        case "normalized":
            return float(words.is_among(answer, golds))
        case "f1":
            return max(words.f1(answer, gold) for gold in golds)
        case "parts":
            return float(any(words.same_parts(answer, gold) for gold in golds))
        case "list":
            return float(data.items(answer) == data.items(golds[0]))
        case "json":
            value = data.parsed(answer)
            return float(
                data.equal(value.get(check.key, value) if isinstance(value, dict) else value, data.parsed(golds[0]))
            )
        case "cells":
            given, wanted = data.cells(data.parsed(answer)), data.cells(data.parsed(golds[0]))
            return len(given.items() & wanted.items()) / max(len(given), len(wanted))
