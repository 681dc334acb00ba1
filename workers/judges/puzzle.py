"""Judge an answer to an entry of Reasoning Gym."""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from rewardq.checks.puzzle import Puzzle
from rewardq.results import Flag, Result, Verdict
from workers.answers.marks import NoAnswer
from workers.answers.results import STILL_REASONING, answer_result, no_answer
from workers.grading import BadCheck
from workers.judges import call
from workers.puzzles import predicted_inputs, scorer
from workers.puzzles.answers import final_answer, is_hedged, own_turn

_ROOM, _ROOM_FOR_A_CHARACTER = 64 * 1024, 16
"""An answer is wrong if it has more characters than the first, plus the second for each of the gold's."""
_OUTCOMES = {Verdict.CORRECT: "solves", Verdict.PARTIAL: "partly solves", Verdict.WRONG: "does not solve"}


def judge(check: Puzzle, completion: str) -> Result:
    """The scorer is called for every completion, so that a broken entry grades none of them."""
    turn = own_turn(check, completion)
    try:
        found = final_answer(check, turn)
    except NoAnswer as missing:
        scorer.score(check, None)
        return no_answer(STILL_REASONING if turn.in_reasoning else str(missing), *turn.flags)
    hedged = Flag.HEDGED if is_hedged(found) else None
    is_too_long = len(found.text) > _ROOM + _ROOM_FOR_A_CHARACTER * len(check.gold or "")
    reply = scorer.score(check, None if hedged or is_too_long else found.text)
    reward = reply.value or 0.0
    if not (reward or hedged or is_too_long or reply.failure):
        reward = float(_is_another_input(check, found.text))
    verdict = {0.0: Verdict.WRONG, 1.0: Verdict.CORRECT}.get(reward, Verdict.PARTIAL)
    if not (found.text or reward or hedged):
        return no_answer("the answer is empty", *turn.flags)
    if reply.failure:
        verdict, detail = reply.failure.verdict or verdict, f"the scorer {reply.failure.detail} on the answer"
    elif hedged or is_too_long:
        detail = f"the answer is {'one of several guesses, or is denied' if hedged else 'far too long'}"
    else:
        detail = f"the answer {_OUTCOMES[verdict]} the {check.task} puzzle"
    result = answer_result(reward == 1, found.text, found.place, detail, hedged, *turn.flags)
    return replace(result, verdict=verdict, reward=reward, cpu_seconds=reply.cpu_seconds)


def _is_another_input(check: Puzzle, answer: str) -> bool:
    if trial := predicted_inputs.trial_of(check, answer):
        with suppress(BadCheck):  # the stored input still earns its reward
            return call.judge(*trial).reward == 1
    return False
