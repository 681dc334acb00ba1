"""Read which options a piece of text chooses."""

from __future__ import annotations

import re

from workers.math.normalize import normalize

_MAX_LENGTH = 1000

_MARKUP = re.compile(r"\\(?:text[a-z]{0,6}|math[a-z]{2}|mbox|boxed|fbox|left|right|q?quad)\b|\\[ ,;]|[{}*_~\"]")
_LEAD_IN = re.compile(
    r"(?:(?:the|correct|final|answers?|is|options?|choices?|letter|therefore|clearly|most likely|likely|probably)\b"
    r"|[ :,]|选项|选)*",
    re.IGNORECASE,
)
# A bare "A" or "I" before an ordinary word is English, and a bare letter before an operator is a variable.
_OPTION = re.compile(
    r"""[(\[]\ ?([A-Za-z])\ ?[)\]]
    |([A-J]{2,10}|[a-j])(?=[).]?$|\))\)?
    |(?![AI]\ (?!and\b|or\b|is\b|because\b|since\b|as\b)[a-z]|I')([A-Z])(?![A-Za-z0-9]|\ ?[=^+<>]|-\w)\)?""",
    re.VERBOSE,
)
_SEPARATOR = re.compile(r" ?(?:[,;&] ?)?(?:and )?(?:options? |选项)?")
_REASON = re.compile(r"\b(?:because|since|not|both|neither|while|whereas|rather than|as)\b|因为", re.IGNORECASE)
_RIVAL = re.compile(
    r"(?<![A-Za-z])\([A-J]\)|(?:^| )[A-J][).:] |^ ?/ ?[A-J]\b"
    r"|\b(?:[Oo]r|maybe|perhaps|possibly|also|could be|might be),? (?:option |maybe |perhaps )?\(?[A-J]\b"
)
_MENTION = re.compile(
    r"(?:\b(?:[Oo]ptions?|[Cc]hoices?|is|are|be|choose|pick|select|with):? |选项?|[是为])(?=[(\[]?[A-Z])"
    r"|(?<!\w)(?=\([A-J]\))"
)
_DENIAL = re.compile(r"\b(?:not|incorrect|wrong|false|eliminat\w+|rule[ds]? out|if)\b|n't|不|错|\?$", re.IGNORECASE)
_OPENING = re.compile(r"\s{0,9}\*{0,2}\(?[A-J](?:[).]|\*{0,2}\n)")
_OPTION_LINE = re.compile(r"^[ *-]{0,4}\(?([A-J])[).:]", re.MULTILINE)


class Hedged(Exception):
    """The text offers several options as alternatives."""


def letters_at_start(text: str) -> str | None:
    """The sorted letters that the text begins with, as in "B", "(B) 42" or "A and C"."""
    return _letters(_plain(text))


def letters_in_sentence(sentence: str, context: str) -> str | None:
    """The letters that a closing sentence settles on, as in "So option B is correct."."""
    # The last line of a list of the options chooses nothing.
    listed = len(set(_OPTION_LINE.findall(context[-_MAX_LENGTH:]) + _OPTION_LINE.findall(context[:_MAX_LENGTH]))) > 1
    if listed and _OPTION_LINE.match(sentence):
        return None
    letters = _mentioned(sentence)
    # "B. Paris", and then the reasons.
    if not letters and not listed and len(context) <= _MAX_LENGTH and _OPENING.match(context):
        return _mentioned(context.strip().partition("\n")[0])
    return letters


def _mentioned(sentence: str) -> str | None:
    text = _plain(sentence)
    if _DENIAL.search(text):
        return None
    starts = [0, *(mention.end() for mention in _MENTION.finditer(text))][:10]
    chosen = [letters for start in starts if (letters := _letters(text[start:]))]
    if not all(set(letters) <= set(chosen[0]) for letters in chosen):
        raise Hedged
    return chosen[0] if chosen else None


def gold_letters(gold: str | list[str]) -> str | None:
    parts = [_plain(part) for part in (gold if isinstance(gold, list) else [gold])]
    try:
        letters = [
            _letters(part.upper() if re.fullmatch(r"[a-j](?:, ?[a-j])*|[a-z]", part) else part) for part in parts
        ]
    except Hedged:
        return None
    return "".join(sorted({letter for each in letters for letter in each or ""})) if letters and all(letters) else None


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", normalize(" ".join(text.split())[:_MAX_LENGTH])).split())


def _letters(text: str) -> str | None:
    lead_in = _LEAD_IN.match(text)
    position = end = lead_in.end() if lead_in else 0
    letters = ""
    while option := _OPTION.match(text, position):
        letters += option[option.lastindex or 0].upper()
        end = option.end()
        separator = _SEPARATOR.match(text, end)
        position = separator.end() if separator else end
    if not letters:
        return None
    if _RIVAL.search(_REASON.split(text[end:], maxsplit=1)[0]):
        raise Hedged
    return None if re.match(r" is (?:not|incorrect|wrong|false)", text[end:]) else "".join(sorted(set(letters)))
