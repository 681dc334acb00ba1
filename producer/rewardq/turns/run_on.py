"""Find where a model that has answered goes on to make up the next question."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import islice

from rewardq.code_spans import CodeBlocks
from rewardq.reasoning import start_of_reply
from rewardq.turns.labels import ANY_LABEL, LEAD, NUMBER, PART_OF_A_REPLY, PROMPT_READ, QUESTION_READ, REPLY_LABEL
from rewardq.turns.other_matters import may_ask, other_questions

_MOST_LABELS = 2000
_USUAL = (
    "Question|QUESTION|Problem|PROBLEM|Exercise|Instruction|Q|Human|HUMAN|User|USER|Student"
    "|Frage|Pregunta|Pergunta|Domanda|Вопрос|问题|問題|题目|質問|질문|문제"
)
_LABEL_END = rf"(?:{NUMBER}[*_ ]{{0,3}}[:：]| ?\d{{1,4}}\.(?!\d)|{NUMBER}[*_ ]{{0,3}}\r?(?=\n))"
# Where an end token was dropped in decoding, the label follows the answer on the same line.
_AFTER_SENTENCE = re.compile(
    ":(?<=[nmrQ]:)(?:{})".format(
        "|".join(
            rf"(?<=[.!?。$}}>]{space}{label}:)"
            for label in ("Question", "Problem", "Human", "User", "Q")
            for space in ("", " ")
        )
    )
)
_LOOKS_BACK = re.compile(
    r"[ *_]{0,4}(?:[a-z]|(?:This|That|It|My|I|The (?:code|above|solution|approach))\b(?! (?:ha|takes|costs)))"
)
"""After "Problem:", it finds fault with the answer so far."""
_END_OF_QUESTION = re.compile(r"\n\n|(?<=\?)\n")
_WORD = re.compile(r"[^\W\d_]{3,}")
_DIGITS = re.compile(r"\d+")


class Answered(IntEnum):
    """How plainly a text gives an answer."""

    NO = 0
    IN_WORDS = 1
    WITH_VALUE = 2
    MARKED = 3


def question_labels(text: str, thinking: bool, prompt: str | None) -> Iterator[tuple[int, int]]:
    """The span of each label that may start a question, after the reasoning and outside code."""
    lines = _line_pattern(_label_in(prompt) if prompt else "")
    has_usual = lines.search(text) or _AFTER_SENTENCE.search(text)
    if not (has_usual or may_ask(text)):
        return
    start = start_of_reply(text, thinking)
    spans = other_questions(text, start, prompt)
    if has_usual:
        colons = _AFTER_SENTENCE.finditer(text, start)
        inline = ((colon.start() - _label_length(colon), colon.end()) for colon in colons)
        spans = iter(heapq.merge((line.span() for line in lines.finditer(text, start)), inline, spans))
    blocks = None
    for span in islice(spans, _MOST_LABELS):
        if blocks is None:
            blocks = CodeBlocks(text)
            blocks.restart_at(start)
        if not blocks.contain(span[0], must_close=True):
            yield span


def starts_new_question(text: str, span: tuple[int, int], before: str, answered: Answered, prompt: str | None) -> bool:
    """Whether the label starts a question of the model's making. `before` is its reply up to there."""
    label, rest = text[span[0] : span[1]], text[span[1] : span[1] + 4 * QUESTION_READ]
    is_the_prompts = bool(prompt and _label_in(prompt) and _label_in(prompt) in label)
    if not is_the_prompts and (_goes_on_an_outline(label, before) or (_LOOKS_BACK.match(rest) and "Problem" in label)):
        return False
    if answered is Answered.MARKED:
        return True
    reply = REPLY_LABEL.search(rest)
    asked = _END_OF_QUESTION.split(rest[: reply.start() if reply else None].strip(), maxsplit=1)[0][:QUESTION_READ]
    if asked and _restates(asked, before, prompt, is_answered=bool(reply)):
        return False
    if answered:
        return not asked or "?" in asked or bool(_WORD.search(asked.partition("\n")[0]) or reply)
    return is_the_prompts or bool(reply and reply["speaker"])


def last_question(prompt: str) -> tuple[str, str]:
    """The worked examples of a prompt, and its last question."""
    labels = [line.start() for line in _line_pattern(_label_in(prompt)).finditer(prompt)]
    start = max([0, *labels, prompt.rfind("<|im_start|>user")])
    return prompt[:start], prompt[start:]


def _goes_on_an_outline(label: str, before: str) -> bool:
    """Whether it is the "Problem 2" of a reply that has a "Problem 1" among its own headings."""
    number = _DIGITS.search(label)
    return bool(number and f"{label[: number.start()]}1" in before.lstrip())


def _restates(asked: str, before: str, prompt: str | None, *, is_answered: bool) -> bool:
    """Whether the model only repeats the question that it was asked, as it may before it solves it."""
    if not prompt:
        return not is_answered and set(_DIGITS.findall(asked)) <= set(_DIGITS.findall(before[-PROMPT_READ:]))
    question = last_question(prompt[-PROMPT_READ:])[1].lower()
    words = _WORD.findall(asked.lower())
    has_its_numbers = set(_DIGITS.findall(asked)) <= set(_DIGITS.findall(question))
    return has_its_numbers and 2 * sum(word in question for word in words) >= len(words)


def _label_length(colon: re.Match[str]) -> int:
    before = colon.string[max(colon.start() - 8, 0) : colon.start()]
    return len(before) - max(at for at, letter in enumerate(before) if letter.isupper())


@lru_cache(maxsize=256)
def _label_in(prompt: str) -> str:
    """The label with which the prompt starts its questions: the first that it repeats, or that a reply's follows."""
    prompt = prompt[-PROMPT_READ:].rstrip()
    if prompt.count(":") + prompt.count("：") < 2:
        return ""
    counts = Counter(ANY_LABEL.findall(prompt))
    ends_with_label = prompt.endswith((":", "：")) and len(counts) > 1
    labels = [label for label in counts if not PART_OF_A_REPLY.search(label)]
    repeated = [label for label in labels if counts[label] > 1]
    return str((repeated or (labels if ends_with_label else []) or [""])[0])


@lru_cache(maxsize=256)
def _line_pattern(label: str) -> re.Pattern[str]:
    names = f"{_USUAL}|{re.escape(label)}" if label else _USUAL
    initials = "".join(name[0] for name in names.split("|"))
    return re.compile(rf"\n(?=[ #*_\[N{initials}]){LEAD}(?:(?:(?:New|Next) )?(?:{names}){_LABEL_END}|\[(?:{names})\])")
