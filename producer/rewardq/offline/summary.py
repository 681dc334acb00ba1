"""The summary that `rewardq score` prints at the end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rewardq.display.escaping import plain
from rewardq.offline.estimators import Outcome
from rewardq.offline.evaluation import Evaluation, four_places, interval_text
from rewardq.offline.grader import GradedRow, Grader
from rewardq.offline.regrouping import results_of
from rewardq.offline.sections import percent
from rewardq.offline.spool import Spool
from rewardq.results import Flag, Result
from rewardq.tally import Tally

_Scope = tuple[str, str]
"""The rows of one file, of one source, or all."""
_ALL: _Scope = "", "all"
_FILES, _SOURCES = "files", "data_sources"
_EVALUATION_HEAD = ("source", "cut off", "ungraded", "k", "prompts", "pass@k", "95% interval", "maj@k", "95% interval")


class _RowTally(Tally):
    """Adds the figures that go by row and by prompt."""

    def __init__(self, ks: Sequence[int]) -> None:
        super().__init__()
        self.rows = 0
        self.evaluation = Evaluation(ks)
        self._row_means = 0.0

    def add_row(self, results: Sequence[Result], outcome: Outcome) -> None:
        self.rows += 1
        self.add(results)
        self.evaluation.metrics.see(len(results), outcome)
        if rewards := [result.reward for result in results if result.reward is not None]:
            self.add_group(rewards)
            self._row_means += sum(rewards) / len(rewards)

    def figures(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "completions": self.samples,
            "ungraded": self.samples - self.graded,
            "ungraded_share": (self.samples - self.graded) / (self.samples or 1),
            "cut_off_share": self.share(Flag.CUT_OFF.value),
            "flat_rows": self.flat_groups,
            "mean_reward": self.mean_reward,
            "test_score": self._row_means / self.groups if self.groups else None,
            **self.evaluation.figures(),
            "verdicts": self.verdicts,
        }


class Summary:
    """Call `counting` and then `finish` inside its `with` block, during which each group's outcome is kept on disk."""

    def __init__(self, grader: Grader, ks: Sequence[int]) -> None:
        self._grader = grader
        self._tallies: defaultdict[_Scope, _RowTally] = defaultdict(partial(_RowTally, ks))
        self._by_prompt = Spool[tuple[bool, dict[_Scope, Outcome]]]()
        self._spans_files = False
        self.ungrouped = 0
        """The prompts that came as several groups of one, which the user may have meant as one group."""

    def __enter__(self) -> Summary:
        return self

    def __exit__(self, *details: object) -> None:
        self._by_prompt.__exit__(*details)

    @property
    def exit_status(self) -> int:
        whole = self._tallies[_ALL]
        return 2 if self._grader.malformed else 1 if whole.graded < whole.samples else 0

    def counting(self, groups: Iterable[list[GradedRow]]) -> Iterator[list[GradedRow]]:
        for group in groups:
            if group[0].is_readable:
                self._add(group, results_of(group))
            yield group

    def finish(self) -> None:
        for prompt in self._by_prompt.distinct_keys():
            by_scope: defaultdict[_Scope, list[Outcome]] = defaultdict(list)
            lone = 0
            for is_lone, outcomes in self._by_prompt.get(prompt):
                lone += is_lone
                for scope, outcome in outcomes.items():
                    by_scope[scope].append(outcome)
            self.ungrouped += lone > 1
            for scope, groups in by_scope.items():
                self._tallies[scope].evaluation.add_prompt(groups)

    def figures(self) -> dict[str, Any]:
        return {
            **self._tallies[_ALL].figures(),
            **{f"{note}_rows": rows for note, rows in self._notes().items()},
            **{
                part: {name: tally.figures() for (its, name), tally in self._tallies.items() if its == part}
                for part in (_FILES, _SOURCES)
            },
        }

    def text(self) -> str:
        figures = self.figures()
        totals = [
            (
                name,
                f"{its['rows']:,}",
                f"{its['completions']:,}",
                four_places(its["mean_reward"]),
                f"{its['flat_rows']:,}",
            )
            for name, its in _with_all(figures[_FILES], figures)
        ]
        verdicts = [(name, f"{n:,}", f"{n / figures['completions']:.1%}") for name, n in figures["verdicts"].items()]
        named = [
            f"{metric}/{plain(name, keep='')}: {four_places(its[metric])}"
            for name, its in figures[_SOURCES].items()
            for metric in ("test_score", *its["intervals"])
        ]
        parts = figures[_SOURCES] or ({} if self._spans_files else figures[_FILES])
        evaluation = [line for name, its in _with_all(parts, figures) for line in _evaluation_lines(name, its)]
        has_votes = any(line[-2] for line in evaluation)
        blocks = [
            table(("file", "rows", "completions", "mean reward", "flat rows"), totals),
            table(("verdict", "count", "share"), verdicts),
            "\n".join(named),
            table(
                _EVALUATION_HEAD[: None if has_votes else -2],
                [line[: None if has_votes else -2] for line in evaluation],
            ),
            "\n".join(f"{note.replace('_', ' ')} rows: {rows:,}" for note, rows in self._notes().items() if rows),
        ]
        return "\n\n".join(block for block in blocks if block)

    def _notes(self) -> dict[str, int]:
        rows = self._grader
        return {
            "malformed": rows.malformed,
            "skipped": rows.skipped,
            "resumed": rows.resumed,
            "already_scored": rows.reused,
        }

    def _add(self, group: Sequence[GradedRow], results: list[Result]) -> None:
        first, whole = group[0], Outcome.of(results)
        parts: dict[_Scope, list[Result]] = {_ALL: results}
        if first.source is not None:
            parts[_SOURCES, first.source] = results
        for graded in group:
            parts.setdefault((_FILES, graded.row.file), []).extend(graded.results)
        outcomes = {scope: whole if len(its) == len(results) else Outcome.of(its) for scope, its in parts.items()}
        self._spans_files |= len(parts[_FILES, first.row.file]) < len(results)
        for scope, outcome in outcomes.items():
            self._tallies[scope].add_row(parts[scope], outcome)
        self._by_prompt.add(first.prompt or first.number, (len(results) == 1 and not first.is_logged, outcomes))


def _with_all(parts: dict[str, Any], whole: dict[str, Any]) -> list[tuple[str, Any]]:
    """The parts, and then the whole unless one part is all of it."""
    is_one = not whole["completions"] or [its["completions"] for its in parts.values()] == [whole["completions"]]
    return [*parts.items(), *([] if is_one else [("all", whole)])]


def _evaluation_lines(name: str, figures: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """A line for each k. Only the first has the name and the shares."""
    start = name, percent(figures["cut_off_share"]), percent(figures["ungraded_share"])
    intervals = figures["intervals"]
    for k in [metric.removeprefix("pass@") for metric in intervals if metric.startswith("pass@")]:
        cells = [
            text
            for metric in (f"pass@{k}", f"maj@{k}")
            for text in (
                (four_places(figures[metric]), interval_text(intervals[metric])) if metric in intervals else ("", "")
            )
        ]
        yield *start, k, f"{intervals[f'pass@{k}']['prompts']:,}", *cells
        start = "", "", ""
    if not intervals:
        yield *start, "1", "0", "-", "-", "", ""


def table(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """Plain columns, which a narrow terminal or a pipe does not cut. The first is text and the others are numbers."""
    lines = [[plain(cell, keep="") for cell in line] for line in (head, *body)] if body else []
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip() for name, *rest in lines
    )
