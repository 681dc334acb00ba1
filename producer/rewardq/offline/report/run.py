"""Read a log once, and keep only what the report needs of it."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from rewardq.errors import InvalidInput
from rewardq.offline.progress import Progress
from rewardq.offline.report.failures import Failures, Reason
from rewardq.offline.report.lines import Axis, Line, read_line
from rewardq.offline.report.problems import Problems
from rewardq.offline.report.prompts import PromptHistory
from rewardq.offline.report.tallies import Figures, Span, Timeline, figures_of, merged, tally_of
from rewardq.offline.report.trends import Trend, trends
from rewardq.offline.spool import Spool
from rewardq.tables.reading import Inputs
from rewardq.tally import Tally

_MOST_SOURCES = 100
_POINTS: dict[Axis, int] = {"step": 128, "time": 32, "line": 32}
_TABLE_ROWS = 10


class Prompts(Struct, frozen=True):
    """How many prompts are of some sort, and the most telling of them."""

    count: int
    top: list[PromptHistory]


class Report(Struct, frozen=True, kw_only=True):
    """The figures of a run. `rewardq report --json` prints this."""

    all: Figures
    extras: dict[str, float]
    prompts: int
    malformed_rows: int
    groups_pooled: bool
    """The trainer gave neither groups nor steps for some samples, so all of a prompt's count as one group."""
    sources: dict[str, Figures]
    axis: Axis
    course: list[Span]
    course_in_brief: list[Span]
    trends: list[Trend]
    doubtful_golds: Prompts
    always_wrong: Prompts
    always_right: Prompts
    costliest: Prompts
    failures: list[Reason]


class _Group(NamedTuple):
    axis: Axis
    position: int
    source: str
    graded: int
    lowest: float
    highest: float


def read_report(inputs: Inputs, *, top: int) -> Report:
    """`top` is how many prompts each list has."""
    with Spool[str]() as questions:
        reader, malformed = _Reader(questions), 0
        with Progress(inputs) as progress:
            for number, row in enumerate(inputs, 1):
                try:
                    line = read_line(row, number)
                except InvalidInput as error:
                    malformed += 1
                    progress.complain(row.where, str(error))
                else:
                    reader.add(line)
                progress.advance()
        return reader.report(top, malformed)


class _Reader:
    def __init__(self, questions: Spool[str]) -> None:
        self._questions, self._problems = questions, Problems()
        self._sources: defaultdict[str, Tally] = defaultdict(Tally)
        self._timelines: defaultdict[Axis, Timeline] = defaultdict(Timeline)
        self._prompts: dict[int, PromptHistory] = {}
        self._parted_groups: dict[int, _Group] = {}
        self._failures = Failures()
        self._pooled = False

    def add(self, line: Line) -> None:
        source = line.source if line.source in self._sources or len(self._sources) < _MOST_SOURCES else "others"
        self._tally(line.axis, line.position, source, tally_of(line))
        self._add_to_group(line, source)
        self._failures.add(line)
        if line.prompt_key not in self._prompts:
            self._prompts[line.prompt_key] = PromptHistory(id=line.prompt_id, source=line.source, gold=line.gold)
            self._questions.add(line.prompt_key, line.question)
            self._problems.add(source, line.question)
        self._prompts[line.prompt_key].add(line)

    def report(self, top: int, malformed: int) -> Report:
        if not self._sources:
            raise InvalidInput("no row could be read as part of a log")
        while self._parted_groups:
            self._close(self._parted_groups.popitem()[1])
        axis, timeline = max(self._timelines.items(), key=lambda item: item[1].samples)
        sources = sorted(self._sources.items(), key=lambda item: (-item[1].samples, item[0]))
        prompts, whole = self._prompts, merged(self._sources.values())

        def first(is_wanted: Callable[[PromptHistory], object], rank: Callable[[PromptHistory], float]) -> Prompts:
            some = [key for key, one in prompts.items() if is_wanted(one)]
            shown = heapq.nlargest(top, some, key=lambda key: rank(prompts[key]))
            for key in shown:
                (question,) = self._questions.get(key)
                prompts[key].question = self._problems.problem_in(question)
            return Prompts(len(some), [prompts[key] for key in shown])

        return Report(
            all=figures_of(whole),
            extras=dict(sorted(whole.extras.items())),
            prompts=len(prompts),
            malformed_rows=malformed,
            groups_pooled=self._pooled,
            sources={source: figures_of(tally) for source, tally in sources},
            axis=axis,
            course=timeline.spans(_POINTS[axis]),
            course_in_brief=timeline.spans(_TABLE_ROWS),
            trends=trends(timeline.spans(5)),
            doubtful_golds=first(lambda one: one.gold_is_doubtful, lambda one: one.commonest_wrong_answer[1]),
            always_wrong=first(lambda one: one.always_wrong, lambda one: one.graded),
            always_right=first(lambda one: one.always_right, lambda one: one.graded),
            costliest=first(lambda one: one.cpu_seconds, lambda one: one.cpu_seconds),
            failures=self._failures.reasons(self._problems),
        )

    def _tally(self, axis: Axis, position: int, source: str, tally: Tally) -> None:
        self._sources[source].merge(tally)
        self._timelines[axis].add(position, source, tally)

    def _add_to_group(self, line: Line, source: str) -> None:
        if not (rewards := [reward for reward in line.rewards if reward is not None]):
            return
        group = _Group(line.axis, line.position, source, len(rewards), min(rewards), max(rewards))
        if line.part_of is None:
            self._close(group)
            return
        self._pooled |= line.part_of == line.prompt_id
        key = hash((line.part_of, line.prompt_key))
        if known := self._parted_groups.get(key):
            group = known._replace(
                graded=known.graded + group.graded,
                lowest=min(known.lowest, group.lowest),
                highest=max(known.highest, group.highest),
            )
        self._parted_groups[key] = group

    def _close(self, group: _Group) -> None:
        if group.graded > 1:  # a lone sample, as in validation, is flat whatever the model does
            tally = Tally()
            tally.add_group((group.lowest, group.highest))
            self._tally(group.axis, group.position, group.source, tally)
