"""Find the answer that a completion gives to a puzzle. Nothing here sees the gold."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from rewardq.braces import closing_brace
from rewardq.checks.puzzle import Puzzle
from rewardq.turns import Answered, Turn, last_turn
from workers.answers.finding import Found, candidates
from workers.answers.marks import MAX_MARKS, NoAnswer, Place
from workers.answers.normalize import without_text_commands
from workers.answers.results import NOT_FOUND

_OPENING, _CLOSING = "<answer>", "</answer>"
_MENTION = re.compile(r"[`'\"* ]{0,4}(?:\.\.\.|and|tags? and)[`'\"* ]{0,4}")
_FIRST_NUMBER = 982451653
_LONGEST_LATEX = 20_000
_FENCED = re.compile(r"```(?:[a-z]{0,12}[ \t\r]{0,9}\n)?([^`]*)```")
_BOXED = re.compile(r"(?:\$\$?|\\[(\[]) ?(\\boxed\{.*\}) ?(?:\$\$?|\\[)\]])|(\\boxed\{.*\})", re.DOTALL)
_LATEX = {
    r"\times": "×",
    r"\rightarrow": "→",
    r"\leftrightarrow": "↔",
    r"\to": "→",
    r"\land": "∧",
    r"\lor": "∨",
    r"\neg": "¬",
    r"\circ": "°",
    r"\left": "",
    r"\right": "",
    **dict.fromkeys(("\\ ", r"\,", r"\;"), " "),
}
_COMMAND = re.compile(r"(?:\^(?=\\circ))?(\\[a-z]+|\\[ ,;])")


def own_turn(check: Puzzle, completion: str) -> Turn:
    answered = partial(_answered, check)
    return last_turn(completion, answered, thinking=check.thinking, stop=check.stop, prompt=check.question)


def final_answer(check: Puzzle, turn: Turn) -> Found:
    """The last marked answer, whole, or else the whole reply if the check allows that. Raises `NoAnswer`."""
    if found := _marked(check, turn):
        return found
    if check.answer != "auto":
        raise NoAnswer(NOT_FOUND[check.answer])
    if turn.is_cut_off or not turn.text.strip():
        raise NoAnswer("the reply is empty or unfinished")
    return Found(_unwrapped(turn.text), Place.SENTENCE)


def is_hedged(found: Found) -> bool:
    return found.denied or found.are_alternatives or any(guess != found.text for guess in found.guesses)


def _answered(check: Puzzle, text: str) -> Answered:
    with suppress(NoAnswer):
        if _marked(check, Turn(text)):
            return Answered.MARKED
    text = text.strip()
    return Answered.WITH_VALUE if check.answer == "auto" and text and "\n" not in text else Answered.NO


def _marked(check: Puzzle, turn: Turn) -> Found | None:
    """The finder looks inside tags for a statement, as it does in prose, but a grid or a plan must be taken whole.

    So it is shown a number in place of what each pair of tags holds, and decides only which mark is the final answer.
    """
    mode = "marked" if check.answer == "auto" else check.answer
    text, held = _with_numbered_tags(turn.text) if mode in ("marked", "tags") else (turn.text, {})
    found = next(candidates(text, mode, check.question, cut_off=turn.is_cut_off), None)
    if not (found and found.text):
        return None
    unmarked = _without_latex if found.place is Place.BOX else _unwrapped
    guesses = tuple(held.get(guess, unmarked(guess)) for guess in found.guesses)
    return replace(found, text=held.get(found.text, unmarked(found.text)), guesses=guesses)


def _with_numbered_tags(text: str) -> tuple[str, dict[str, str]]:
    """The text with a number in each of its last pairs of tags, and what each number stands for."""
    numbers: dict[str, str] = {}
    pieces = text.rsplit(_CLOSING, MAX_MARKS)
    for place, piece in enumerate(pieces[:-1]):
        before, opened, content = piece.rpartition(_OPENING)
        if opened and not _MENTION.fullmatch(content):
            number = numbers.setdefault(_unwrapped(content), str(_FIRST_NUMBER + len(numbers)))
            pieces[place] = before + opened + number
    return _CLOSING.join(pieces), {number: content for content, number in numbers.items()}


def _unwrapped(text: str) -> str:
    """The text, or what it holds if it is all one fenced block or one box."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        return fenced[1].strip()
    if (boxed := _BOXED.fullmatch(text)) and (box := boxed[1] or boxed[2]):
        start = box.index("{") + 1
        if closing_brace(box, start, len(box)) == len(box) - 1:
            return _without_latex(box[start:-1])
    return text


def _without_latex(text: str) -> str:
    if len(text) > _LONGEST_LATEX:
        return text
    return _COMMAND.sub(lambda command: _LATEX.get(command[1], command[0]), without_text_commands(text)).strip()
