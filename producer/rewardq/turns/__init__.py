"""Read the model's own last turn out of a transcript. Every check that reads an answer starts here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from rewardq.reasoning import UnfinishedReasoning, after_reasoning
from rewardq.results import Flag
from rewardq.turns.run_on import Answered, question_labels, starts_new_question
from rewardq.turns.speakers import own_stretches

__all__ = ["Answered", "Turn", "join_turns", "last_turn", "without_own_marks"]

# A completion is stored and logged as one text, so these two marks are part of the store's and the log's format.
_NEXT_TURN = "<|rewardq:next_turn|>"
_CUT_OFF = "<|rewardq:cut_off|>"
_MOST_MESSAGES = 1000
_MOST_LABELS = 16
_MOST_EARLIER_TURNS = 16

HowAnswered = Callable[[str], Answered]
"""Says how plainly a text gives the kind of answer that a check looks for. It never sees the gold."""


class Turn(NamedTuple):
    text: str
    """Without reasoning or end tokens."""
    flags: tuple[Flag, ...] = ()
    is_cut_off: bool = False
    """The token limit ended this very text, and not some later part of the transcript."""
    in_reasoning: bool = False
    """The model was still reasoning at the end, so the text is empty."""


def join_turns(turns: Sequence[str], *, cut_off: bool = False) -> str:
    """A transcript of texts that are all known to be the model's own. `cut_off` says that the last hit the limit."""
    return _NEXT_TURN.join(turns) + _CUT_OFF * cut_off


def without_own_marks(transcript: str) -> str:
    """What `join_turns` made, for people to read."""
    return transcript.removesuffix(_CUT_OFF).replace(_NEXT_TURN, "\n\n")


def last_turn(
    transcript: str,
    answered: HowAnswered,
    *,
    thinking: bool = False,
    stop: Sequence[str] = (),
    prompt: str | None = None,
) -> Turn:
    """The last of the model's turns that holds an answer, or else the last that says anything.

    `thinking` says that the prompt opened the reasoning. `prompt` shows which label starts a question.
    """
    cut_off = transcript.endswith(_CUT_OFF)
    transcript = transcript.removesuffix(_CUT_OFF)
    texts: list[str | None] = []  # what each stretch says outside its reasoning, or None if that never ends
    ran_on = False
    for message in transcript.split(_NEXT_TURN, _MOST_MESSAGES):
        stretches, ran_on = own_stretches(message, stop)
        is_reasoning = thinking
        for stretch, is_reply in stretches:
            is_reasoning = is_reasoning and not is_reply
            reply = _before_new_question(stretch, answered, is_reasoning, prompt)
            text = reply or _outside_reasoning(stretch, is_reasoning)
            texts.append(text if text is not None or stretch.strip() else "")
            is_reasoning = text is None
            if reply:
                ran_on = True
                break
        if ran_on:
            break
    flags = (Flag.RAN_ON,) * ran_on + (Flag.CUT_OFF,) * cut_off
    chosen = _chosen(texts, answered) if len(texts) > 1 else 0
    is_cut_off = cut_off and not ran_on and chosen == len(texts) - 1 and transcript.endswith(stretch)
    return Turn(texts[chosen] or "", flags, is_cut_off, texts[chosen] is None)


def _chosen(texts: list[str | None], answered: HowAnswered) -> int:
    """Reasoning that is left open at the end abandons every answer before it."""
    said = [at for at, text in enumerate(texts) if text != ""][-_MOST_EARLIER_TURNS:] or [0]
    if len(said) == 1 or texts[said[-1]] is None:
        return said[-1]
    return max(said, key=lambda at: (min(answered(texts[at] or ""), Answered.WITH_VALUE), at))


def _before_new_question(text: str, answered: HowAnswered, thinking: bool, prompt: str | None) -> str | None:
    """The reply up to the first question that the model made up, if it made one up."""
    for span in islice(question_labels(text, thinking, prompt), _MOST_LABELS):
        reply = _outside_reasoning(text[: span[0]], thinking)
        if reply and starts_new_question(text, span, reply, answered(reply), prompt):
            return reply
    return None


def _outside_reasoning(text: str, thinking: bool) -> str | None:
    """None if the reasoning never ends."""
    try:
        return after_reasoning(text, thinking)
    except UnfinishedReasoning:
        return None
