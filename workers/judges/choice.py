"""Judge a multiple-choice answer."""

from __future__ import annotations

from rewardq import Choice, Result
from rewardq.reasoning import UnfinishedReasoning, after_reasoning
from rewardq.results import Flag
from workers.math.extract.answer import Found, Missing, candidates
from workers.math.extract.guesses import Place
from workers.math.extract.letters import Hedged, gold_letters, letters_at_start, letters_in_sentence
from workers.math.results import NOT_FOUND, answer_result, no_answer, unread_prose


def judge(check: Choice, completion: str) -> Result:
    gold = gold_letters(check.gold)
    if gold is None:
        return Result.bad_check(f"the gold does not parse: {check.gold!r:.60} is not option letters")
    try:
        text = after_reasoning(completion, check.thinking)
        for found in candidates(text, check.answer):
            try:
                letters = _letters_in(found, text, len(gold))
            except Hedged:
                detail = f"{found.place.value} offers several guesses"
                return answer_result(False, found.text, found.place, detail, Flag.HEDGED)
            if letters:
                detail = f"{found.place.value} chooses {letters}, and the gold is {gold}"
                return answer_result(letters == gold, letters, found.place, detail)
    except (Missing, UnfinishedReasoning) as missing:
        return no_answer(str(missing))
    return no_answer(
        NOT_FOUND[check.answer].replace("an answer", "an option's letter"), unread_prose(text, check.answer)
    )


def _letters_in(found: Found, text: str, count: int) -> str | None:
    if found.place is Place.SENTENCE:
        return letters_in_sentence(found.text, text)
    if count > 1 and len(set(found.boxes)) == count and not (count == 2 and found.guesses):
        return letters_at_start(", ".join(dict.fromkeys(found.boxes)))
    letters = letters_at_start(found.text)
    if letters and any(letters_at_start(guess) not in (letters, None) for guess in found.guesses):
        raise Hedged
    return letters or (letters_in_sentence(found.text, "") if found.is_prose else None)
