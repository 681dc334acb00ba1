"""Take the model's own turns out of a flat transcript, in linear time."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rewardq.code_spans import CodeBlocks, is_quoted, is_spoken_of
from rewardq.reasoning import without_end_tokens

_MOST_MARKS = 2000
"""A transcript with more marks than this is stuck in a loop, and the rest of it is dropped."""
_OTHERS = "user|system|developer|tool|ipython|function|environment|observation"
_OWN = "assistant|model"
_TOOL_TAGS = (
    r"(?:\w{1,12}:)?(?i:(?:tool|function)_?(?:call|use|response|result|output)s?)"
    "|search|information|interpreter|observation"
)


def _role(names: str, more: str) -> str:
    """The marks with which chat templates start a turn of these speakers, each without its first character."""
    return (
        rf"(?:\|im_start\|>|start_of_turn>|\|turn>|seed:bos>)(?:{names})\b(?:<\|im_sep\|>|\n)?"
        rf"|\|start_header_id\|>(?:{names})<\|end_header_id\|>|[|｜](?:im_)?(?i:{names})[|｜]>|{more}"
    )


_OWN_ROLE = _role(_OWN, r"\|start\|>assistant|\|CHATBOT_TOKEN\|>")
_OTHER_ROLE = _role(_OTHERS, r"\|start\|>(?!assistant)\w|\|(?:USER|SYSTEM)_TOKEN\|>")
# A group's name says what its mark does.
_TAGS = re.compile(
    r"<(?=[^<> ]{2,48}>)(?:(?P<end_of_text>\|end_?of_?text\|>)"
    r"|(?P<end>\|(?:im_end|eo[tm](?:_id)?|end|return|call|END_OF_TURN_TOKEN)\|>|｜end▁of▁sentence｜>|/s>"
    r"|(?:seed:)?eos>|end_of_turn>|turn\|>)"
    rf"|(?P<own>{_OWN_ROLE})|(?P<other>{_OTHER_ROLE})"
    rf"|(?P<tool>(?:{_TOOL_TAGS})>|[|｜]tool[▁_](?:call|output)s?[▁_](?:section_)?begin[|｜]>"
    r"|\|tool_(?:call|response)>|\|python_tag\|>)"
    r"|(?P<output>/(?:code|python)>\s{0,9}<(?:output|result)>))"
)
_BRACKETS = re.compile(
    r"\[(?:(?P<end>EOS\]|\|endofturn\|\]|e~\[)|(?P<own>/INST\])|(?P<other>INST\])|(?P<tool>TOOL_(?:CALLS|RESULTS)\]))"
)
# Decoded without special tokens, a role mark is the bare name of the role.
_LINES = re.compile(
    rf"(?<![ \t])(?:(?P<bare_own>{_OWN})|(?P<bare_other>{_OTHERS}))\n|(?P<output>```output\n)"
    r"|\n(?P<tool>Action(?: Input)?:|Observation:|Tool(?: (?i:output|response|result))?:)"
)
_HAS_LINES = re.compile(
    r"\n(?:Action|Observation|Tool|(?<=[rtl]\n)(?:(?<=user\n)|(?<=tool\n)|(?<=assistant\n)|(?<=output\n)))"
)
"""It is many times quicker than `_LINES`, as it looks only at the ends of lines."""
_TOOL_ENDS = {
    # The start of a mark, and the pattern of what ends its call or output. A plain tag ends with its closing tag.
    "<|tool_call>": r"<tool_call\|>",
    "<|tool_response>": r"<tool_response\|>",
    "<|python_tag|>": r"(?=<\|eo[mt]_id\|>)",
    "<information>": r"</information>|(?=<think>)",  # Search-R1 cuts a long one short, closing tag and all
    "[TOOL_CALLS]": r"(?=</s>|\[TOOL_RESULTS\])",
    "[TOOL_RESULTS]": r"\[/TOOL_RESULTS\]",
    "```output": r"(?<=\n)```",
    "</": r"</(?:output|result)>",
    "\nAction": r"(?=\n(?:Thought|Final Answer):)",
    "\nObservation": r"\n\n|(?=\n(?:Thought|Final Answer):|</think|(?<!tion:)(?<!tion: )\n```\w)",
    "\nTool": r"\nAssistant:",
}
_END_OF_CALL = re.compile(rf"(?:```|<end_(?:code|action)>|</(?:code|python|{_TOOL_TAGS})>)\s*$")
_STARTS_CALL = re.compile(r"\s*[{\[<]|[ \t]*\r?\n")
_REPLY_LINE = re.compile(rf"\n(?:{_OWN})(?:\n|$)|assistant\n\n")
_SPECIAL_TOKENS = re.compile(r"(?:\s+|<[|｜][^<>\s]{1,48}[|｜]>){0,64}")


class Stretch(NamedTuple):
    """Text that the model wrote without interruption."""

    text: str
    is_reply: bool
    """It follows a role mark. Otherwise it starts the completion, or goes on after a tool."""


def own_stretches(transcript: str, stop: Sequence[str]) -> tuple[list[Stretch], bool]:
    """What the model wrote up to the end of its text, and whether it went on after that."""
    patterns = [_TAGS] if "<" in transcript and _TAGS.search(transcript) else []
    if "[" in transcript and _BRACKETS.search(transcript):
        patterns.append(_BRACKETS)
    if _HAS_LINES.search(transcript):
        patterns.append(_LINES)
    if stop and (present := [string for string in stop if string in transcript]):
        patterns.insert(0, re.compile(f"(?P<stop>{'|'.join(map(re.escape, present))})"))
    if not patterns:
        return [Stretch(transcript, False)], False
    marks = heapq.merge(*(pattern.finditer(transcript) for pattern in patterns), key=re.Match.start)
    return _Reader(transcript).read(marks)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._blocks: CodeBlocks | None = None
        self._last_reply: int | None = None
        self._missing: set[str] = set()
        self._stretches: list[Stretch] = []
        self._pieces: list[str] = []
        self._is_reply = False
        self._position = 0
        self._speaker = "model"
        """Who writes from `_position` on: `model`, `other`, `tool`, or `nobody` after an end token."""

    def read(self, marks: Iterator[re.Match[str]]) -> tuple[list[Stretch], bool]:
        for mark in islice(marks, _MOST_MARKS):
            if mark.start() < self._position or not self._counts(mark):
                continue
            action = str(mark.lastgroup).removeprefix("bare_")
            if self._speaker == "nobody" and not _SPECIAL_TOKENS.fullmatch(self._text, self._position, mark.start()):
                return self._stretches, True
            if action in ("stop", "end_of_text"):
                # A closing tag or brace at which the user stops is still part of the answer.
                self._end_stretch(mark.end() if mark[0].lstrip().startswith(("</", "}")) else mark.start())
                return self._stretches, bool(without_end_tokens(self._text[mark.end() :]))
            if action in ("tool", "output"):
                self._skip_tool(mark)
            else:
                self._end_stretch(mark.start())
                self._is_reply = action == "own"
                self._hand_to({"own": "model", "end": "nobody"}.get(action, action), mark.end())
        if (surplus := next(marks, None)) and surplus.start() >= self._position:
            self._end_stretch(surplus.start())
            return self._stretches, bool(without_end_tokens(self._text[surplus.start() :]))
        self._end_stretch(len(self._text))
        return self._stretches, self._speaker == "nobody" and bool(without_end_tokens(self._text[self._position :]))

    def _counts(self, mark: re.Match[str]) -> bool:
        """Whether the mark is one of the transcript, and not code, a mention, or a part of what someone else says."""
        action, start = str(mark.lastgroup), mark.start()
        if self._speaker in ("other", "tool"):
            return action.endswith("own")
        if action == "stop" or self._speaker == "nobody":
            return True
        if action.startswith("bare_") and not self._is_role_name(mark):
            return False
        if mark[0] == "\nObservation:" and not _END_OF_CALL.search(self._text[max(start - 60, 0) : start]):
            return False  # with no call before it, it is the model's own remark
        if mark[0] == "</s>" and "<s>" in self._text[max(self._position, start - 200) : start]:
            return False  # struck-out text
        if is_quoted(mark) or is_spoken_of(mark):
            return False
        self._blocks = self._blocks or CodeBlocks(self._text)
        return not self._blocks.contain(start, must_close=True)

    def _is_role_name(self, mark: re.Match[str]) -> bool:
        """A bare name starts a turn on a line of its own, or after other text if the model replies later on."""
        before = self._text[mark.start() - 1 : mark.start()]
        if mark[0] == "model\n" or before.isalpha() or before == "_":
            return False
        if before in ("", "\n", ">") and mark[0] in ("user\n", "assistant\n"):
            return True
        if self._last_reply is None:
            self._last_reply = max((line.start() for line in _REPLY_LINE.finditer(self._text)), default=-1)
        return self._last_reply >= mark.end() - 1 or self._text.startswith("<tool_", mark.end())

    def _skip_tool(self, mark: re.Match[str]) -> None:
        """Go on after the call or output. One that never ends lasts until the model's next turn."""
        end = self._find(_end_of(mark[0]), mark.end())
        if mark[0].startswith("\n"):  # such a label is also ordinary prose
            reply = "\nObservation:" if mark[0].startswith("\nAction") else "\nAssistant:" * (mark[0] == "\nTool:")
            if reply and not self._find(reply, mark.end()):
                return
            end = end or (None if reply else self._find("\n\n", mark.end()))
        elif not end and mark.lastgroup == "tool" and not _surely_starts_tool(mark):
            return
        if mark.lastgroup == "output" and end and self._speaker == "model":  # the model's text goes on around it
            closing_tag = mark[0][: mark[0].find(">") + 1]
            self._pieces.append(self._text[self._position : mark.start()] + closing_tag)
        else:
            self._end_stretch(mark.start())
            self._is_reply = False
        self._hand_to("model" if end else "tool", (end or mark).end())

    def _find(self, pattern: str, start: int) -> re.Match[str] | None:
        found = None if pattern in self._missing else re.compile(pattern).search(self._text, start)
        if not found:
            self._missing.add(pattern)
        return found

    def _end_stretch(self, end: int) -> None:
        if self._speaker == "model":
            self._stretches.append(Stretch("".join([*self._pieces, self._text[self._position : end]]), self._is_reply))
            self._pieces = []

    def _hand_to(self, speaker: str, position: int) -> None:
        self._speaker, self._position = speaker, position
        self._blocks = self._blocks or CodeBlocks(self._text)
        self._blocks.restart_at(position)


def _end_of(opening: str) -> str:
    if "begin" in opening:
        return re.escape(opening.replace("begin", "end"))
    special = (pattern for start, pattern in _TOOL_ENDS.items() if opening.startswith(start))
    return next(special, re.escape("</" + opening[1:]))


def _surely_starts_tool(mark: re.Match[str]) -> bool:
    """Whether a mark that nothing closes still starts a call or an output. A plain tag may be an ordinary word."""
    is_plain_tag = mark[0][0] == "<" and mark[0][1].isalpha()
    return not is_plain_tag or "call" not in mark[0].lower() or bool(_STARTS_CALL.match(mark.string, mark.end()))
