"""`rewardq select`: keep the prompts that are worth training on, or the completions that are right."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from rewardq.display.phrases import counted
from rewardq.errors import InvalidInput
from rewardq.offline.chat_rows import conversation
from rewardq.offline.grader import GradedRow, Grader
from rewardq.offline.spool import Spool, key_of
from rewardq.results import Flag, Verdict
from rewardq.tables import experience
from rewardq.tables.copying import copying
from rewardq.tables.reading import Inputs
from rewardq.tables.writing import writing_any

_PROMPTS_LEFT_OUT = {
    "always_right": "always right",
    "always_wrong": "always wrong",
    "outside_bounds": "with another pass rate",
    "never_graded": "with no graded sample",
}
_COMPLETIONS_LEFT_OUT = {
    "repeats": "repeated",
    "past_limit": "past the limit for a prompt",
    Flag.CUT_OFF.value: "cut off",
    Flag.RAN_ON.value: "that ran on past their turn",
}


class PassRates(Struct, frozen=True):
    """The pass rates to keep. A bound that is given counts as inside, and one that is not leaves out only 0 or 1."""

    lowest: float | None = None
    highest: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= (self.lowest or 0) <= (1 if self.highest is None else self.highest) <= 1:
            raise InvalidInput("--min-pass-rate and --max-pass-rate must be from 0 to 1, and in that order")

    def closed(self) -> PassRates:
        """The same, with 0 and 1 inside unless a bound says otherwise."""
        return PassRates(self.lowest or 0, 1 if self.highest is None else self.highest)

    def outcome(self, correct: int, graded: int) -> str:
        """`kept`, or why the prompt is not."""
        if not graded:
            return "never_graded"
        rate = correct / graded
        is_above = (rate > 0 or self.highest == 0) if self.lowest is None else rate >= self.lowest
        is_below = (rate < 1 or self.lowest == 1) if self.highest is None else rate <= self.highest
        if is_above and is_below:
            return "kept"
        return "always_right" if rate == 1 else "always_wrong" if rate == 0 else "outside_bounds"


class Selection:
    """Writes the selection, and then says what it kept and what it left out."""

    def __init__(self, grader: Grader, inputs: Inputs, out: str, *, restart: bool) -> None:
        if inputs.include(out):
            raise InvalidInput(f"{out} is an input; write the selection to another file")
        self._grader, self._inputs, self._out, self._restart = grader, inputs, out, restart
        self._prompts: Counter[str] = Counter()
        self._completions: Counter[str] | None = None
        self._rows = self._most_samples = 0

    def write_prompts(self, rates: PassRates) -> None:
        output = copying(self._out, self._inputs.paths, self._grader.layout.own_columns)
        with self._grader.running(self._out, output, restart=self._restart) as (copier, grade):
            for graded in self._within(rates, self._readable(grade(self._inputs), lambda one: copier.expect(one.row))):
                if graded.is_logged:
                    experience.copy_stored(graded.row, self._out)
                copier.write(graded.row)
                self._rows += 1

    def write_right(self, rates: PassRates, most: int | None) -> None:
        """Write at most `most` right completions of each prompt, whose pass rate must be within the bounds given."""
        self._completions = counts = Counter[str]()
        with (
            self._grader.running(self._out, writing_any(self._out), restart=self._restart) as (write, grade),
            Spool[None]() as written,
        ):
            rows = self._readable(grade(self._inputs), lambda _: None)
            for graded in rows if rates == PassRates() else self._within(rates.closed(), rows):
                for prompt, reply in self._right_ones(graded, counts):
                    of_prompt = key_of(prompt)
                    its = key_of(of_prompt, [message | {"content": _trimmed(message["content"])} for message in reply])
                    if its in written:
                        counts["repeats"] += 1
                    elif most is not None and written.count(of_prompt) >= most:
                        counts["past_limit"] += 1
                    else:
                        counts["prompts"] += of_prompt not in written
                        written.add(of_prompt, None)
                        written.add(its, None)
                        source = {} if graded.source is None else {"data_source": graded.source}
                        write({"id": graded.id, **source, "messages": prompt + reply})
                        self._rows += 1

    def figures(self) -> dict[str, Any]:
        found = {"rows": self._rows, "prompts": self._prompts["kept"]}
        found |= {name: self._prompts[name] for name in _PROMPTS_LEFT_OUT}
        if self._completions is not None:
            found |= {name: self._completions[name] for name in ("prompts", *_COMPLETIONS_LEFT_OUT)}
        return found | {"ungraded": self._grader.ungraded, "malformed_rows": self._grader.malformed}

    def text(self) -> str:
        figures = self.figures()
        if self._completions is None:
            kept = f"kept {figures['prompts']:,} of {counted(self._prompts.total(), 'prompt')}"
            kept += f", in {counted(self._rows, 'row')}" * (self._rows != figures["prompts"])
        else:
            kept = f"kept {counted(self._rows, 'right completion')} of {counted(figures['prompts'], 'prompt')}"
        lines = [kept]
        for what, reasons in (("prompts", _PROMPTS_LEFT_OUT), ("right completions", _COMPLETIONS_LEFT_OUT)):
            if counts := [f"{figures[name]:,} {why}" for name, why in reasons.items() if figures.get(name)]:
                lines.append(f"{what} left out: {', '.join(counts)}")
        if self._most_samples == 1:
            lines.append("no prompt has two graded samples; if a prompt has several rows, name their column with --id")
        if figures["ungraded"]:
            lines.append(f"ungraded samples, which count as neither right nor wrong: {figures['ungraded']:,}")
        if figures["malformed_rows"]:
            lines.append(f"malformed rows: {figures['malformed_rows']:,}")
        return "\n".join(lines)

    def _readable(self, rows: Iterable[GradedRow], see: Callable[[GradedRow], None]) -> Iterator[GradedRow]:
        for graded in rows:
            if graded.results:
                see(graded)
                yield graded
        if self._grader.malformed + self._grader.skipped and not self._grader.graded_rows:
            raise InvalidInput(f"no row could be scored, so {self._out} is not written")

    def _within(self, rates: PassRates, rows: Iterable[GradedRow]) -> Iterator[GradedRow]:
        """The rows of the prompts whose pass rate is wanted, in order.

        A prompt may have more rows in a log or in a file of one sample a line, so these wait on disk for the end.
        """
        with Spool[GradedRow]() as waiting, Spool[tuple[int, int]]() as tallies, Spool[None]() as kept:
            is_waiting = False
            for graded in rows:
                verdicts = [result.verdict for result in graded.results if result.reward is not None]
                tally = verdicts.count(Verdict.CORRECT), len(verdicts)
                key = _prompt_of(graded)
                if is_waiting := is_waiting or key != graded.number:
                    waiting.add(graded.number, graded)
                    tallies.add(key, tally)
                elif self._keeps(rates, [tally]):
                    yield graded
            for key in tallies.distinct_keys():
                if self._keeps(rates, tallies.get(key)):
                    kept.add(key, None)
            yield from (graded for graded in waiting.values() if _prompt_of(graded) in kept)

    def _keeps(self, rates: PassRates, tallies: Iterable[tuple[int, int]]) -> bool:
        correct, graded = map(sum, zip(*tallies, strict=True))
        outcome, self._most_samples = rates.outcome(correct, graded), max(self._most_samples, graded)
        self._prompts[outcome] += 1
        return outcome == "kept"

    def _right_ones(self, graded: GradedRow, counts: Counter[str]) -> Iterator[tuple[Any, Any]]:
        """The messages of each right completion, except those that would teach a model not to end its turn."""
        if not any(result.verdict is Verdict.CORRECT for result in graded.results):
            return
        layout = self._grader.layout
        try:
            columns = layout.described(graded.row)
            completions = layout.as_written(columns)
            if len(completions) != len(graded.results):
                raise InvalidInput(f"the row has {len(completions)} completions for {len(graded.results)} results")
            for completion, result in zip(completions, graded.results, strict=True):
                if result.verdict is not Verdict.CORRECT:
                    continue
                if ending := next((flag for flag in result.flags if flag in _COMPLETIONS_LEFT_OUT), None):
                    counts[ending] += 1
                else:
                    yield conversation(columns, completion)
        except InvalidInput as error:
            raise InvalidInput(f"{graded.row.where}: {error}") from None


def _prompt_of(graded: GradedRow) -> bytes | int:
    """What the row shares with the other rows of its prompt. A row of several completions is a whole prompt."""
    may_have_more = graded.is_logged or len(graded.results) == 1
    return (may_have_more and (graded.prompt or graded.group)) or graded.number


def _trimmed(content: Any) -> Any:
    return content.strip() if isinstance(content, str) else content
